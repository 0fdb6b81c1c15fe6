"""Training examples as numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.features.inputs import Inputs, WordDropout
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.base import Targets
from rnnzoo.training.run_on_sentences import RunOnSentences

MAX_RECASED = 20_000
"""Sentences that are kept in each other case."""
RECASED_WITH_ENCODER = 0.2
"""The share of them with a transformer, for which each costs as much as another text."""


class StandIns(NamedTuple):
    """Changed copies of some examples, which a batch may read in their place.

    Attributes:
        rows: The example that each stands in for.
        sentences: Their tokens.
        chance: How often an example that has any is replaced by one.
        targets: Those of the examples and then the copies, if the copies have their own.
    """

    rows: Sequence[int] = ()
    sentences: Sentences = ()
    chance: float = 0.0
    targets: Targets | None = None


class Dataset:
    def __init__(
        self, pipeline: Pipeline, sentences: Sentences, targets: Targets, stand_ins: StandIns
    ) -> None:
        count, rows = len(sentences), np.array(stand_ins.rows, "int64")
        self._chance, self._has_own_targets = stand_ins.chance, stand_ins.targets is not None
        self._copies = np.append(count + np.argsort(rows, kind="stable"), 0)
        self._counts = np.bincount(rows, minlength=count)
        self._ends = np.cumsum(self._counts)
        # Another case makes a word no less rare, but a made-up name has pieces of its own to train.
        counted = None if self._has_own_targets else count
        self._inputs = Inputs(pipeline.features, [*sentences, *stand_ins.sentences], counted)
        self._targets = stand_ins.targets or targets
        self._run_ons = RunOnSentences.of(pipeline, sentences)

    def batch(
        self, rows: np.ndarray, dropout: WordDropout | None = None
    ) -> tuple[Arrays, np.ndarray]:
        """The inputs by name, and `y`."""
        if not (dropout and self._run_ons):
            return self._arrays(rows, dropout)
        parts, join = self._run_ons.parts(rows, dropout.rng.spawn(1)[0]), self._run_ons.joined
        inputs, y = self._arrays(parts[parts >= 0], dropout)
        return {name: join(array, parts) for name, array in inputs.items()}, join(y, parts)

    def _arrays(self, rows: np.ndarray, dropout: WordDropout | None) -> tuple[Arrays, np.ndarray]:
        if not self._has_own_targets:
            y, more = self._targets.batch(rows, dropout and dropout.rng)
        if dropout and self._chance:
            # A child generator, so that rows which only fill a batch change no other draw.
            draws = dropout.rng.spawn(1)[0].random(len(rows)) / self._chance
            places = self._ends[rows] - 1 - (np.minimum(draws, 1) * self._counts[rows]).astype(int)
            rows = np.where((draws < 1) & (self._counts[rows] > 0), self._copies[places], rows)
        if self._has_own_targets:
            y, more = self._targets.batch(rows, None)
        return self._inputs.batch(rows, dropout) | more, y


def recased(sentences: Sentences, share: float, has_encoder: bool, seed: int) -> StandIns:
    """Read this share of the sentences in lower case or in capitals.

    If they are all in lower case already, random words get a capital in place of the first.
    """
    count, rng = len(sentences), np.random.default_rng(seed)
    covered = max(RECASED_WITH_ENCODER, share) if has_encoder else 1
    rows = rng.permutation(count)[: min(round(count * covered), MAX_RECASED)].tolist()
    chosen = [sentences[row] for row in rows]
    distinct = set().union(*chosen)
    lower, upper, title = (
        {t: change(t) for t in distinct} for change in (str.lower, str.upper, str.capitalize)
    )
    first = [list(map(lower.__getitem__, tokens)) for tokens in chosen]
    if all(token == lower[token] for token in distinct):
        first = [
            [
                title[t] if draw < 0.4 else t
                for t, draw in zip(tokens, rng.random(len(tokens)), strict=True)
            ]
            for tokens in chosen
        ]
    copies = [*first, *(list(map(upper.__getitem__, tokens)) for tokens in chosen)]
    return StandIns(rows * 2, copies, min(share * count / max(len(rows), 1), 1))
