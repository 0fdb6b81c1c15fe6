"""A tagger's data augmentation: changed casing, and concatenated sentences."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.features.input_kind import Encoded
from rnnzoo.features.text import TextInput
from rnnzoo.tasks.batches import Augmentations, Batches
from rnnzoo.tasks.tagging.run_on_sentences import RunOnSentences

MAX_RECASED = 20_000
"""The most sentences that get a lower-case and an upper-case copy."""
RECASED_WITH_ENCODER = 0.2
"""The share that get copies with a frozen encoder, where each costs as much as another text."""


@dataclass
class TaggingBatches(Batches):
    """`recase` is the share of sentences that are read in lower case or in capitals."""

    input: TextInput
    recase: float
    seed: int
    run_ons: RunOnSentences | None

    @cached_property
    def encoded(self) -> Encoded:
        count, rng = len(self.parsed), np.random.default_rng(self.seed)
        share = max(RECASED_WITH_ENCODER, self.recase) if self.input.is_precomputed else 1
        size = min(round(count * share), MAX_RECASED) if self.recase else 0
        rows = rng.permutation(count)[:size].tolist()
        probability = min(self.recase * count / max(size, 1), 1)
        self._augmentations = Augmentations(count, rows * 2, probability)
        copies = _recased([self.parsed[row] for row in rows], rng)
        # The copies do not count towards a word's frequency.
        return self.input.encoded([*self.parsed, *copies], counted=count)

    def input_rows(self, rows: np.ndarray, rng: Any) -> np.ndarray:
        return self._augmentations.drawn(rows, rng)

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> tuple[Arrays, Any]:
        if not (rng and self.run_ons):
            return super().batch(rows, rng, dropout)
        parts, join = self.run_ons.parts(rows, rng.spawn(1)[0]), self.run_ons.joined
        inputs, y = super().batch(parts[parts >= 0], rng, dropout)
        return {name: join(array, parts) for name, array in inputs.items()}, join(y, parts)


def _recased(sentences: Sentences, rng: np.random.Generator) -> Sentences:
    """All in lower case, and then all in capitals.

    If they are all in lower case already, the first copies have random words capitalised instead.
    """
    distinct = set().union(*sentences)
    lower, upper = {t: t.lower() for t in distinct}, {t: t.upper() for t in distinct}
    first = [list(map(lower.__getitem__, tokens)) for tokens in sentences]
    if all(token == lower[token] for token in distinct):
        for tokens in first:
            for at in np.flatnonzero(rng.random(len(tokens)) < 0.4):
                tokens[at] = tokens[at].capitalize()
    return [*first, *(list(map(upper.__getitem__, tokens)) for tokens in sentences)]
