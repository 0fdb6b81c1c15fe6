"""A word's vector from a frozen table of subwords."""

from typing import Any

import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, Shape, serializable
from rnnzoo.nn.arrays import take_rows
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.quantization import quantized


@serializable
class SubwordMean(Layer):
    """Map `(batch, time, pieces)` ids, padded with 0, to the mean of their vectors.

    The table is int8, with a scale for each row.
    """

    settings = ("vocab_size", "dim")

    def __init__(self, vocab_size: int, dim: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False})
        self.vocab_size, self.dim = vocab_size, dim
        frozen = {"initializer": "zeros", "trainable": False, "autocast": False}
        self.table = self.add_weight((vocab_size, dim), dtype="int8", name="table", **frozen)
        self.scales = self.add_weight((vocab_size,), name="scales", **frozen)
        self.built = True

    def set_table(self, vectors: np.ndarray) -> None:
        table, scales = quantized(vectors, axis=1)
        table[0] = scales[0] = 0  # Padding.
        self.set_weights([table, scales[:, 0]])

    def vectors(self) -> np.ndarray:
        return self.table.numpy() * self.scales.numpy()[:, None]

    def call(self, ids: Tensor) -> Tensor:
        safe = clipped(ids, self.vocab_size)
        counts = ops.sum(ops.cast(safe > 0, "float32"), axis=2, keepdims=True)
        shares = take_rows(self.scales, safe) / ops.maximum(counts, 1)
        rows = ops.cast(take_rows(self.table, safe), "float32")
        means = ops.cast(ops.sum(rows * ops.expand_dims(shares, 3), axis=2), self.compute_dtype)
        return require_range(ids, self.vocab_size, means, "Subword ids")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], self.dim)
