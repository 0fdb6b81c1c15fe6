"""Sentences as padded arrays."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rnnzoo.backend import compiles_each_shape
from rnnzoo.data.batching import Rows, length_batches, rounded_up
from rnnzoo.text.features import Features
from rnnzoo.text.vocabulary import UNKNOWN

PREDICT_ROWS = 256
PREDICT_TOKENS = 4096

RARE_WORD_DROPOUT = 0.5
"""In training, a word seen n times is read as unknown with probability 0.5 / (0.5 + n)."""


def width_for(lengths: np.ndarray) -> int:
    """The padded width of a batch."""
    longest = int(lengths.max(initial=1))
    return rounded_up(longest) if compiles_each_shape() else longest


def filled(rows: np.ndarray, multiple: int = 1, smallest: int = 1) -> np.ndarray:
    """Repeat rows until their count suits the backend, and divides among `multiple` replicas."""
    count = rounded_up(len(rows), smallest) if compiles_each_shape() else len(rows)
    return np.resize(rows, -(-count // multiple) * multiple)


@dataclass(frozen=True)
class WordDropout:
    """The randomness of a training batch: which words are read as unknown."""

    rng: np.random.Generator
    rate: float


class Inputs:
    """Sentences, ready to be cut into the model's input. Each distinct token is encoded once."""

    def __init__(self, features: Features, sentences: Sequence[Sequence[str]]) -> None:
        self._rows = Rows(sentences)
        self._tables = features.tables(self._rows.distinct)
        self.lengths = self._rows.lengths

    @cached_property
    def _rarity(self) -> np.ndarray:
        counts = np.bincount(self._tables["tokens"][self._rows.flat], minlength=2)
        return RARE_WORD_DROPOUT / (RARE_WORD_DROPOUT + counts)

    def batch(self, rows: np.ndarray, dropout: WordDropout | None = None) -> Any:
        """The ids of these rows: an array, or a dict of arrays if there are several features."""
        forms = self._rows.padded(rows, width_for(self.lengths[rows]))
        x = {key: table[forms] for key, table in self._tables.items()}
        if "chars" in x and not compiles_each_shape():
            letters = max(1, np.count_nonzero(x["chars"].any(axis=(0, 1))))
            x["chars"] = np.ascontiguousarray(x["chars"][..., :letters])
        if dropout:
            # One draw for each real token, so that padding does not change which are dropped.
            draws = np.ones(forms.shape)
            draws[forms > 0] = dropout.rng.random(np.count_nonzero(forms))
            chances = dropout.rate + (1 - dropout.rate) * self._rarity[x["tokens"]]
            x["tokens"][draws < chances] = UNKNOWN
            if "vectors" in x:
                x["vectors"][draws < dropout.rate] = UNKNOWN
        return x if len(x) > 1 else x["tokens"]

    def batches(self, max_rows: int = PREDICT_ROWS) -> Iterator[tuple[np.ndarray, Any]]:
        """Row numbers and their ids, for inference. Repeated rows may fill a batch."""
        for rows in length_batches(self.lengths, max_rows, PREDICT_TOKENS):
            rows = filled(rows, smallest=32)
            yield rows, self.batch(rows)


@dataclass(frozen=True)
class Dataset:
    """Training examples as numbers.

    Attributes:
        lengths: Each example's size in tokens.
        batch: Gives `x` and `y` for some rows.
    """

    lengths: np.ndarray
    batch: Callable[[np.ndarray, WordDropout | None], tuple[Any, np.ndarray]]
