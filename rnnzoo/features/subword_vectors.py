"""The input `subwords`: each word's pieces, for a transformer's table of frozen vectors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rnnzoo.errors import UserError
from rnnzoo.features.base import Arrays, Batch, Encoder, FittedFeature, Sentences, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.text.subwords import Subwords

WIDTH = 128
SCALE = 1.5
"""The table's deviation. At thrice a trained feature's, a network learns to lean on it first."""
MAX_PIECES = 12
"""A longer word's vector is the mean of its first and last six pieces."""


def reduced(table: np.ndarray) -> np.ndarray:
    """The table's main components, largest first, after a row of zeros for padding."""
    table = table - table.mean(axis=0)
    axes = np.linalg.eigh((table.T @ table).astype("float64"))[1][:, ::-1][:, :WIDTH]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])  # The same everywhere.
    table = table @ axes.astype("float32")
    return np.pad(table * (SCALE / (table.std() or 1)), ((1, 0), (0, 0)))


@dataclass(frozen=True)
class SubwordVectors(FittedFeature):
    """A word's vector is the mean of its pieces', so no word is unknown.

    Attributes:
        table: The vectors, until a model holds them.
    """

    setting = "vectors"
    hparam = "subword_vectors"
    is_pretrained = True

    subwords: Subwords
    table: np.ndarray | None = None

    @classmethod
    def is_wanted(cls, options: FeatureOptions) -> bool:
        return bool(options.vectors and is_transformer(options.vectors))

    @classmethod
    def fit(cls, sentences: Sentences, options: FeatureOptions, notes: list[str]) -> Self:
        assert options.vectors
        if options.max_vectors != FeatureOptions.model_fields["max_vectors"].default:
            raise UserError("max_vectors is for a file of words. A subword table is kept whole.")
        transformer = Transformer(options.vectors)
        return cls(transformer.subwords, reduced(transformer.table()))

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        return cls(Subwords(saved["subwords"])) if "subwords" in saved else None

    def to_json(self) -> dict[str, Any]:
        return {"subwords": self.subwords.spec}

    def hparams(self) -> dict[str, Any]:
        return {"subword_vectors": self.table}

    def _pieces(self, word: str) -> list[int]:
        """Those of the letter case that has the fewest, since `PARIS` and `obama` fall to bits."""
        (ids,) = self.subwords.ids([word])
        others = dict.fromkeys([word.capitalize(), word.lower()] if len(ids) > 1 else ())
        return min([ids, *self.subwords.ids(each for each in others if each != word)], key=len)

    def encoder(self, sentences: Rows) -> Encoder:
        half = MAX_PIECES // 2
        words = list(map(self._pieces, map(spelling, sentences.distinct)))
        pieces = Rows(
            [[], *(ids if len(ids) <= MAX_PIECES else ids[:half] + ids[-half:] for ids in words)]
        )
        table = (
            np.array([-1, *pieces.distinct], "int32")[pieces.padded(np.arange(len(words) + 1))] + 1
        )

        def encode(batch: Batch) -> Arrays:
            ids = table[batch.forms, : pieces.lengths[batch.forms].max(initial=1)]
            if batch.noise:
                ids[batch.noise.draws < batch.noise.word_dropout] = 0
            return {"subwords": ids}

        return encode

    def word_vectors(self, arrays: Arrays) -> np.ndarray:
        """What the model's layer makes of the input, but for its rounding to 8 bits."""
        assert self.table is not None
        ids = arrays["subwords"]
        return self.table[ids].sum(axis=2) / np.maximum(np.count_nonzero(ids, axis=2), 1)[..., None]
