"""A running average of the weights, which scores better and more evenly than the latest ones."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

from rnnzoo.training.folder.checkpoint import Checkpoint, assign, values_of

STEPS_APART = 8
RECENCY = 6
"""A step's share grows with this power of its number, so the last tenth of steps holds half."""


def add_to_average(checkpoint: Checkpoint, model: keras.Model) -> None:
    """Let the present weights stand for the steps since the last call."""
    latest, progress = values_of(model.trainable_weights), checkpoint.progress
    kept = (progress.averaged_step / progress.step) ** (RECENCY + 1)
    for new, old in zip(latest, checkpoint.average, strict=False):
        old -= new
        old *= kept
        new += old
    checkpoint.average, progress.averaged_step = latest, progress.step


@contextmanager
def averaged(checkpoint: Checkpoint, model: keras.Model) -> Iterator[None]:
    """Give the model the average, if there is one, for the length of the block."""
    variables = model.trainable_weights if checkpoint.average else []
    latest = values_of(variables)
    assign(variables, checkpoint.average)
    try:
        yield
    finally:
        assign(variables, latest)
