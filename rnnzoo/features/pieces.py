"""The inputs `pieces` and `piece_words`: a transformer's subword ids, in sliding windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from rnnzoo.features.base import Arrays, Batch, Encoder, Feature, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.text.spacing import gaps_of
from rnnzoo.text.subwords import Subwords

OVERLAP = 0.25
"""The fraction by which a window overlaps the next."""
_TOKENS_PER_PIECE = 4
"""A quarter of the usual batch keeps a core busy with a transformer, and needs less padding."""


def windows(count: int, room: int) -> list[tuple[int, int, int]]:
    """Cover `count` pieces. Return each window's start, and the range whose outputs it gives.

    A piece is taken from the window in which it has the most context on both sides.
    """
    starts = [*range(0, count - room, max(int(room * (1 - OVERLAP)), 1)), max(count - room, 0)]
    edges = [0, *((before + start + room) // 2 for before, start in pairwise(starts)), count]
    return list(zip(starts, edges, edges[1:], strict=False))


@dataclass(frozen=True)
class Pieces(Feature):
    """Both inputs are `(batch, windows, pieces)`. `piece_words` numbers words from 1.

    Attributes:
        window: The most pieces that the transformer reads at once.
        pooling: Which pieces represent a word: all, or its first. With "text", each window's
            opening piece (`[CLS]`) represents the first word, as fine-tuned classifiers expect.
        keeps_spacing: Whether the pieces are those of the whole text, where one that covers
            several tokens belongs to the first. Otherwise each token is split as after a space.
    """

    subwords: Subwords
    window: int
    pooling: Literal["all", "first", "text"] = "all"
    keeps_spacing: bool = True

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        if "pieces" not in saved:
            return None
        own = saved["pieces"]
        subwords, window = Subwords(own["subwords"]), max(int(own["window"]), 3)
        return cls(subwords, window, keeps_spacing=bool(own.get("keeps_spacing")))

    def to_json(self) -> dict[str, Any]:
        own = {"subwords": self.subwords.spec, "window": self.window}
        return {"pieces": own | {"keeps_spacing": self.keeps_spacing}}

    def covered_positions(self, tokens: Sequence[str]) -> set[int]:
        """The tokens that lie wholly inside a piece which belongs to an earlier token."""
        pieces = self.subwords.pieces(tokens, gaps_of(tokens)) if self.keeps_spacing else []
        covered = {at for piece in pieces for at in range(piece.first + 1, piece.last + 1)}
        return covered - {piece.first for piece in pieces}

    def _split(self, sentences: Rows) -> list[np.ndarray]:
        """For each sentence, `(2, pieces)`: the pieces' ids, and their words' numbers."""
        if self.keeps_spacing:
            found = (self.subwords.pieces(each, gaps_of(each)) for each in sentences.sequences)
            pairs = ([(piece.id, piece.first + 1) for piece in pieces] for pieces in found)
        else:
            words = sentences.distinct
            ids = dict(zip(words, self.subwords.ids(map(spelling, words)), strict=True))
            pairs = (
                [(piece, number) for number, token in enumerate(each, 1) for piece in ids[token]]
                for each in sentences.sequences
            )
        return [np.array(each, "int32").reshape(-1, 2).T for each in pairs]

    def sizes(self, sentences: Rows) -> np.ndarray:
        counts = np.array([each.shape[1] for each in self._split(sentences)], "int64")
        return _TOKENS_PER_PIECE * (counts + 2)

    def encoder(self, sentences: Rows) -> Encoder:
        split = self._split(sentences)
        (opening, closing), room = self.subwords.special_ids, self.window - 2

        def encode(batch: Batch) -> Arrays:
            most = max((split[row].shape[1] for row in batch.rows), default=0)
            shape = (len(batch.rows), len(windows(most, room)), min(most, room) + 2)
            pieces, piece_words = np.zeros(shape, "int32"), np.zeros(shape, "int32")
            for row, (ids, words) in enumerate(map(split.__getitem__, batch.rows)):
                if self.pooling != "all":
                    words = words * (np.diff(words, prepend=0) > 0) * (self.pooling == "first")
                for number, (start, first, after) in enumerate(windows(len(ids), room)):
                    framed = [opening, *ids[start : start + room], closing]
                    pieces[row, number, : len(framed)] = np.add(framed, 1)
                    owned = slice(1 + first - start, 1 + after - start)
                    piece_words[row, number, owned] = words[first:after]
                    piece_words[row, number, 0] = self.pooling == "text"
            return {"pieces": pieces, "piece_words": piece_words}

        return encode
