"""Bucketing by length, and padding. Batches are capped in rows and in tokens."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

LENGTH_JITTER = 0.1
"""In training, lengths are jittered by this fraction, so that batches differ between epochs."""


def length_batches(
    lengths: np.ndarray, max_rows: int, max_tokens: int, rng: np.random.Generator | None = None
) -> list[np.ndarray]:
    """Group row numbers so that a padded batch has at most `max_tokens`, or is one long row.

    With `rng`, the groups and their order are random.
    """
    keys = lengths
    if rng is not None:
        keys = (lengths + 1) * rng.uniform(1 - LENGTH_JITTER, 1 + LENGTH_JITTER, len(lengths))
    order = np.argsort(keys, kind="stable")
    batches, begin = [], 0
    while begin < len(order):
        widths = np.maximum.accumulate(lengths[order[begin : begin + max_rows]])
        size = max(1, int(np.sum(widths * np.arange(1, len(widths) + 1) <= max_tokens)))
        batches.append(order[begin : begin + size])
        begin += size
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


class Rows:
    """Ragged sequences, stored flat as numbers: 1 for the first distinct item, and so on.

    Attributes:
        counted: The items of the first `counted` sequences. Any others are augmented copies.
    """

    def __init__(self, sequences: Sequence[Sequence[Any]], counted: int | None = None) -> None:
        self.sequences = sequences
        self.distinct = list(dict.fromkeys(chain.from_iterable(sequences)))
        numbers = {string: number for number, string in enumerate(self.distinct, 1)}
        self.lengths = np.fromiter(map(len, sequences), "int64", len(sequences))
        self._starts = np.cumsum(self.lengths) - self.lengths + 1
        flat = map(numbers.__getitem__, chain.from_iterable(sequences))
        self.flat = np.fromiter(chain([0], flat), "int32", int(self.lengths.sum()) + 1)
        self.counted = self.flat[: self.lengths[:counted].sum() + 1]

    def table(self, id_of: Callable[[Any], int], padding: int = 0) -> np.ndarray:
        """A lookup table from the numbers that `padded` gives to the ids of their items."""
        return np.array([padding, *map(id_of, self.distinct)], "int32")

    def padded(self, rows: np.ndarray, extra: int = 0) -> np.ndarray:
        """`(len(rows), longest + extra)` numbers, with 0 for padding. There is always one step."""
        lengths = self.lengths[rows, None]
        steps = np.arange(max(lengths.max(initial=0) + extra, 1))
        return self.flat[(self._starts[rows, None] + steps) * (steps < lengths)]
