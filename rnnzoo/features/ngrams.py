"""The inputs `ngrams` and `ngram_weights`: a text's word and character n-grams, by TF-IDF."""

import base64
from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

import numpy as np

from rnnzoo.features.base import Arrays, Batch, Encoder, Feature, Sentences, spelling
from rnnzoo.features.batching import Rows, length_batches
from rnnzoo.features.characters import MAX_LETTERS
from rnnzoo.text.identifiers import private_tokens

CHAR_SIZES = range(2, 6)
MAX_NGRAMS = 200_000
MIN_IDENTIFIER_TEXTS = 5
"""How many texts must contain an n-gram of a number or an address. Two may share one by chance."""

_CHAR_BIT = 1 << 31  # A hash's top bit marks a character n-gram, as against a word n-gram.


class _Hashes:
    """The hashed n-grams of some sentences. Character n-grams are hashed once for each word."""

    def __init__(self, sentences: Rows) -> None:
        words = [spelling(token, lowercase=True).strip() for token in sentences.distinct]
        self._words = np.array([0, *map(_hash, words)], "int64")
        letters = [[], *map(_letter_hashes, words)]
        self._counts = np.fromiter(map(len, letters), "int64", len(letters))
        self._starts = np.cumsum(self._counts) - self._counts
        self._letters = np.fromiter((h for each in letters for h in each), "int64") | _CHAR_BIT

    def of(self, token_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct n-gram of each row: its row, its hash, and its count in that row.

        No bigram spans a 0 in `token_indices`.
        """
        rows, steps = np.nonzero(token_indices)
        real, words = token_indices[rows, steps], self._words[token_indices[rows, steps]]
        are_neighbours = (np.diff(steps) == 1) & (np.diff(rows) == 0)
        pairs = (words[:-1] * 1_000_003 + words[1:] * 31 + 7)[are_neighbours]
        counts = self._counts[real]
        offsets = self._starts[real] - np.cumsum(counts) + counts
        places = np.repeat(offsets, counts) + np.arange(counts.sum())
        hashes = np.concatenate([words % _CHAR_BIT, pairs % _CHAR_BIT, self._letters[places]])
        owners = np.concatenate([rows, rows[1:][are_neighbours], np.repeat(rows, counts)])
        keys, repeats = np.unique(owners << 32 | hashes, return_counts=True)
        return keys >> 32, keys & 0xFFFFFFFF, repeats

    def of_words(self, token_indices: np.ndarray) -> np.ndarray:
        """The hashes of these whole words."""
        return self._words[token_indices] % _CHAR_BIT

    def frequencies(
        self, sentences: Rows, token_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The n-grams' sorted hashes, and how many sentences contain each.

        `token_indices` gives each distinct token its own number, or 0 to leave it out.
        """
        hashes = np.zeros(0, "int64")
        texts: np.ndarray = np.zeros(0)
        for batch in length_batches(sentences.lengths, 8192, 200_000):
            found = self.of(token_indices[sentences.padded(batch)])[1]
            hashes, which = np.unique(np.concatenate([hashes, found]), return_inverse=True)
            texts = np.bincount(which, np.concatenate([texts, np.ones(len(found))]))
        return hashes, texts


def _hash(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _letter_hashes(word: str) -> list[int]:
    framed = f" {word[: 2 * MAX_LETTERS]} "
    return [_hash(framed[at : at + n]) for n in CHAR_SIZES for at in range(len(framed) - n + 1)]


@dataclass(frozen=True)
class Ngrams(Feature):
    """Word unigrams and bigrams, and character 2- to 5-grams. Each kind is L2-normalised.

    Attributes:
        hashes: The n-grams seen in training, sorted. Id 0 is padding, so the first has id 1.
        rarity: Each one's inverse document frequency.
    """

    hashes: np.ndarray
    rarity: np.ndarray

    @classmethod
    def of(cls, sentences: Sentences) -> Self:
        """Fit to the sentences, keeping the most frequent n-grams.

        An n-gram that only one text contains is dropped, since the text could be reconstructed
        from its bigrams. A whole word is kept, unless it is a part of a number or an address.
        """
        rows = Rows(list(dict.fromkeys(tuple(map(str.lower, tokens)) for tokens in sentences)))
        source, token_indices = _Hashes(rows), np.arange(len(rows.distinct) + 1)
        hashes, texts = source.frequencies(rows, token_indices)
        is_shared = texts > 1
        if private := private_tokens(sentences):
            token_indices[1:] *= [token not in private for token in rows.distinct]
            public, public_texts = source.frequencies(rows, token_indices)
            is_shared = np.isin(hashes, public[public_texts > 1]) | (texts >= MIN_IDENTIFIER_TEXTS)
        wanted = np.flatnonzero(
            is_shared | np.isin(hashes, source.of_words(token_indices[token_indices > 0]))
        )
        if not len(wanted):  # The layer needs a row.
            return cls(np.zeros(1, "<u4"), np.ones(1, "<f2"))
        kept = np.sort(wanted[np.argsort(-texts[wanted], kind="stable")[:MAX_NGRAMS]])
        rarity = np.log((1 + len(rows.lengths)) / (1 + texts[kept])) + 1
        return cls(hashes[kept].astype("<u4"), rarity.astype("<f2"))

    def joined_with(self, other: "Ngrams") -> "Ngrams":
        """These n-grams, and the other's most frequent ones, up to `MAX_NGRAMS`."""
        new = np.flatnonzero(~np.isin(other.hashes, self.hashes))
        new = new[np.argsort(other.rarity[new], kind="stable")[: MAX_NGRAMS - len(self.hashes)]]
        hashes = np.concatenate([self.hashes, other.hashes[new]])
        order = np.argsort(hashes)
        return Ngrams(hashes[order], np.concatenate([self.rarity, other.rarity[new]])[order])

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        if "ngrams" not in saved:
            return None
        hashes, rarity = (base64.b64decode(saved["ngrams"][key]) for key in ("hashes", "rarity"))
        return cls(np.frombuffer(hashes, "<u4"), np.frombuffer(rarity, "<f2", len(hashes) // 4))

    def to_json(self) -> dict[str, Any]:
        arrays = {key: base64.b64encode(x.tobytes()).decode() for key, x in vars(self).items()}
        return {"ngrams": arrays}

    def encoder(self, sentences: Rows) -> Encoder:
        source = _Hashes(sentences)

        def encode(batch: Batch) -> Arrays:
            rows, hashes, repeats = source.of(batch.token_indices)
            ids = np.searchsorted(self.hashes, hashes.astype("uint32")) % len(self.hashes)
            known = self.hashes[ids] == hashes
            rows, ids = rows[known], ids[known]
            kinds = 2 * rows + (hashes[known] >= _CHAR_BIT)
            values = (1 + np.log(repeats[known])) * self.rarity[ids]
            values /= np.sqrt(np.bincount(kinds, values**2))[kinds]
            places = np.arange(len(rows)) - np.searchsorted(rows, rows)
            shape = (len(batch.token_indices), places.max(initial=0) + 1)
            ngrams, weights = np.zeros(shape, "int32"), np.zeros(shape, "float32")
            ngrams[rows, places], weights[rows, places] = ids + 1, values
            return {"ngrams": ngrams, "ngram_weights": weights}

        return encode
