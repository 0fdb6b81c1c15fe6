"""The input `vectors`: each word's row in a file of pretrained vectors."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from rnnzoo.data.vectors import read_vectors
from rnnzoo.features.base import Arrays, Batch, Encoder, FittedFeature, Sentences, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.vocabulary import FIRST_ID, UNKNOWN, Vocabulary, hashed
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.text.identifiers import private_tokens
from rnnzoo.text.normalising import normalised_tokens
from rnnzoo.text.spacing import as_written

SCALE = 0.5
"""Files differ in scale. This standard deviation suits the trained features beside the vectors."""


@dataclass(frozen=True)
class FileVectors(FittedFeature):
    """Words that are kept only because the training data has them are stored as hashes.

    No vector is kept for a number or an address that only one example contains.

    Attributes:
        table: The vectors, until a model holds them.
    """

    setting = "vectors"
    hparam = "fixed_vectors"

    vocabulary: Vocabulary
    table: np.ndarray | None = None

    @classmethod
    def is_wanted(cls, options: FeatureOptions) -> bool:
        return bool(options.vectors and not is_transformer(options.vectors))

    @classmethod
    def fit(cls, sentences: Sentences, options: FeatureOptions, notes: list[str]) -> Self:
        assert options.vectors
        words = {spelling(token) for token in set(chain.from_iterable(sentences))}
        private = private_tokens(sentences)
        public = {
            spelling(form)
            for tokens in sentences
            for token, written in zip(tokens, as_written(tokens), strict=True)
            if token.lower() not in private
            for form in (token, written)
        }
        wanted = {form for word in public for form in (word, word.lower(), word.title())}
        found = read_vectors(options.vectors, wanted=wanted, limit=options.max_vectors)
        rows: dict[str, int] = {}
        for row, word in enumerate(normalised_tokens(found.words)):
            rows.setdefault(word, row)  # Of two spellings, the more frequent comes first.
        known = Vocabulary([w if row < found.from_top else hashed(w) for w, row in rows.items()])
        covered = sum(word in known or word.lower() in known for word in words)
        notes += [*found.notes, f"The vectors cover {covered:,} of {len(words):,} training words."]
        table = found.table[list(rows.values())] * (SCALE / (found.table.std() or 1))
        return cls(known, np.pad(table, ((FIRST_ID, 0), (0, 0))))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        return None if saved.get("vectors") is None else cls(Vocabulary(saved["vectors"]))

    def to_json(self) -> dict[str, Any]:
        return {"vectors": self.vocabulary.entries}

    def hparams(self) -> dict[str, Any]:
        return {"fixed_vectors": self.table}

    def _id_of(self, token: str) -> int:
        word = spelling(token)
        return self.vocabulary.id_of(word if word in self.vocabulary else word.lower())

    def encoder(self, sentences: Rows) -> Encoder:
        ids = sentences.table(self._id_of)

        def encode(batch: Batch) -> Arrays:
            vectors = ids[batch.token_indices]
            if batch.noise:
                vectors[batch.noise.draws < batch.noise.word_dropout] = UNKNOWN
            return {"vectors": vectors}

        return encode
