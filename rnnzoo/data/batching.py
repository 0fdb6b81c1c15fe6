"""Batches of similar length, capped in rows and in tokens."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

LENGTH_JITTER = 0.1
"""In training, lengths are blurred by this share, so that batches differ between epochs."""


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


def rounded_up(size: int, smallest: int = 8) -> int:
    """The next power of two, for backends that compile each shape."""
    return max(smallest, 1 << (int(size) - 1).bit_length())


class Rows:
    """Sequences of strings, stored flat as numbers: 1 for the first distinct string, and so on."""

    def __init__(self, sequences: Sequence[Sequence[str]]) -> None:
        self.distinct = list(dict.fromkeys(chain.from_iterable(sequences)))
        numbers = {string: number for number, string in enumerate(self.distinct, 1)}
        self.lengths = np.fromiter(map(len, sequences), "int64", len(sequences))
        self._starts = np.cumsum(self.lengths) - self.lengths + 1
        flat = map(numbers.__getitem__, chain.from_iterable(sequences))
        self.flat = np.fromiter(chain([0], flat), "int32", int(self.lengths.sum()) + 1)

    def padded(self, rows: np.ndarray, width: int) -> np.ndarray:
        """`(len(rows), width)` numbers, with 0 for padding."""
        steps = np.arange(width)
        return self.flat[(self._starts[rows, None] + steps) * (steps < self.lengths[rows, None])]
