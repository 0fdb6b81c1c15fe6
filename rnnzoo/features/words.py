"""The input `tokens`: each word's id."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, Self

import numpy as np

from rnnzoo.features.base import Arrays, Batch, Encoder, Sentences, VocabularyFeature, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.vocabulary import UNKNOWN, Vocabulary, sentence_counts
from rnnzoo.text.identifiers import private_tokens


@dataclass(frozen=True)
class Words(VocabularyFeature):
    """A word that only one training example contains is stored as a hash.

    If it is a part of a number or an address, it is not stored at all, and reads as unknown.
    """

    setting = None
    hparam = "vocab_size"

    lowercase: bool

    @classmethod
    def fit(cls, sentences: Sentences, options: FeatureOptions, notes: list[str]) -> Self:
        lowercase, private = bool(options.lowercase), private_tokens(sentences)
        counts: Counter[str] = Counter()
        for token, count in Counter(chain.from_iterable(sentences)).items():
            if token.lower() not in private:
                counts[spelling(token, lowercase)] += count
        num_examples = sentence_counts(sentences, lambda token: spelling(token, lowercase))
        singletons = {word for word, count in num_examples.items() if count == 1}
        return cls(Vocabulary.of(counts, options.min_count, singletons), lowercase)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(Vocabulary(saved["words"]), saved["lowercase"])

    def to_json(self) -> dict[str, Any]:
        return {"words": self.vocabulary.entries, "lowercase": self.lowercase}

    def id_of(self, token: str) -> int:
        return self.vocabulary.id_of(spelling(token, self.lowercase))

    def encoder(self, sentences: Rows) -> Encoder:
        ids = sentences.table(self.id_of)

        @cache
        def rarity(rare_count: float) -> np.ndarray:
            counts = np.bincount(ids[sentences.counted], minlength=len(self.vocabulary))
            return rare_count / (rare_count + counts)

        def encode(batch: Batch) -> Arrays:
            tokens = ids[batch.token_indices]
            if noise := batch.noise:
                rare = rarity(noise.rare_count)[tokens]
                chances = noise.word_dropout + (1 - noise.word_dropout) * rare
                tokens[noise.draws < chances] = UNKNOWN
            return {"tokens": tokens}

        return encode


def words_of(features: Iterable[object]) -> Words:
    """The one feature that every model has."""
    return next(feature for feature in features if isinstance(feature, Words))
