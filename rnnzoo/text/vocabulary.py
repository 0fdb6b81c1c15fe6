"""Ids for words, characters and symbols."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

UNKNOWN = 1


class Vocabulary:
    """Tokens numbered from `first`. The ids below are reserved: 0 is padding and 1 is unknown.

    Reserved ids have no spelling, so no token of a user's can be mistaken for one.
    """

    def __init__(self, tokens: Sequence[str], first: int = 2) -> None:
        self.tokens, self.first = list(tokens), first
        self._ids = {token: number for number, token in enumerate(self.tokens, first)}

    @classmethod
    def of(cls, counts: Counter[str], min_count: int = 1, first: int = 2) -> "Vocabulary":
        """The tokens seen at least `min_count` times, commonest first."""
        return cls([token for token, count in counts.most_common() if count >= min_count], first)

    def __len__(self) -> int:
        return self.first + len(self.tokens)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    def encode(self, tokens: Iterable[str]) -> np.ndarray:
        return np.array([self._ids.get(token, UNKNOWN) for token in tokens], "int32")

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The tokens of the ids that are not reserved."""
        return [self.tokens[number - self.first] for number in ids if number >= self.first]
