"""Smoothing a teacher's classes among raw texts that mean nearly the same.

A teacher with few labels errs on single texts more often than on a whole group of similar ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from scipy import sparse

from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.models.runner import KerasRunner
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.network import Network

NEIGHBOURS = 10
THEIR_SHARE = 0.5
POOL = 20_000
"""A text's neighbours come from among this many, so that time grows no faster than the texts."""

_BLOCK = 500

SoftLabels = Sequence[tuple[str, float]]


@dataclass(frozen=True)
class VectorKeeper(Network):
    """A teacher's network, which keeps the transformer's vector for each text of its last call."""

    kept: dict[int, np.ndarray]

    @classmethod
    def of(cls, teacher: Pipeline) -> "VectorKeeper":
        model = teacher.model
        outputs = {"probabilities": model.output, "words": model.get_layer("transformer").output}
        return cls(teacher.input, KerasRunner(keras.Model(model.input, outputs)), {})

    def outputs(self, sentences: Sentences, *more: Any) -> Iterator[tuple[np.ndarray, Arrays]]:  # type: ignore[override]
        self.kept.clear()
        for rows, outputs in super().outputs(sentences, *more):
            sums = outputs["words"].sum(axis=1)
            units = sums / np.sqrt((sums * sums).sum(axis=1, keepdims=True) + 1e-12)
            self.kept.update(zip(rows.tolist(), units, strict=False))
            yield rows, {"probabilities": outputs["probabilities"][: len(rows)]}

    def vectors(self) -> np.ndarray:
        return np.array([self.kept[row] for row in sorted(self.kept)], "float16")


def smoothed(taught: Sequence[SoftLabels], vectors: np.ndarray) -> list[SoftLabels]:
    """Mix each text's probabilities with the mean of its nearest texts'."""
    labels = sorted({label for soft in taught for label, _ in soft})
    numbers, evened = {label: number for number, label in enumerate(labels)}, list(taught)
    cells = [(p, row, numbers[x]) for row, soft in enumerate(taught) for x, p in soft]
    chances, *places = zip(*cells, strict=True)
    table = sparse.csr_array((chances, places), (len(taught), len(labels)))
    pools = -(-len(taught) // POOL)
    for pool in (np.arange(first, len(taught), pools) for first in range(pools)):
        if len(pool) < 10 * NEIGHBOURS:  # Among so few, the nearest are not near.
            continue
        among = vectors[pool].astype("float32")
        for begin in range(0, len(pool), _BLOCK):
            likeness = among[begin : begin + _BLOCK] @ among.T
            np.fill_diagonal(likeness[:, begin:], -np.inf)
            nearest = pool[np.argpartition(-likeness, NEIGHBOURS)[:, :NEIGHBOURS]]
            rows = pool[begin : begin + _BLOCK]
            mixed = table[rows] * (1 - THEIR_SHARE)
            mixed += sum(table[column] for column in nearest.T) * (THEIR_SHARE / NEIGHBOURS)
            for row, line in zip(rows, mixed.toarray(), strict=True):
                best = np.argsort(-line, kind="stable")[: len(taught[row])]
                evened[row] = tuple((labels[n], round(float(line[n]), 4)) for n in best)
    return evened
