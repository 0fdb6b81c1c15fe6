"""The input `chars`: the ids of each word's characters."""

from collections import Counter
from itertools import chain
from typing import Any, Self

import numpy as np

from rnnzoo.features.base import Arrays, Batch, Encoder, Sentences, VocabularyFeature, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.vocabulary import Vocabulary

MAX_LETTERS = 32
"""The character encoder reads the first and last 16 letters of a longer word."""


def _letters(token: str) -> str:
    word, half = spelling(token), MAX_LETTERS // 2
    return word if len(word) <= MAX_LETTERS else word[:half] + word[-half:]


class Characters(VocabularyFeature):
    setting = "characters"
    hparam = "char_vocab_size"
    on_by_default = True

    @classmethod
    def fit(cls, sentences: Sentences, options: FeatureOptions, notes: list[str]) -> Self:
        counts: Counter[str] = Counter()
        for token, count in Counter(chain.from_iterable(sentences)).items():
            for letter in _letters(token):
                counts[letter] += count
        if options.recase:
            counts += Counter(
                {other: n for letter, n in counts.items() if n > 1 for other in letter.swapcase()}
            )
        # Letters seen once count as unknown, which trains the unknown letter's vector.
        return cls(Vocabulary.of(counts, min_count=2))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        return None if saved.get("chars") is None else cls(Vocabulary(saved["chars"]))

    def to_json(self) -> dict[str, Any]:
        return {"chars": self.vocabulary.entries}

    def encoder(self, sentences: Rows) -> Encoder:
        words = ["", *map(_letters, sentences.distinct)]
        lengths = np.fromiter(map(len, words), "int32", len(words))
        table = np.zeros((len(words), max(lengths.max(), 1)), "int32")
        table[np.arange(table.shape[1]) < lengths[:, None]] = self.vocabulary.encode("".join(words))

        def encode(batch: Batch) -> Arrays:
            return {
                "chars": table[batch.token_indices, : lengths[batch.token_indices].max(initial=1)]
            }

        return encode
