"""The model that trains an encoder-decoder and generates from it."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo import search
from rnnzoo.errors import UserError, shown
from rnnzoo.layers.base import serializable
from rnnzoo.layers.decoding.attention import weights_of
from rnnzoo.layers.decoding.copying import NEVER
from rnnzoo.models import generating
from rnnzoo.models.arrays import as_arrays
from rnnzoo.models.base import StepModel
from rnnzoo.nn.arrays import argmax_last_axis, take_along_last_axis
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.packing import Packing, masked
from rnnzoo.target_lengths import length_limits

MAX_BEAM_SIZE = 10_000


@serializable
class Seq2Seq(StepModel):
    """An encoder-decoder, trained on `x=(source, target_in)` and `y=target_out`.

    Target ids are 0 for padding, 1 for unknown, 2 for the start and 3 for the end. A step counts
    if both its input and its label are not padding. The loss is a target's summed cross-entropy.
    A model that copies sums a token's probabilities of being generated and copied.
    """

    saved_options = ("label_smoothing",)
    label_smoothing = 0.0

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        return self.summed_losses(x, y, y_pred, self.label_smoothing)

    def summed_losses(self, x: Any, y: Tensor, y_pred: Tensor, smoothing: float) -> Tensor:
        """Without `smoothing`, each target's negative log probability."""
        packing, logits, y = generating.packed_steps(_input(x, 1), y, y_pred)
        decoder, counts = self.get_layer("decoder"), ops.not_equal(y, 0)
        count, ids = decoder.vocab_size, ops.cast(y, "int32")
        generated = logits[..., :count] if decoder.copies else logits
        gold = take_along_last_axis(generated, clipped(y, count))[..., None]
        if decoder.copies:
            matches = ops.equal(ids[..., None], packing.for_steps(self._copies(x)))
            copied = masked(logits[..., count:], matches, NEVER)
            both = ops.concatenate([masked(gold, ids < count, NEVER), copied], axis=2)
            gold = ops.logsumexp(both, axis=2)[..., None]
            y = masked(y, ops.logical_not(ops.any(matches, axis=2)))
        wanted = gold[..., 0] * (1 - smoothing) + ops.mean(generated, axis=2) * smoothing
        losses = packing.row_sums(masked(ops.logsumexp(logits, axis=2) - wanted, counts))
        return require_range(y, count, losses, "Target ids")

    def correct_steps(self, x: Any, y: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        packing, logits, y = generating.packed_steps(_input(x, 1), y, y_pred)
        decoder, best = self.get_layer("decoder"), packing.unpack(argmax_last_axis(logits))
        if decoder.copies:
            place = best - decoder.vocab_size
            copied = ops.take_along_axis(self._copies(x), ops.maximum(place, 0), axis=1)
            best = ops.where(place < 0, best, copied)
        y = ops.cast(packing.unpack(y), "int32")
        return ops.equal(best, y), ops.not_equal(y, 0)

    def _copies(self, x: Any) -> Tensor:
        return self.get_layer("decoder").copier.target_ids(_input(x, 0))

    def encode(self, source: Tensor) -> list[Tensor]:
        """What the decoder takes beside the target."""
        mask = self.get_layer("mask")(source)
        memory, last = self.get_layer("encoder")(self.get_layer("embedding")(source), mask=mask)
        return [memory, mask, last, *[source] * self.get_layer("decoder").copies]

    def beam_tensors(
        self, source: Tensor, limits: Tensor, width: Tensor, beam_size: int, length_penalty: float
    ) -> "search.Sequences":
        """`nbest` on tensors, for use inside a graph. See `rnnzoo.search.nbest`."""
        decoder = self.get_layer("decoder")
        context, states = decoder.prepare(*self.encode(source))
        return search.nbest(decoder.step, states, limits, width, beam_size, length_penalty, context)

    def generate(
        self,
        source: Any,
        beam_size: int = 1,
        max_length: Any = None,
        length_penalty: float = 1.0,
        batch_size: int = 64,
        return_scores: bool = False,
        temperature: float | None = None,
        seed: int | None = None,
    ) -> Any:
        """Decode each row of `source`: greedily, with a beam, or by sampling.

        Args:
            source: `(batch, time)` ids.
            beam_size: How many sequences to keep. 1 is greedy search.
            max_length: The most tokens, for all rows or for each. By default it is twice a
                source's own length, and ten more.
            length_penalty: Sequences are ranked by `log probability / length ** length_penalty`.
            batch_size: How many rows to decode at once.
            return_scores: Whether to return also each result's log probability.
            temperature: If it is given, each token is drawn from `softmax(logits / temperature)`.
            seed: The same one gives a source the same sample. Repeats of a source get others.

        Returns:
            `(batch, time)` ids, 0-padded, without the start and end tokens.
        """
        if temperature is None and seed is None:
            found = self.nbest(source, 1, beam_size, max_length, length_penalty, batch_size)
            ids, scores = (each[:, 0] for each in found)
        elif temperature is None or not 0 <= temperature < np.inf or beam_size != 1:
            raise UserError("Sampling takes a temperature of 0 or more, and no beam_size.")
        else:
            source, limits = self._with_limits(source, max_length)
            draws = generating.draws_for(source, limits, seed)
            ids, scores = self.sampled(source, limits, draws, temperature, batch_size)
        return (ids, scores) if return_scores else ids

    def nbest(
        self,
        source: Any,
        n: int = 5,
        beam_size: int | None = None,
        max_length: Any = None,
        length_penalty: float = 1.0,
        batch_size: int = 64,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first `n` of the beam, `(batch, n, time)`, and their log probabilities, `(batch, n)`.

        The beam is `n` wide unless `beam_size` is more. `generate` describes the other arguments.
        If a row has too few sequences, the rest are empty and score -inf.
        """
        for name, value in (("n", n), ("beam_size", 1 if beam_size is None else beam_size)):
            if not isinstance(value, int | np.integer) or not 1 <= value <= MAX_BEAM_SIZE:
                raise UserError(f"{name} must be from 1 to {MAX_BEAM_SIZE}, got {shown(value)}.")
        source, limits = self._with_limits(source, max_length)
        size = int(max(n, beam_size or n))

        def function(source: Tensor, limits: Tensor, width_array: Tensor) -> tuple[Tensor, ...]:
            width = ops.shape(width_array)[0]
            return tuple(self.beam_tensors(source, limits, width, size, length_penalty))

        # The width goes in as an array's shape, which JAX needs to be static.
        key, width_array = (
            ("nbest", size, length_penalty),
            np.zeros(generating.width_for(limits), "int32"),
        )
        ids, scores = generating.run_search(
            self, key, function, [source, limits], width_array, batch_size
        )
        return generating.without_end_padding(ids[:, :n]), scores[:, :n]

    def sampled(
        self, source: Any, limits: Any, draws: Any, temperature: float, batch_size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sample by given random numbers. See `rnnzoo.search.sample`."""

        def function(source: Tensor, limits: Tensor, draws: Tensor, scale: Tensor) -> Any:
            decoder = self.get_layer("decoder")
            context, states = decoder.prepare(*self.encode(source))
            return tuple(search.sample(decoder.step, states, limits, draws[..., 0], scale, context))

        # With a last axis of one, the draws' width is as free as any other time axis.
        arrays, scale = [source, limits, draws[..., None]], np.array(temperature, "float32")
        ids, scores = generating.run_search(self, "sample", function, arrays, scale, batch_size)
        return generating.without_end_padding(ids), scores

    def _with_limits(self, source: Any, max_length: Any) -> tuple[np.ndarray, np.ndarray]:
        source = as_arrays(source, self.input[0])
        if max_length is None:
            max_length = length_limits(np, np.count_nonzero(source, axis=1)).astype(int)
        return source, generating.row_limits(max_length, len(source))

    def attention_weights(self, source: Any, target_in: Any) -> np.ndarray:
        """`(batch, target, source)`: each step's attention as it predicts the next token."""
        decoder: keras.Layer = self.get_layer("decoder")
        if not decoder.scoring:
            raise UserError("This model has no attention. Build 'attention_seq2seq'.")

        def function(source: Tensor, target_in: Tensor) -> Tensor:
            packing = Packing(ops.not_equal(source, 0), keep_width=True)
            _, scores = decoder.teacher_forced([target_in, *self.encode(source)])
            weights = weights_of(scores, packing.mask)
            weights = ops.transpose(packing.unpack(ops.transpose(weights, (0, 2, 1))), (0, 2, 1))
            return masked(weights, ops.not_equal(target_in, 0))

        return infer(self, "attention", function, *as_arrays((source, target_in), self.input))


def _input(x: Any, index: int) -> Tensor:
    """The source (0) or the decoder's input (1), from a pair or a dict."""
    return ops.convert_to_tensor(
        x[("source", "target_in")[index] if isinstance(x, dict) else index]
    )
