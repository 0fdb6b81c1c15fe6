"""The inputs `pieces` and `piece_words`: a text as a transformer reads it, in windows."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal, Self

import numpy as np

from rnnzoo.features.base import Arrays, Batch, Encoder, Feature, spelling
from rnnzoo.features.batching import Rows
from rnnzoo.text.subwords import Subwords

OVERLAP = 0.25
"""The share of a window that the next one reads again."""
_TOKENS_A_PIECE = 4
"""A transformer fills a core with a quarter of the usual batch, which wastes less on padding."""


def windows(count: int, room: int) -> list[tuple[int, int, int]]:
    """Cover `count` pieces. Give each window's start, and the run of pieces that it answers for.

    A piece is taken from the window in which it has the most context on both sides.
    """
    starts = [*range(0, count - room, max(int(room * (1 - OVERLAP)), 1)), max(count - room, 0)]
    edges = [
        0,
        *((start + before + room) // 2 for before, start in zip(starts, starts[1:], strict=False)),
        count,
    ]
    return list(zip(starts, edges, edges[1:], strict=False))


@dataclass(frozen=True)
class Pieces(Feature):
    """Both inputs are `(batch, windows, pieces)`. `piece_words` numbers words from 1.

    Attributes:
        window: The most pieces that the transformer reads at once.
        stands_for: What stands for a word: all its pieces or its first. With "text", the piece
            that opens each window stands for the first word, as fine-tuned classifiers have it.
    """

    subwords: Subwords
    window: int
    stands_for: Literal["all", "first", "text"] = "all"

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        if "pieces" not in saved:
            return None
        return cls(Subwords(saved["pieces"]["subwords"]), max(int(saved["pieces"]["window"]), 3))

    def to_json(self) -> dict[str, Any]:
        return {"pieces": {"subwords": self.subwords.spec, "window": self.window}}

    def sizes(self, sentences: Rows) -> np.ndarray:
        of_form = np.array([0, *map(len, self.subwords.ids(map(spelling, sentences.distinct)))])
        totals = np.cumsum(of_form[sentences.flat])[np.cumsum(sentences.lengths)]
        return _TOKENS_A_PIECE * (np.diff(totals, prepend=0) + 2)

    def encoder(self, sentences: Rows) -> Encoder:
        of_form = [[], *self.subwords.ids(map(spelling, sentences.distinct))]
        sizes = np.fromiter(map(len, of_form), "int64", len(of_form))
        (opening, closing), room = self.subwords.frame, self.window - 2

        def encode(batch: Batch) -> Arrays:
            counts = sizes[batch.forms]
            most = int(counts.sum(axis=1).max(initial=0))
            shape = (len(counts), len(windows(most, room)), min(most, room) + 2)
            pieces, piece_words = np.zeros(shape, "int32"), np.zeros(shape, "int32")
            for row, forms in enumerate(batch.forms.tolist()):
                ids = list(chain.from_iterable(map(of_form.__getitem__, forms)))
                words = np.repeat(np.arange(1, len(forms) + 1), counts[row])
                if self.stands_for != "all":
                    words *= (np.diff(words, prepend=0) > 0) & (self.stands_for == "first")
                for number, (start, first, after) in enumerate(windows(len(ids), room)):
                    framed = [opening, *ids[start : start + room], closing]
                    pieces[row, number, : len(framed)] = np.add(framed, 1)
                    piece_words[row, number, 1 + first - start : 1 + after - start] = words[
                        first:after
                    ]
                    piece_words[row, number, 0] = self.stands_for == "text"
            return {"pieces": pieces, "piece_words": piece_words}

        return encode
