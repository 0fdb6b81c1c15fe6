"""From a sequence of vectors to one vector."""

from typing import Any, get_args

from keras import ops

from rnnzoo.hparams.shared import PoolingMode
from rnnzoo.layers.base import Layer, Shape, one_of, serializable
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import require
from rnnzoo.nn.packing import Packing, full_mask, masked, packing_for

ATTENTION_UNITS = 64


@serializable
class Pooling(Layer):
    """Reduce `(batch, time, width)` over its real steps. An empty row gives zeros.

    Args:
        mode: "max", "mean", "last" or "attention". Attention is a mean weighted by the softmax
            of the learned scores `v·tanh(W·x + b)`.
        bidirectional: For "last": whether the second half of each vector was computed backwards,
            so that its last state is at the first step.
    """

    settings = ("mode", "bidirectional")

    def __init__(self, mode: str = "max", bidirectional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mode = one_of("pooling", mode, get_args(PoolingMode))
        self.bidirectional = bidirectional

    def build(self, input_shape: Shape) -> None:
        if self.mode == "attention":
            self.kernel = self.add_weight((input_shape[-1], ATTENTION_UNITS), name="kernel")
            self.bias = self.add_weight((ATTENTION_UNITS,), "zeros", name="bias")
            self.query = self.add_weight((ATTENTION_UNITS, 1), name="query")

    def attention(self, steps: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        """Packed steps' `(..., 1)` weights, and each row's log-sum-exp of scores, in float32."""
        kernel, bias, query = (ops.cast(weight, steps.dtype) for weight in self.weights)
        scores = ops.cast(ops.matmul(ops.tanh(ops.matmul(steps, kernel) + bias), query), "float32")
        top = ops.stop_gradient(packing.row_maxima(ops.stop_gradient(scores)))
        gaps = masked(scores - packing.for_steps(top), packing.mask)
        weights = masked(ops.exp(gaps), packing.mask)
        totals = ops.maximum(packing.row_sums(weights), 0.5)  # Only an empty row's is below 1.
        return weights / packing.for_steps(totals), top + ops.log(totals)

    def call(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        packing = packing_for(full_mask(x) if mask is None else mask, x.dtype)
        steps = packing.pack(x)
        if self.mode == "attention":
            weighted = ops.cast(steps, "float32") * self.attention(steps, packing)[0]
            return ops.cast(packing.row_sums(weighted), x.dtype)
        if self.mode == "mean":
            counts = ops.cast(ops.maximum(packing.lengths, 1), "float32")[:, None]
            return ops.cast(packing.row_sums(ops.cast(steps, "float32")) / counts, x.dtype)
        if self.mode == "max":
            return packing.row_maxima(steps)
        if not self.bidirectional:
            return packing.last(steps)
        half = x.shape[2] // 2
        ends = [packing.last(steps)[:, :half], packing.first(steps)[:, half:]]
        return ops.concatenate(ends, axis=1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[2])


@serializable
class Concatenation(Layer):
    """Flatten a row's real vectors, zero-padded to `length` steps. A longer row is an error."""

    settings = ("length",)

    def __init__(self, length: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.length = length

    def call(self, x: Tensor, mask: Tensor) -> Tensor:
        packing = Packing(mask)
        batch, _, width = ops.shape(x)
        filler = ops.zeros((batch, self.length, width), x.dtype)
        kept = ops.concatenate([packing.pack(x), filler], axis=1)[:, : self.length]
        message = (
            f"A row has more than sequence_length={self.length} tokens. "
            "Raise sequence_length, or use pooling='mean'."
        )
        flat = ops.reshape(kept, (batch, self.length * width))
        return require(packing.lengths <= self.length, flat, message)

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return (input_shape[0], self.length * input_shape[2])
