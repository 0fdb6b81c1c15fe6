"""The layers of the n-gram ensemble: linear models whose scores join a network's logits."""

from typing import Any

import keras
from keras import ops

from rnnzoo.layers.base import Layer, Shape, one_of, serializable
from rnnzoo.layers.frozen.links import inverse_link
from rnnzoo.nn.arrays import take_rows
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.packing import masked


@serializable
class NgramScores(Layer):
    """Map `[ngrams, weights]`, both `(batch, ngrams)`, to `(batch, classes)`.

    Each n-gram has int8 weights for `spread` classes. If those are not all, `targets` lists them.
    """

    settings = ("vocab_size", "num_classes", "spread")

    def __init__(self, vocab_size: int, num_classes: int, spread: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False, "dtype": "float32"})
        self.vocab_size, self.num_classes, self.spread = vocab_size, num_classes, spread
        frozen = {"initializer": "zeros", "trainable": False, "autocast": False}
        shape = (vocab_size, spread)
        self.table = self.add_weight(shape, dtype="int8", name="table", **frozen)
        self.scales = self.add_weight((vocab_size,), name="scales", **frozen)
        if spread < num_classes:
            self.targets = self.add_weight(shape, dtype="int32", name="targets", **frozen)
        self.built = True

    def call(self, inputs: Tensors) -> Tensor:
        ids = clipped(inputs[0], self.vocab_size)
        weights = inputs[1] * take_rows(self.scales, ids)
        rows = ops.cast(take_rows(self.table, ids), "float32")
        if self.spread == self.num_classes:
            scores = ops.matmul(weights[:, None], rows)[:, 0]
        else:
            batch, count = ops.shape(ids)[0], self.num_classes
            row_starts = ops.arange(batch, dtype="int32")[:, None, None] * count
            slots = take_rows(self.targets, ids) + row_starts
            flat = [ops.reshape(each, (-1,)) for each in (rows * weights[..., None], slots)]
            scores = ops.reshape(ops.segment_sum(*flat, batch * count), (batch, count))
        return require_range(inputs[0], self.vocab_size, scores, "N-gram ids")

    def compute_output_spec(self, inputs: Tensors) -> Tensor:
        return keras.KerasTensor((inputs[0].shape[0], self.num_classes), "float32")


@serializable
class UnitMean(Layer):
    """The mean of `(batch, time, width)` over its real steps, scaled to length 1."""

    def call(self, x: Tensor, mask: Tensor) -> Tensor:
        total = ops.sum(masked(ops.cast(x, "float32"), mask), axis=1)
        return total * ops.rsqrt(ops.sum(total * total, axis=1, keepdims=True) + 1e-12)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[2])


@serializable
class Blend(Layer):
    """Map a network's outputs and some `(batch, classes)` scores to new outputs of the same kind.

    They are `link(share · link⁻¹(outputs) + Σ scores + bias)`.

    Args:
        link: "softmax", "sigmoid" or "linear".
    """

    settings = ("link",)

    def __init__(self, link: str, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"trainable": False, "dtype": "float32"})
        self.link = one_of("link", link, ("softmax", "sigmoid", "linear"))

    def build(self, shapes: Any) -> None:
        self.share = self.add_weight((), "ones", trainable=False, name="share")
        self.bias = self.add_weight((shapes[0][1],), "zeros", trainable=False, name="bias")

    def call(self, inputs: Tensors) -> Tensor:
        outputs, *scores = inputs
        logits = inverse_link(ops, self.link, outputs)
        return keras.activations.get(self.link)(self.blended(logits, scores))

    def blended(self, logits: Tensor, scores: Tensors) -> Tensor:
        """The ensemble's logits, from the network's."""
        return sum(scores, logits * self.share + self.bias)

    def compute_output_shape(self, shapes: Any) -> Shape:
        return shapes[0]
