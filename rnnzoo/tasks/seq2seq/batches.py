"""A translator's data augmentation: pairs with other names and numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rnnzoo.features.base import Arrays
from rnnzoo.tasks.batches import Augmentations, Batches

RENAMED_SHARE = 0.5


@dataclass
class RenamedBatches(Batches):
    """`parsed` and `targets` have the examples, and then the copies that `augmentations` draws."""

    augmentations: Augmentations

    @cached_property
    def lengths(self) -> np.ndarray:
        return super().lengths[: len(self.weights)]

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> tuple[Arrays, Any]:
        return super().batch(self.augmentations.drawn(rows, rng), rng, dropout)
