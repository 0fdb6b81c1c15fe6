"""What reading gives."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rnnzoo.data.layout import Layout
from rnnzoo.text.schemes import Scheme
from rnnzoo.text.tokenizers import Tokenizer


@dataclass(frozen=True, slots=True)
class Example:
    """An input and its right answer.

    Attributes:
        text: Raw text, or a tuple of tokens.
        answer: A tuple of tags, a label, a tuple of labels, a number or a text, as the task says.
        place: "file:line", or "example 3" for data in memory.
        soft_labels: From a teacher: its most probable answers, each with its probability.
    """

    text: Any
    answer: Any
    place: str
    soft_labels: tuple[tuple[Any, float], ...] = ()


@dataclass(frozen=True)
class Corpus:
    """The examples of one source.

    Attributes:
        task: What they are for.
        examples: At least one.
        layout: How they were found in the source.
        notes: Sentences for the user about what was taken, repaired and skipped.
        scheme: The scheme of the tags, which are all legal in it. None for other tasks.
        partial: Whether some tags are partial labels.
        tokenizer: What cut the texts into tokens, if the source had character spans.
    """

    task: str
    examples: list[Example]
    layout: Layout
    notes: tuple[str, ...] = ()
    scheme: Scheme | None = None
    partial: bool = False
    tokenizer: Tokenizer | None = None


def fingerprint(examples: Iterable[Example]) -> str:
    """Hash the examples' content and order, wherever they came from."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.text, example.answer]).encode())
    return digest.hexdigest()
