"""The copy mechanism: generating a token by pointing at it in the source."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, Shape
from rnnzoo.nn.arrays import take_rows
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.id_checks import clipped
from rnnzoo.nn.packing import Packing, masked

NEVER = -1e9


class Copier(Layer):
    """Logits for copying each source token, which share one softmax with the vocabulary's.

    Source position s scores `log attention[s] + a + b · follows[s]`, where a and b come from the
    decoder's output. `follows` marks the position after the longest run of source tokens that the
    output has just repeated. That lets a name be copied piece by piece, even of unseen pieces.

    The source is packed. A token without a target id has the id `target_vocab_size + s`. The
    table of target ids is a constant, since the accuracy needs it, and on JAX cannot read weights.
    """

    def __init__(self, table: np.ndarray, target_vocab_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table, self.target_vocab_size = table, target_vocab_size
        self.gates = keras.layers.Dense(2, dtype="float32")

    def build(self, output_shape: Shape) -> None:
        self.gates.build(output_shape)

    def target_ids(self, source: Tensor) -> Tensor:
        """`(batch, source)`: what each token is copied as, packed, with -1 under padding."""
        packing = Packing(ops.not_equal(source, 0), keep_width=True)
        source = packing.pack(clipped(source, len(self.table)))
        ids = take_rows(ops.convert_to_tensor(self.table), source)
        extended = ops.arange(ops.shape(ids)[1], dtype="int32") + self.target_vocab_size
        return masked(ops.where(ids > 0, ids, extended), packing.mask, -1)

    def readable(self, tokens: Tensor, copies: Tensor) -> Tensor:
        """The decoder reads a copied token that its vocabulary lacks as unknown."""
        count = ops.sum(ops.cast(copies > 0, "int32"), axis=1, keepdims=True)
        place = ops.cast(tokens, "int32") - self.target_vocab_size
        return ops.where(ops.logical_and(place >= 0, place < count), 1, tokens)

    def logits(self, outputs: Tensor, log_weights: Tensor, follows: Tensor, mask: Tensor) -> Tensor:
        gates = self.gates(outputs)
        logits = log_weights + gates[..., :1] + gates[..., 1:] * follows
        return masked(logits, mask[:, None], NEVER)

    def by_id(self, generated: Tensor, copied: Tensor, copies: Tensor) -> Tensor:
        """`(batch, beam, target_vocab_size + source)` logits, summing the ways to write each id."""
        top = ops.max(ops.concatenate([ops.max(generated, 2, keepdims=True), copied], 2), axis=2)
        generated, copied = (ops.exp(each - top[..., None]) for each in (generated, copied))
        weights = ops.concatenate([generated, ops.zeros_like(copied)], axis=2)
        batch, beam, size = ops.shape(weights)
        rows = ops.reshape(ops.arange(batch * beam, dtype="int32") * size, (batch, beam, 1))
        slots = rows + ops.maximum(copies, 0)[:, None]
        flat = [ops.reshape(each, (-1,)) for each in (copied, slots)]
        weights += ops.reshape(ops.segment_sum(*flat, batch * beam * size), (batch, beam, size))
        return ops.where(ops.equal(weights, 0), -1e30, ops.log(weights))


def shifted_right(x: Tensor) -> Tensor:
    """Shift `(batch, beam, source)` one position to the right."""
    return ops.concatenate([ops.zeros_like(x[..., :1]), x[..., :-1]], axis=2)


def longer_runs(runs: Tensor, tokens: Tensor, copies: Tensor) -> Tensor:
    """For each source position, how many tokens before it match the end of the output."""
    return shifted_right(masked(runs + 1, ops.equal(tokens[..., None], copies[:, None])))


def longest(runs: Tensor) -> Tensor:
    """1 at the positions that follow the longest run, if there is any run."""
    return ops.cast(runs >= ops.maximum(ops.max(runs, axis=2, keepdims=True), 1), "float32")


def runs_of(target: Tensor, copies: Tensor) -> Tensor:
    """`longer_runs` at each step of a `(batch, time)` target."""

    def step(before: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        runs = longer_runs(before[0], slices[0][:, None], copies)
        return [runs], [runs[:, 0]]

    first = ops.zeros_like(copies)[:, None]
    _, (runs,) = scan(step, [first], [ops.transpose(ops.cast(target, "int32"))])
    return ops.transpose(runs, (1, 0, 2))
