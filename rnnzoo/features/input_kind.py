"""The interface of a kind of input, such as text: from examples to a model's arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.features.base import Arrays
from rnnzoo.features.options import FeatureOptions

Parsed = Sequence[Any]
"""Some inputs as `InputKind.parse` gives them. Each has a length: of a text, its tokens."""


class Encoded(Protocol):
    """Parsed inputs, ready to be cut into batches."""

    def sizes(self) -> np.ndarray:
        """How much of a batch each input takes, in steps."""

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> Arrays:
        """The model's arrays for these rows. In training, `rng` drops this share of the input."""


class InputKind(ABC):
    """What a model has learned about its input from the training data, such as a vocabulary.

    Attributes:
        hparam: The hyperparameter by which a builder shows that it reads this kind.
    """

    hparam: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(
        cls, corpus: Corpus, options: FeatureOptions, notes: list[str], start: Self | None
    ) -> tuple[Self, Parsed]:
        """Learn from the training data, and parse it. What `start` has fitted already is kept."""

    @abstractmethod
    def parse(self, value: Any, place: str) -> Any:
        """Check one raw input, and bring it into the form that tasks and `encoded` take."""

    @abstractmethod
    def encoded(self, parsed: Parsed) -> Encoded: ...

    @abstractmethod
    def hparams(self) -> dict[str, Any]:
        """The hyperparameters that it decides."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Its own keys of a saved pipeline."""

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
        """The same, but refusing an input that is longer than its model takes."""
        return self

    @property
    def is_precomputed(self) -> bool:
        """Whether a part of the model runs ahead of training, so that it cannot yet be saved."""
        return False
