"""Training examples as numbers."""

from collections.abc import Sequence

import numpy as np

from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.features.inputs import Inputs, WordDropout
from rnnzoo.serving.pipeline import Pipeline
from rnnzoo.tasks.base import Targets
from rnnzoo.training.context import context_of

MAX_RECASED = 20_000
"""Sentences that are kept in each other case."""
RECASED_WITH_ENCODER = 0.2
"""The share of them with a transformer, for which each costs as much as another text."""


class Dataset:
    """The sentences, and copies of some in another case, which a batch may read in their place.

    Args:
        recase: The share of sentences that are read in lower case or in capitals.
    """

    def __init__(
        self, pipeline: Pipeline, sentences: Sentences, targets: Targets, recase: float, seed: int
    ) -> None:
        count, rng = len(sentences), np.random.default_rng(seed)
        covered = max(RECASED_WITH_ENCODER, recase) if context_of(pipeline.features) else 1
        chosen = rng.permutation(count)[: min(round(count * covered), MAX_RECASED) if recase else 0]
        self._chance = min(recase * count / max(len(chosen), 1), 1)
        self._copies = np.tile(np.arange(count), (2, 1))
        self._copies[:, chosen] = count + np.arange(2 * len(chosen)).reshape(2, -1)
        copies = _recased([sentences[row] for row in chosen], rng)
        self._inputs = Inputs(pipeline.features, [*sentences, *copies], counted=count)
        self._targets = targets

    def batch(
        self, rows: np.ndarray, dropout: WordDropout | None = None
    ) -> tuple[Arrays, np.ndarray]:
        """The inputs by name, and `y`."""
        y, more = self._targets.batch(rows, dropout and dropout.rng)
        if dropout and self._chance:
            # A child generator, so that rows which only fill a batch change no other draw.
            draws = dropout.rng.spawn(1)[0].random(len(rows)) / self._chance
            rows = np.where(draws < 1, self._copies[(draws < 0.5).astype(int), rows], rows)
        return self._inputs.batch(rows, dropout) | more, y


def _recased(sentences: Sentences, rng: np.random.Generator) -> list[Sequence[str]]:
    """Each in lower case, and then each in capitals.

    If they are all in lower case already, random words get a capital in place of the first.
    """
    distinct = set().union(*sentences)
    lower, upper, title = (
        {t: change(t) for t in distinct} for change in (str.lower, str.upper, str.capitalize)
    )
    first = [list(map(lower.__getitem__, tokens)) for tokens in sentences]
    if all(token == lower[token] for token in distinct):
        first = [
            [
                title[t] if draw < 0.4 else t
                for t, draw in zip(tokens, rng.random(len(tokens)), strict=True)
            ]
            for tokens in sentences
        ]
    return [*first, *(list(map(upper.__getitem__, tokens)) for tokens in sentences)]
