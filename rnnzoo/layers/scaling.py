"""Standardising numeric inputs and regression targets."""

from typing import Any

import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, Shape, serializable
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import require
from rnnzoo.nn.packing import zero_padding

MISSING_READING = (
    "A reading is NaN or infinite. Fill it in, or make all of its step NaN and build with "
    "mask_value=float('nan'), which skips such steps."
)
MISSING_FEATURE = (
    "A number in features is NaN or infinite. Fill it in, and mark that in a further column."
)


class Scaling(Layer):
    """A mean and a standard deviation for each column. They start as 0 and 1, and are not trained.

    Args:
        adapts: Whether a model's `adapt`, or its first `fit`, sets them from the data.
    """

    settings = ("adapts",)

    def __init__(self, adapts: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False, "dtype": "float32"})
        self.adapts = adapts

    def build(self, x_shape: Shape) -> None:
        self.mean = self.add_weight(x_shape[-1:], "zeros", trainable=False, name="mean")
        self.deviation = self.add_weight(x_shape[-1:], "ones", trainable=False, name="deviation")

    @property
    def is_identity(self) -> bool:
        return not np.any(self.mean.numpy()) and bool(np.all(self.deviation.numpy() == 1))

    def compute_output_shape(self, x_shape: Shape) -> Shape:
        return x_shape


@serializable
class ReadingScaling(Scaling):
    """`(x - mean) / deviation`. A NaN or infinite input at a real step is an error."""

    refusal = MISSING_READING

    def call(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        x = x if mask is None else zero_padding(x, mask)
        return require(ops.isfinite(x), (x - self.mean) / self.deviation, self.refusal)


@serializable
class FeatureScaling(ReadingScaling):
    """The same for `features`, the numeric inputs that describe a whole example."""

    refusal = MISSING_FEATURE


@serializable
class TargetScaling(Scaling):
    """`x * deviation + mean + slope * latest[column]`.

    `latest` is a row's last standardised input. An output that correlates closely with one of its
    columns gets a skip connection from it, so a forecast has only the change to learn.
    """

    def build(self, x_shape: Shape) -> None:
        super().build(x_shape)
        shape = x_shape[-1:]
        self.slope = self.add_weight(shape, "zeros", trainable=False, name="slope")
        self.column = self.add_weight(shape, "zeros", "int32", trainable=False, name="column")

    def call(self, x: Tensor, latest: Tensor | None = None) -> Tensor:
        y = x * self.deviation + self.mean
        return y if latest is None else y + self.slope * ops.take(latest, self.column, axis=1)
