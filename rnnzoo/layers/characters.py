"""A character-level CNN, which gives each word a vector."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, Shape, serializable
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.packing import masked


@serializable
class CharacterEncoder(Layer):
    """Embed characters, convolve them, and keep each filter's maximum over the word.

    It maps `(batch, time, letters)` ids, padded on the right with 0, to `(batch, time, filters)`.

    Args:
        vocab_size: The number of character ids.
        dim: The width of a character's vector.
        filters: The width of the result.
        width: How many neighbouring characters a filter sees. It is odd.
    """

    settings = ("vocab_size", "dim", "filters", "width")

    def __init__(
        self, vocab_size: int, dim: int = 32, filters: int = 100, width: int = 3, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if width % 2 == 0:
            raise ValueError(f"width must be odd, got {width}.")
        self.vocab_size, self.dim, self.filters, self.width = vocab_size, dim, filters, width
        spread = keras.initializers.RandomUniform(-0.5, 0.5)
        self.table = self.add_weight(shape=(vocab_size, dim), initializer=spread, name="table")
        self.kernel = self.add_weight(shape=(width, dim, filters), name="kernel")
        self.bias = self.add_weight(shape=(filters,), initializer="zeros", name="bias")
        self.built = True

    def call(self, chars: Tensor) -> Tensor:
        batch, time, letters = ops.shape(chars)
        words = ops.reshape(clipped(chars, self.vocab_size), (batch * time, letters))
        table = masked(ops.convert_to_tensor(self.table), np.arange(self.vocab_size) > 0)
        if backend.fast_path(self.compute_dtype):
            from rnnzoo.nn.tf.sparse import pooled_convolution

            pooled = pooled_convolution(words, table, ops.convert_to_tensor(self.kernel))
        else:
            features = ops.conv(ops.take(table, words, axis=0), self.kernel, padding="same")
            pooled = ops.max(masked(features, words > 0, -6e4), axis=1)
        vectors = masked(ops.tanh(pooled + self.bias), ops.any(words > 0, axis=1))
        vectors = ops.reshape(vectors, (batch, time, self.filters))
        return require_range(chars, self.vocab_size, vectors, "Character ids")

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:2], self.filters)
