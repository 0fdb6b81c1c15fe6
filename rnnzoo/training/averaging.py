"""A running average of the weights, which scores better and more evenly than the latest ones."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np

from rnnzoo.training.folder.checkpoint import assign, values_of

STEPS_APART = 8
RECENCY = 6
"""A step's share grows with this power of its number, so the last tenth of steps holds half."""


class Average:
    """The average of a model's trainable weights.

    Attributes:
        values: Empty until the first `add`.
        step: The last step that it has taken in.
    """

    def __init__(self, model: keras.Model) -> None:
        self._variables = model.trainable_weights
        self.values: list[np.ndarray] = []
        self.step = 0

    def add(self, step: int) -> None:
        """Let the present weights stand for the steps since the last call, up to `step`."""
        latest = values_of(self._variables)
        kept = (self.step / step) ** (RECENCY + 1)
        for new, old in zip(latest, self.values, strict=False):
            old -= new
            old *= kept
            new += old
        self.values, self.step = latest, step

    @contextmanager
    def in_model(self) -> Iterator[None]:
        """Give the model the average for the length of the block."""
        if not self.values:
            yield
            return
        latest = values_of(self._variables)
        assign(self._variables, self.values)
        try:
            yield
        finally:
            assign(self._variables, latest)
