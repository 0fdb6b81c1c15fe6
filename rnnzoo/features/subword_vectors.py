"""The input `subwords`: each word's pieces, for a transformer's frozen embedding table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np

from rnnzoo.errors import UserError
from rnnzoo.features.base import Arrays, Batch, Encoder, FittedFeature, Sentences, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.text.spacing import gaps_of
from rnnzoo.text.subwords import Subwords

WIDTH = 128
SCALE = 1.5
"""The table's standard deviation: three times a trained feature's, so it is relied on first."""
MAX_PIECES = 12
"""A longer word's vector is the mean of its first and last six pieces."""


def reduced(table: np.ndarray) -> np.ndarray:
    """The table reduced by PCA, largest component first, after a row of zeros for padding."""
    table = table - table.mean(axis=0)
    axes = np.linalg.eigh((table.T @ table).astype("float64"))[1][:, ::-1][:, :WIDTH]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])  # Reproducible signs.
    table = table @ axes.astype("float32")
    return np.pad(table * (SCALE / (table.std() or 1)), ((1, 0), (0, 0)))


def _truncated(ids: list[int]) -> tuple[int, ...]:
    half = MAX_PIECES // 2
    return tuple(ids if len(ids) <= MAX_PIECES else ids[:half] + ids[-half:])


def _other_cases(run: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The tokens in lower case, and with a capital on the first that has letters."""
    lower = tuple(map(str.lower, run))
    first = next((at for at, token in enumerate(lower) if token.islower()), 0)
    capitalised = (*lower[:first], lower[first].capitalize(), *lower[first + 1 :])
    return [other for other in dict.fromkeys([capitalised, lower]) if other != run]


@dataclass(frozen=True)
class SubwordVectors(FittedFeature):
    """A word's vector is the mean of its pieces', so no word is unknown.

    Attributes:
        table: The vectors, until a model holds them.
        keeps_spacing: Whether tokens with no space between them are split together. A token then
            has all the pieces that cover a part of it. Otherwise each is split as after a space.
    """

    setting = "vectors"
    hparam = "subword_vectors"
    is_pretrained = True

    subwords: Subwords
    table: np.ndarray | None = None
    keeps_spacing: bool = True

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
        if "subwords" not in saved:
            return None
        return cls(Subwords(saved["subwords"]), None, bool(saved.get("subwords_keep_spacing")))

    def to_json(self) -> dict[str, Any]:
        return {"subwords": self.subwords.spec, "subwords_keep_spacing": self.keeps_spacing}

    def hparams(self) -> dict[str, Any]:
        return {"subword_vectors": self.table}

    def _word_pieces(self, word: str) -> list[int]:
        """The pieces of whichever casing has the fewest, since `PARIS` and `obama` fragment."""
        (ids,) = self.subwords.ids([word])
        others = dict.fromkeys([word.capitalize(), word.lower()] if len(ids) > 1 else ())
        return min([ids, *self.subwords.ids(each for each in others if each != word)], key=len)

    def _run_pieces(self, run: tuple[str, ...]) -> list[tuple[int, ...]]:
        """Each token's pieces, for tokens with no spaces between. Casing is chosen as above."""
        if len(run) == 1:
            return [_truncated(self._word_pieces(spelling(run[0])))]
        gaps = [""] * len(run)
        pieces = self.subwords.pieces(run, gaps, " ")
        for other in _other_cases(run) if len(pieces) > len(run) else ():
            pieces = min(pieces, self.subwords.pieces(other, gaps, " "), key=len)
        ids: list[list[int]] = [[] for _ in run]
        for piece in pieces:
            for position in range(piece.first, piece.last + 1):
                ids[position].append(piece.id)
        return list(map(_truncated, ids))

    def _runs(self, tokens: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """The groups of tokens that are split together."""
        if not self.keeps_spacing:
            return zip(tokens)
        starts = [at for at, gap in enumerate(gaps_of(tokens)) if gap or not at]
        return (tuple(tokens[start:end]) for start, end in pairwise([*starts, len(tokens)]))

    def encoder(self, sentences: Rows) -> Encoder:
        pieces_of = cache(self._run_pieces)
        runs = map(self._runs, sentences.sequences)
        words = Rows([[ids for run in each for ids in pieces_of(run)] for each in runs])
        pieces = Rows([(), *words.distinct])
        numbers = pieces.padded(np.arange(len(pieces.lengths)))
        table = pieces.table(int, padding=-1)[numbers] + 1

        def encode(batch: Batch) -> Arrays:
            token_indices = words.padded(batch.rows)
            ids = table[token_indices, : pieces.lengths[token_indices].max(initial=1)]
            if batch.noise:
                ids[batch.noise.draws < batch.noise.word_dropout] = 0
            return {"subwords": ids}

        return encode

    def word_vectors(self, arrays: Arrays) -> np.ndarray:
        """What the model's layer computes from the input, apart from its int8 quantization."""
        assert self.table is not None
        ids = arrays["subwords"]
        return self.table[ids].sum(axis=2) / np.maximum(np.count_nonzero(ids, axis=2), 1)[..., None]
