"""A stand-in for the training step, for rules that do not depend on what a model learns."""

from zlib import crc32

import numpy as np
from keras import tree


class FakeStep:
    """Moves the weights by noise that follows from the batch, and traces no graph.

    So two runs end with the same weights only if they took the same batches at the same rates.

    Attributes:
        calls: The steps that were begun, over all runs.
        interrupt_at: The calls, counted from 1, that Ctrl-C stops.
        on_call: Called before each step.
    """

    def __init__(self):
        self.calls, self.interrupt_at, self.on_call = 0, set(), lambda: None

    def take(self, model, x, y, weights, learning_rate):
        self.calls += 1
        self.on_call()
        if self.calls in self.interrupt_at:
            raise KeyboardInterrupt
        rng = np.random.default_rng([crc32(a.tobytes()) for a in tree.flatten((x, y, weights))])
        for weight in model.trainable_weights:
            weight.assign(weight.numpy() + learning_rate * rng.normal(size=weight.shape))
        return float(np.abs(model.trainable_weights[-1].numpy()).mean())
