"""Training examples as numbers."""

from collections.abc import Sequence

import numpy as np

from rnnzoo.data.examples import Example
from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.features.inputs import Inputs, WordDropout
from rnnzoo.serving.pipeline import Pipeline


class Dataset:
    """Attributes:
    lengths: Each example's size in tokens.
    weights: How much each counts.
    """

    def __init__(
        self, pipeline: Pipeline, examples: Sequence[Example], sentences: Sentences
    ) -> None:
        self._inputs = Inputs(pipeline.features, sentences)
        self._targets = pipeline.task.targets(examples, sentences)
        self.lengths = np.maximum(self._inputs.lengths, self._targets.lengths)
        self.weights = np.array([example.weight for example in examples], "float32")

    def batch(
        self, rows: np.ndarray, dropout: WordDropout | None = None
    ) -> tuple[Arrays, np.ndarray]:
        """The inputs by name, and `y`."""
        y, more = self._targets.batch(rows)
        return self._inputs.batch(rows, dropout) | more, y
