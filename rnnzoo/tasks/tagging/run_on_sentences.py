"""Data augmentation: concatenating sentences, as they run into each other in a long text.

No rule finds the end of a heading, a greeting or a signature that has no final punctuation. A
tagger that has only read such lines alone misses the names in them, or joins them to the next.
"""

from typing import Self

import numpy as np

from rnnzoo.features.base import Sentences
from rnnzoo.text.sentence_ends import has_final_mark

JOINED_SHARE = 0.5
"""The share of a batch's examples that are read with a neighbour."""
UNPUNCTUATED_SHARES = (0.1, 0.9)
"""With fewer unpunctuated examples, punctuation is enough. With more, the data has no prose."""
MAX_NEIGHBOUR_TOKENS = 20


class RunOnSentences:
    """Draws random neighbours for examples, on each side where no punctuation separates them."""

    def __init__(self, lengths: np.ndarray, is_unpunctuated: np.ndarray) -> None:
        self._lengths, self._is_unpunctuated = lengths, is_unpunctuated
        is_short = lengths <= MAX_NEIGHBOUR_TOKENS
        self._before = np.flatnonzero(is_short & is_unpunctuated)
        self._after = np.flatnonzero(is_short)

    @classmethod
    def of(cls, sentences: Sentences) -> Self | None:
        """None unless the sentence splitter would miss the ends of many such sentences."""
        is_unpunctuated = np.array([not has_final_mark("".join(s[-3:])) for s in sentences])
        joiner = cls(np.fromiter(map(len, sentences), "int64"), is_unpunctuated)
        low, high = UNPUNCTUATED_SHARES
        return joiner if low <= is_unpunctuated.mean() <= high and len(joiner._before) else None

    def parts(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """`(rows, 3)`: the example before each, itself, and the one after it, or -1 for none."""
        joins, both_sides, before, after = rng.random((len(rows), 4)).T
        has_after = (joins < JOINED_SHARE) & self._is_unpunctuated[rows]
        has_before = (joins < JOINED_SHARE) & (~has_after | (both_sides < 0.5))

        def drawn(choices: np.ndarray, draws: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
            return np.where(is_wanted, choices[(draws * len(choices)).astype(int)], -1)

        return np.column_stack(
            [drawn(self._before, before, has_before), rows, drawn(self._after, after, has_after)]
        )

    def joined(self, array: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """Concatenate the rows of a padded array that has one for each of the `parts`."""
        lengths = np.where(parts >= 0, self._lengths[parts], 0)
        totals = lengths.sum(axis=1)
        steps = np.arange(max(totals.max(), 1))
        # Under padding, partial labels allow every tag.
        rows = np.full((len(parts), len(steps), *array.shape[2:]), array.dtype == bool, array.dtype)
        is_real = np.arange(array.shape[1]) < lengths[parts >= 0][:, None]
        rows[steps < totals[:, None]] = array[is_real]
        return rows
