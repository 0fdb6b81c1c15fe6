"""The interface of an input feature, such as word ids or characters."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.vocabulary import Vocabulary

Arrays = dict[str, np.ndarray]
Sentences = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Noise:
    """Word dropout for one training batch.

    Attributes:
        draws: `(batch, time)`, uniform from 0 to 1, and 1 under padding. All features share them,
            so that a word that is dropped is dropped from each.
        word_dropout: The probability of reading a word as unknown.
        rare_count: On top of that, a word seen n times has its own id dropped with probability
            `rare_count / (rare_count + n)`.
    """

    draws: np.ndarray
    word_dropout: float
    rare_count: float


@dataclass(frozen=True)
class Batch:
    """A batch of sentences, as the features' encoders get it.

    Attributes:
        rows: The sentences' indices.
        token_indices: `(batch, time)`: each token's index among the distinct ones, or 0.
        noise: None outside training.
    """

    rows: np.ndarray
    token_indices: np.ndarray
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
        """Restore it from the saved keys of all features. None if the model lacks it."""
        return None

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Its keys in a saved model: all that it needs to encode text."""

    def hparams(self) -> dict[str, Any]:
        """The model's hyperparameters that follow from it, such as `vocab_size`."""
        return {}

    def extended(self, sentences: Sentences, options: FeatureOptions) -> Self:
        """For fine-tuning: a copy extended by new sentences. Existing ids keep their meaning."""
        return self

    def word_vectors(self, arrays: Arrays) -> np.ndarray:
        """If it `is_pretrained`: the `(batch, time, width)` vectors that a model makes of these."""
        raise NotImplementedError

    def sizes(self, sentences: Rows) -> np.ndarray:
        """Each sentence's cost in tokens, by which inference batches are capped."""
        return sentences.lengths

    @abstractmethod
    def encoder(self, sentences: Rows) -> Encoder:
        """Return a function that encodes batches. Work that they share is done once, here."""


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


@dataclass(frozen=True)
class VocabularyFeature(FittedFeature):
    """Ids for a trained embedding. Fine-tuning appends to their vocabulary."""

    vocabulary: Vocabulary

    def extended(self, sentences: Sentences, options: FeatureOptions) -> Self:
        new = self.fit(sentences, options, []).vocabulary
        return replace(self, vocabulary=self.vocabulary.extended(new))

    def hparams(self) -> dict[str, Any]:
        return {self.hparam: len(self.vocabulary)}


def spelling(token: str, lowercase: bool = False) -> str:
    """The normalised form under which a token is looked up."""
    token = unicodedata.normalize("NFC", token)
    return token.lower() if lowercase else token
