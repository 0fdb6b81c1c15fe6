"""Ids for words, characters and symbols."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from hashlib import blake2b
from typing import Any, Self

import numpy as np

UNKNOWN, FIRST_ID = 1, 2


def hashed(token: str) -> int:
    """A 32-bit hash. It hides a word from a reader, but not from a dictionary attack."""
    return int.from_bytes(blake2b(token.encode(errors="surrogatepass"), digest_size=4).digest())


def sentence_counts(
    sentences: Iterable[Sequence[str]], key: Callable[[str], str] = str
) -> Counter[str]:
    """For each token, the number of distinct sentences that contain it."""
    distinct = set(map(tuple, sentences))
    keys = {token: key(token) for token in set().union(*distinct)}
    return Counter(each for sentence in distinct for each in {keys[token] for token in sentence})


def by_frequency(counts: Counter[str]) -> list[str]:
    """Most frequent first. Ties are sorted: in the data's order, they would leak its examples."""
    return sorted(counts, key=lambda token: (-counts[token], token))


class Vocabulary:
    """Entries numbered from `FIRST_ID`. The ids below are reserved: 0 for padding, 1 for unknown.

    An entry is a token, or the `hashed` form of one that a saved model must not reveal.
    Reserved ids have no spelling, so no token of a user's can be mistaken for one.
    """

    def __init__(self, entries: Sequence[str | int]) -> None:
        self.entries = list(entries)
        self._ids = {entry: number for number, entry in enumerate(self.entries, FIRST_ID)}
        self._has_hashes = any(isinstance(entry, int) for entry in self.entries)

    @classmethod
    def of(cls, counts: Counter[str], min_count: int, private: Container[str] = ()) -> Self:
        """The tokens seen `min_count` times or more, by frequency. `private` ones come hashed."""
        tokens = [token for token in by_frequency(counts) if counts[token] >= min_count]
        hashes = sorted({hashed(token) for token in tokens if token in private})
        return cls([*(token for token in tokens if token not in private), *hashes])

    def extended(self, other: "Vocabulary") -> "Vocabulary":
        """These entries, and then the other's new ones."""
        known = {hashed(entry) if isinstance(entry, str) else entry for entry in self.entries}
        new = (e for e in other.entries if e not in (self if isinstance(e, str) else known))
        return Vocabulary([*self.entries, *new])

    def __len__(self) -> int:
        return FIRST_ID + len(self.entries)

    def __contains__(self, token: Any) -> bool:
        return self.id_of(token) != UNKNOWN

    def id_of(self, token: str) -> int:
        found = self._ids.get(token)
        if found is None and self._has_hashes:
            found = self._ids.get(hashed(token))
        return found or UNKNOWN

    def encode(self, tokens: Iterable[str]) -> np.ndarray:
        return np.fromiter(map(self.id_of, tokens), "int32")

    def unhashed(self) -> dict[str, int]:
        """The ids of the entries that are not hashes."""
        return {entry: number for entry, number in self._ids.items() if isinstance(entry, str)}
