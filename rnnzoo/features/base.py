"""What every input feature does."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions

Arrays = dict[str, np.ndarray]
Sentences = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Noise:
    """The randomness of a training batch.

    Attributes:
        draws: `(batch, time)`, uniform from 0 to 1, and 1 under padding. All features share them,
            so that a word that is dropped is dropped from each.
        word_dropout: The share of words to read as unknown.
        rare_count: On top of that, a word seen n times has its own id dropped with probability
            `rare_count / (rare_count + n)`.
    """

    draws: np.ndarray
    word_dropout: float
    rare_count: float


@dataclass(frozen=True)
class Batch:
    """Some of the sentences.

    Attributes:
        rows: Their numbers.
        forms: `(batch, time)`: each token's number among the distinct ones, with 0 for padding.
        noise: None outside training.
    """

    rows: np.ndarray
    forms: np.ndarray
    noise: Noise | None = None


Encoder = Callable[[Batch], Arrays]


class Feature(ABC):
    """One of a model's inputs.

    Attributes:
        is_pretrained: Whether it is the same whatever the training data is.
        is_precomputed: Whether it stands in for a frozen part of the model during training.
    """

    is_pretrained: ClassVar[bool] = False
    is_precomputed: ClassVar[bool] = False

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        """Find its own keys among those of all features. None if the model lacks it."""
        return None

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What it needs to encode text again."""

    def hparams(self) -> dict[str, Any]:
        """The hyperparameters that it decides."""
        return {}

    def grown(self, sentences: Sentences, options: FeatureOptions) -> Self:
        """The feature with what new training sentences add. Its ids keep their meaning."""
        return self

    def word_vectors(self, arrays: Arrays) -> np.ndarray:
        """If it `is_pretrained`: the `(batch, time, width)` vectors that a model makes of these."""
        raise NotImplementedError

    def sizes(self, sentences: Rows) -> np.ndarray:
        """How much of a batch each sentence takes when a model is run, in tokens."""
        return sentences.lengths

    @abstractmethod
    def encoder(self, sentences: Rows) -> Encoder:
        """Do what can be done once for these sentences, such as encoding each distinct token."""


class FittedFeature(Feature):
    """An input that a setting turns on, and that a builder has a hyperparameter for.

    Attributes:
        setting: That setting, or None if it is always on.
        hparam: That hyperparameter.
        on_by_default: Whether an unset setting means yes, for a model that can read it.
    """

    setting: ClassVar[str | None]
    hparam: ClassVar[str]
    on_by_default: ClassVar[bool] = False

    @classmethod
    def is_wanted(cls, options: FeatureOptions) -> bool:
        return cls.setting is None or bool(getattr(options, cls.setting))

    @classmethod
    @abstractmethod
    def fit(cls, sentences: Sentences, options: FeatureOptions, notes: list[str]) -> Self:
        """Learn from the training sentences, and add what the user should know to `notes`."""


def spelling(token: str, lowercase: bool = False) -> str:
    """The spelling under which a token is looked up."""
    token = unicodedata.normalize("NFC", token)
    return token.lower() if lowercase else token
