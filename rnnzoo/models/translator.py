"""The model that trains an encoder-decoder and generates from it."""

from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo import search
from rnnzoo.errors import UserError, shown
from rnnzoo.layers.base import serializable
from rnnzoo.models.base import StepModel, as_arrays, concatenated, in_batches
from rnnzoo.nn import control
from rnnzoo.nn.backend import Tensor, compiles_each_shape
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.id_checks import clipped, require_range, require_same_steps, step_labels
from rnnzoo.nn.packing import masked

MAX_BEAM_SIZE = 10_000
MAX_TARGET_TOKENS = 5_000


def length_limits(lengths: Tensor, growth: float | None = None) -> Tensor:
    """The most tokens to generate for sources of these lengths: twice as many, and ten more.

    A text pipeline has its own `growth` in place of two. It writes nothing for an empty source, and
    never more than `MAX_TARGET_TOKENS`.
    """
    if growth is None:
        return ops.cast(2 * lengths + 10, "int32")
    limits = ops.minimum(ops.ceil(ops.cast(lengths, "float32") * growth) + 10, MAX_TARGET_TOKENS)
    return ops.cast(masked(limits, ops.greater(lengths, 0)), "int32")


@serializable
class Seq2Seq(StepModel):
    """An encoder-decoder, trained on `x=(source, target_in)` and `y=target_out`.

    Target ids are 0 for padding, 1 for unknown, 2 for the start and 3 for the end. A step counts
    if both its input and its label are not padding. The loss is a target's summed cross-entropy.
    """

    saved_options = ("label_smoothing",)
    label_smoothing = 0.0

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        y, mask = self._labels(x, y, y_pred)
        count = y_pred.shape[2]
        losses = _cross_entropy(y_pred, clipped(y, count), self.label_smoothing)
        losses = require_same_steps(y, y_pred, ops.sum(masked(losses, mask), axis=1))
        return require_range(y, count, losses, "Target ids")

    def hits(self, x: Any, y: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        y, mask = self._labels(x, y, y_pred)
        return ops.equal(ops.argmax(y_pred, axis=2), ops.cast(y, "int32")), mask

    def _labels(self, x: Any, y: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        target_in = x["target_in"] if isinstance(x, dict) else x[1]
        y = masked(step_labels(y, y_pred), ops.not_equal(target_in, 0))
        return y, ops.not_equal(y, 0)

    def predict(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return control.padded(super().predict(*args, **kwargs), 0)

    def encode(self, source: Tensor) -> list[Tensor]:
        """The encoder's states, their mask and the last states, as the decoder takes them."""
        mask = self.get_layer("mask")(source)
        memory, last = self.get_layer("encoder")(self.get_layer("embedding")(source), mask=mask)
        return [memory, mask, last]

    def decode_tensors(
        self, source: Tensor, limits: Tensor, width: Tensor, beam_size: int, length_penalty: float
    ) -> "search.Found":
        """`generate` on tensors, for use inside a graph. See `rnnzoo.search.beam_search`."""
        decoder = self.get_layer("decoder")
        encoded, states = decoder.begin(*self.encode(source))
        step = partial(decoder.step, source=encoded)
        return search.beam_search(step, states, limits, width, beam_size, length_penalty)

    def generate(
        self,
        source: Any,
        beam_size: int = 1,
        max_length: Any = None,
        length_penalty: float = 1.0,
        batch_size: int = 64,
        return_scores: bool = False,
    ) -> Any:
        """Decode each row of `source`, greedily or with a beam.

        Args:
            source: `(batch, time)` ids.
            beam_size: How many sequences to keep. 1 is greedy search.
            max_length: The most tokens, for all rows or for each. By default it is twice a
                source's own length, and ten more.
            length_penalty: Sequences are ranked by `log probability / length ** length_penalty`.
            batch_size: How many rows to decode at once.
            return_scores: Whether to return also each result's log probability.

        Returns:
            `(batch, time)` ids, 0-padded, without the start and end tokens.
        """
        if not isinstance(beam_size, int | np.integer) or not 1 <= beam_size <= MAX_BEAM_SIZE:
            raise UserError(f"beam_size must be from 1 to {MAX_BEAM_SIZE}, got {shown(beam_size)}.")
        source = as_arrays(source, self.input[0])
        if max_length is None:
            max_length = ops.convert_to_numpy(length_limits(np.count_nonzero(source, axis=1)))
        limits = np.broadcast_to(max_length, len(source))
        if limits.dtype.kind not in "iu" or (limits < 0).any():
            raise UserError(
                f"max_length must be a whole number, 0 or more, got {shown(max_length)}."
            )
        width = int(limits.max(initial=1))
        if compiles_each_shape():
            width = 1 << (width - 1).bit_length()

        def function(source: Tensor, limits: Tensor, width_carrier: Tensor) -> tuple[Tensor, ...]:
            width = ops.shape(width_carrier)[0]
            return tuple(self.decode_tensors(source, limits, width, int(beam_size), length_penalty))

        # The width goes in as an array's shape, which JAX needs to be static.
        key, width_carrier = ("generate", beam_size, length_penalty), np.zeros(width, "int32")
        parts = in_batches([source, limits.astype("int32")], batch_size)
        ids, scores = concatenated(
            [infer(self, key, function, *part, width_carrier) for part in parts]
        )
        ids = ids[:, : np.count_nonzero(ids, axis=1).max(initial=0)]
        return (ids, scores) if return_scores else ids

    def attention_weights(self, source: Any, target_in: Any) -> np.ndarray:
        """`(batch, target, source)`: where each step looks as it predicts the next token."""
        decoder: keras.Layer = self.get_layer("decoder")
        if not decoder.scoring:
            raise UserError("This model has no attention. Build 'attention_seq2seq'.")

        def function(source: Tensor, target_in: Tensor) -> Tensor:
            return decoder.forced([target_in, *self.encode(source)])[1]

        return infer(self, "attention", function, *as_arrays((source, target_in), self.input))


def _cross_entropy(logits: Tensor, ids: Tensor, smoothing: float) -> Tensor:
    count = logits.shape[2]
    wanted = ops.one_hot(ids, count, dtype=logits.dtype)
    if smoothing:
        wanted = wanted * (1 - smoothing) + smoothing / count
    return ops.categorical_crossentropy(wanted, logits, from_logits=True)
