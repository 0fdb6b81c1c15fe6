"""Input layers: embeddings, the padding mask, and extra features."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, Shape, serializable
from rnnzoo.nn.arrays import take_rows
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import require
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.packing import active_packing


@serializable
class TokenEmbedding(Layer):
    """An embedding that refuses ids out of range, negative ones too.

    Args:
        vocab_size: The number of ids.
        dim: The width of a vector.
        scale: The initial values are uniform between `-scale` and `scale`.
    """

    settings = ("vocab_size", "dim", "scale")

    def __init__(self, vocab_size: int, dim: int, scale: float = 0.1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocab_size, self.dim, self.scale = vocab_size, dim, scale
        shape, uniform = (vocab_size, dim), keras.initializers.RandomUniform(-scale, scale)
        self.embeddings = self.add_weight(shape, uniform, name="embeddings", autocast=False)
        self.built = True

    def call(self, ids: Tensor, reverse: bool = False) -> Tensor:
        """With `reverse`, it maps vectors to a score for each id, for tied embeddings."""
        if reverse:
            return ops.matmul(ops.cast(ids, self.variable_dtype), ops.transpose(self.embeddings))
        vectors = take_rows(self.embeddings, clipped(ids, self.vocab_size))
        vectors = ops.cast(vectors, self.compute_dtype)
        return require_range(ids, self.vocab_size, vectors, "Token ids")

    def compute_output_spec(self, ids: Tensor, reverse: bool = False) -> Tensor:
        if reverse:
            return keras.KerasTensor((*ids.shape[:-1], self.vocab_size), self.variable_dtype)
        return keras.KerasTensor((*ids.shape, self.dim), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.dim)


@serializable
class PaddingMask(Layer):
    """The `(batch, time)` mask of real steps.

    Args:
        mask_value: The id that marks padding or, in `(batch, time, width)` floats, the value
            that fills a padded step. It may be NaN. With None, every step is real.
    """

    settings = ("mask_value",)

    def __init__(self, mask_value: float | None = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.mask_value = mask_value

    def call(self, x: Tensor) -> Tensor:
        if self.mask_value is None:
            return ops.ones(ops.shape(x)[:2], "bool")
        pads = ops.isnan(x) if math.isnan(self.mask_value) else ops.equal(x, self.mask_value)
        return ops.logical_not(ops.all(pads, axis=2) if len(x.shape) == 3 else pads)

    def used_widths(self, x: np.ndarray) -> np.ndarray:
        """For each row of a NumPy array, its width without trailing padding."""
        if self.mask_value is None:
            return np.full(len(x), x.shape[1])
        real = ~np.isnan(x) if math.isnan(self.mask_value) else x != self.mask_value
        real = real.any(axis=2) if x.ndim == 3 else real
        return (x.shape[1] - real[:, ::-1].argmax(axis=1)) * real.any(axis=1)

    def compute_output_spec(self, x: Tensor) -> Tensor:
        return keras.KerasTensor(x.shape[:2], "bool")


@serializable
class Beside(Layer):
    """Append `(batch, count)` numbers to a row's vector, or to that of each of its steps."""

    def call(self, inputs: Tensors) -> Tensor:
        x, numbers = inputs
        packing = active_packing() if len(x.shape) == 3 else None
        batch = ops.shape(packing.lengths if packing else x)[0]
        has_each_row = ops.equal(batch, ops.shape(numbers)[0])
        numbers = require(has_each_row, numbers, "features must have one row for each example.")
        if packing:
            numbers = packing.for_steps(numbers)
        elif len(x.shape) == 3:
            numbers = ops.expand_dims(numbers, 1) + ops.zeros_like(x[..., :1])
        return ops.concatenate([x, numbers], axis=-1)

    def compute_output_shape(self, input_shape: Any) -> Shape:
        x, numbers = input_shape
        return (*x[:-1], x[-1] + numbers[-1])
