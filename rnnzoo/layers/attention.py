"""Attention over an encoder's states."""

from typing import Any, get_args

from keras import ops

from rnnzoo.hparams.families import Scoring
from rnnzoo.layers.base import Layer, Shape, one_of
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import masked


class Attention(Layer):
    """Weigh source states m for a decoder state h.

    Luong's score is `h·(m·W) / √units`, and Bahdanau's is `v·tanh(h·U + m·W)`.
    """

    def __init__(self, scoring: str, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scoring, self.units = one_of("attention", scoring, get_args(Scoring)), units

    def build(self, memory_shape: Shape) -> None:
        self.key_kernel = self.add_weight((memory_shape[-1], self.units), name="key_kernel")
        if self.scoring == "bahdanau":
            self.query_kernel = self.add_weight((self.units, self.units), name="query_kernel")
            self.vector = self.add_weight((self.units, 1), name="vector")

    def keys(self, memory: Tensor) -> Tensor:
        """The part of the scores that depends on the source alone."""
        return ops.matmul(memory, self.key_kernel)

    def weigh(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """`(batch, queries, source)` weights: 0 on padding, and all 0 for an empty source."""
        if self.scoring == "luong":
            scores = ops.matmul(queries, ops.transpose(keys, (0, 2, 1))) * self.units**-0.5
        else:
            mixed = ops.matmul(queries, self.query_kernel)[:, :, None] + keys[:, None]
            scores = ops.matmul(ops.tanh(mixed), self.vector)[..., 0]
        weights = ops.softmax(masked(ops.cast(scores, "float32"), mask[:, None], -1e30))
        return ops.cast(masked(weights, mask[:, None]), queries.dtype)
