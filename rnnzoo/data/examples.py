"""One kind of example for each task. `place` is "file:line", or "example 3" for data in memory."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["tagging", "classification", "seq2seq"]


@dataclass(frozen=True, slots=True)
class Tagged:
    """A sentence with one tag for each token."""

    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    place: str


@dataclass(frozen=True, slots=True)
class Labelled:
    """A text and its class."""

    text: str
    label: str
    place: str


@dataclass(frozen=True, slots=True)
class Pair:
    """A text and what it should become."""

    source: str
    target: str
    place: str


Example = Tagged | Labelled | Pair


def content(example: Example) -> tuple[str, str] | tuple[tuple[str, ...], tuple[str, ...]]:
    """Give an example's input and its answer."""
    if isinstance(example, Tagged):
        return example.tokens, example.tags
    if isinstance(example, Labelled):
        return example.text, example.label
    return example.source, example.target
