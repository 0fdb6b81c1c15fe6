"""Sentences as the padded arrays that a model takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnnzoo.features.base import Arrays, Batch, Feature, Noise, Sentences
from rnnzoo.features.batching import Rows

RARE_COUNT = 0.5
RARE_COUNT_WITH_PRETRAINING = 10.0
"""Ids are dropped more often, since a model that memorises them ignores pretrained vectors."""


class Inputs:
    """Sentences, ready to be cut into batches. Each distinct token is encoded once."""

    def __init__(
        self, features: Sequence[Feature], sentences: Sentences, counted: int | None = None
    ) -> None:
        self._rows = Rows(sentences, counted)
        self._encoders = [feature.encoder(self._rows) for feature in features]
        self._features = features
        is_pretrained = any(feature.is_pretrained for feature in features)
        self._rare_count = RARE_COUNT_WITH_PRETRAINING if is_pretrained else RARE_COUNT
        self.lengths = self._rows.lengths

    def sizes(self) -> np.ndarray:
        """Each sentence's cost in tokens: the largest over the features."""
        return np.max([feature.sizes(self._rows) for feature in self._features], axis=0)

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> Arrays:
        """Every feature's arrays for these rows. With `rng`, words are dropped as in training."""
        token_indices, noise = self._rows.padded(rows), None
        if rng:
            # One draw for each real token, so that padding does not change which are dropped.
            draws = np.ones(token_indices.shape)
            draws[token_indices > 0] = rng.random(np.count_nonzero(token_indices))
            noise = Noise(draws, dropout, self._rare_count)
        batch = Batch(rows, token_indices, noise)
        return {name: x for encode in self._encoders for name, x in encode(batch).items()}
