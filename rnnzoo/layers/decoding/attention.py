"""Attention over an encoder's states."""

from typing import Any, get_args

from keras import ops

from rnnzoo.hparams.families import Scoring
from rnnzoo.layers.base import Layer, Shape, one_of
from rnnzoo.layers.decoding.copying import shifted_right
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import masked

MOVES = 4
"""Monotonic attention stays, or advances by one, two or three positions."""
ELSEWHERE = 1e-3
"""The weight of any other position, so that it can still be reached."""


class Attention(Layer):
    """Weigh source states m for a decoder state h.

    Luong's score is `h·(m·W) / √units`, and Bahdanau's is `v·tanh(h·U + m·W)`. If it is
    `monotonic`, the last step's weights are shifted right by a learned mix of `MOVES`, and their
    log is added.
    """

    def __init__(self, scoring: str, units: int, monotonic: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scoring, self.units = one_of("attention", scoring, get_args(Scoring)), units
        self.monotonic = monotonic

    def build(self, memory_shape: Shape) -> None:
        self.key_kernel = self.add_weight((memory_shape[-1], self.units), name="key_kernel")
        if self.scoring == "bahdanau":
            self.query_kernel = self.add_weight((self.units, self.units), name="query_kernel")
            self.vector = self.add_weight((self.units, 1), name="vector")
        if self.monotonic:
            self.move_kernel = self.add_weight((self.units, MOVES), "zeros", name="move_kernel")
            self.move_bias = self.add_weight((MOVES,), "zeros", name="move_bias")

    def keys(self, memory: Tensor) -> Tensor:
        """The part of the scores that depends on the source alone."""
        return ops.matmul(memory, self.key_kernel)

    def scores(
        self, queries: Tensor, keys: Tensor, mask: Tensor, previous: Tensor | None = None
    ) -> Tensor:
        """`(batch, queries, source)`, in float32, and very low on padding."""
        if self.scoring == "luong":
            scores = ops.matmul(queries, ops.transpose(keys, (0, 2, 1))) * self.units**-0.5
        else:
            mixed = ops.matmul(queries, self.query_kernel)[:, :, None] + keys[:, None]
            scores = ops.matmul(ops.tanh(mixed), self.vector)[..., 0]
        scores = ops.cast(scores, "float32")
        if self.monotonic:
            mix = ops.matmul(queries, self.move_kernel) + self.move_bias
            mix, prior = ops.softmax(ops.cast(mix, "float32")), ELSEWHERE
            for move in range(MOVES):
                previous = shifted_right(previous) if move else ops.cast(previous, "float32")
                prior = prior + mix[..., move : move + 1] * previous
            scores += ops.log(prior)
        return masked(scores, mask[:, None], -1e30)


def weights_of(scores: Tensor, mask: Tensor) -> Tensor:
    """The attention weights: 0 on padding, and all 0 for an empty source."""
    return masked(ops.exp(ops.log_softmax(scores)), mask[:, None])
