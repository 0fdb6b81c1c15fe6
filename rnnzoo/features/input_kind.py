"""The interface of a kind of input, such as text: from examples to a model's arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.features.base import Arrays
from rnnzoo.features.options import FeatureOptions

Parsed = Sequence[Any]
"""Inputs as `InputKind.parse` returns them. Each has a length: a text is a list of tokens."""


class Encoded(Protocol):
    """Parsed inputs, ready to be cut into batches."""

    def sizes(self) -> np.ndarray:
        """Each input's cost in time steps, by which batches are capped."""

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> Arrays:
        """The model's arrays for these rows. With `rng`, input `dropout` is applied."""


class InputKind(ABC):
    """Preprocessing that is fitted to the training data, such as a tokenizer and a vocabulary.

    Attributes:
        hparam: A builder that takes this hyperparameter can read this kind of input.
    """

    hparam: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(
        cls, corpus: Corpus, options: FeatureOptions, notes: list[str], start: Self | None
    ) -> tuple[Self, Parsed]:
        """Fit to the training data, and parse it. What `start` has fitted already is kept."""

    @abstractmethod
    def parse(self, value: Any, place: str) -> Any:
        """Check one raw input, and bring it into the form that tasks and `encoded` take."""

    @abstractmethod
    def encoded(self, parsed: Parsed) -> Encoded: ...

    @abstractmethod
    def hparams(self) -> dict[str, Any]:
        """The model's hyperparameters that follow from it, such as `vocab_size`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Its keys in a saved pipeline."""

    @classmethod
    @abstractmethod
    def from_json(cls, saved: dict[str, Any]) -> Self: ...

    @abstractmethod
    def __str__(self) -> str:
        """Its line in a run's summary."""

    def parse_all(self, examples: Sequence[Example]) -> list[Any]:
        return [self.parse(example.text, example.place) for example in examples]

    def for_refit(self) -> Self | None:
        """The `start` for fitting again on more data."""
        return None

    def limited_to(self, steps: int | None) -> Self:
        """A copy that refuses inputs of more than `steps`, which is its model's limit."""
        return self

    @property
    def is_precomputed(self) -> bool:
        """Whether a frozen encoder's outputs are precomputed, so the model cannot yet be saved."""
        return False
