"""The decoder of the seq2seq models, for whole targets and step by step."""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, argument_names, serializable
from rnnzoo.layers.decoding.attention import Attention, weights_of
from rnnzoo.layers.decoding.copying import Copier, longer_runs, longest, runs_of
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.layers.inputs import TokenEmbedding
from rnnzoo.layers.recurrence import Recurrence, run_layer
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.packing import Packing, masked, packing_for, time_major, unpacked_lazily


class Memory(NamedTuple):
    """The encoded source, packed, as attention reads it. It is empty without attention."""

    states: Tensor = None  # (batch, source, width)
    keys: Tensor = None  # (batch, source, units)
    mask: Tensor = None  # (batch, source)
    copies: Tensor = None  # (batch, source): the target id of each token, if the decoder copies


@serializable
class Decoder(Layer):
    """Map `[target_in, memory, source mask, encoder's last states]` to logits.

    With attention, the top state h and its context c give `tanh([h, c]·W + b)`, from which the
    logits are projected. With `input_feeding`, that vector also joins the next step's input.

    With `copy_ids`, the source's ids are a fifth input, and the logits of copying each of
    its real tokens follow the vocabulary's. The key of the token that would be copied next joins
    each step's input.
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_dim: int,
        units: int,
        num_layers: int,
        cell_options: dict[str, Any],
        scoring: str | None = None,
        input_feeding: bool = False,
        dropout: float = 0.0,
        variational_dropout: bool = False,
        monotonic: bool = False,
        copy_ids: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocab_size, self.embedding_dim = vocab_size, embedding_dim
        self.units, self.num_layers, self.cell_options = units, num_layers, dict(cell_options)
        self.scoring, self.input_feeding = scoring, input_feeding
        self.dropout, self.variational_dropout = dropout, variational_dropout
        self.monotonic, self.copies = monotonic, copy_ids is not None
        policy = {"dtype": self.dtype_policy}
        self.embedding = TokenEmbedding(vocab_size, embedding_dim, 0.5, **policy)
        self.cells = [Recurrence(units=units, **cell_options, **policy) for _ in range(num_layers)]
        self.drop = SequenceDropout(dropout, variational_dropout, **policy)
        if scoring:
            self.attention = Attention(scoring, units, monotonic, **policy)
            self.combine = keras.layers.Dense(units, activation="tanh", **policy)
        if self.copies:
            self.copier = Copier(np.asarray(copy_ids, "int32"), vocab_size, **policy)
        self.projection = keras.layers.Dense(vocab_size, dtype="float32")
        self.propagate_trainable()

    settings = argument_names(__init__)

    @property
    def copy_ids(self) -> list[int] | None:
        return self.copier.table.tolist() if self.copies else None

    def build(self, shapes: Any) -> None:
        _, memory, _, (_, slots, width), *_ = shapes
        for depth, cell in enumerate(self.cells):
            first = self.embedding_dim + self.units * (self.input_feeding + self.copies)
            cell.build((None, None, self.units if depth else first))
        self.bridged = width != self.units
        if self.bridged:
            spread = keras.initializers.RandomUniform(-((3 / width) ** 0.5), (3 / width) ** 0.5)
            self.bridge = self.add_weight((slots, width, self.units), spread, name="bridge")
        if self.scoring:
            self.attention.build(memory)
            self.combine.build((None, self.units + memory[-1]))
        if self.copies:
            self.copier.build((None, self.units))
        self.projection.build((None, self.units))

    def prepare(
        self, memory: Tensor, mask: Tensor, last: Tensor, ids: Tensor | None = None
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The fields of `Memory` that this decoder uses, and its initial states.

        Those are the cells', and then any fed-back vector, attention weights and copied runs.
        """
        if self.bridged:
            last = ops.einsum("bsw,swu->bsu", last, ops.cast(self.bridge, last.dtype))
        states = list(ops.unstack(last, last.shape[1], axis=1))
        if not self.scoring:
            return [], states
        packing = Packing(mask, keep_width=True)  # The logits of copying have one column a step.
        memory = packing.pack(memory)
        source = [memory, ops.cast(self.attention.keys(memory), memory.dtype), packing.mask]
        if self.input_feeding:
            states.append(ops.zeros_like(states[0]))
        if self.monotonic:
            is_first = ops.equal(ops.cumsum(ops.ones_like(packing.mask, "int32"), axis=1), 1)
            states.append(ops.cast(is_first, memory.dtype))
        if self.copies:
            source.append(self.copier.target_ids(ids))
            states.append(ops.zeros_like(source[-1]))
        return source, states

    def call(self, inputs: Tensors, training: bool = False) -> Tensor:
        return self.teacher_forced(inputs, training)[0]

    def teacher_forced(self, inputs: Tensors, training: bool = False) -> tuple[Tensor, Tensor]:
        """The logits for a known target, which are 0 under its padding, and attention scores.

        The scores are for the packed source.
        """
        target, *encoded = inputs
        parts, states = self.prepare(*encoded)
        source, real, follows = Memory(*parts), ops.not_equal(target, 0), None
        if self.copies:
            rows, states = Packing(real), states[:-1]
            follows = rows.unpack(longest(runs_of(rows.pack(target), source.copies)))
        x = self.drop(self._input(target, follows, source), training=training)
        packing = packing_for(real, x.dtype, training)
        if self.input_feeding or self.monotonic:
            x, scores = self._stepwise(x, real, source, states, training)
        else:
            x = packing.pack(x)
            for depth, cell in enumerate(self.cells):
                with packing.activated():
                    x = self.drop(x, training=training) if depth else x
                first = ops.stack(self._states_of(depth, states), axis=1)
                x, _ = run_layer([cell], x, packing, first, training=training)
            x, scores, _ = self._attend(packing.unpack(x), source)
        x = self.drop(x, training=training)
        logits = self.projection(packing.pack(x))
        if self.copies:
            copied = packing.pack(self._copied(x, scores, follows, source))
            logits = ops.concatenate([logits, copied], axis=2)
        return unpacked_lazily(logits, packing), scores

    def step(self, tokens: Tensor, states: Tensors, *parts: Tensor) -> tuple[Tensor, Tensors]:
        """Each id's logit after `(batch, beam)` tokens, and the new `(batch, beam, ...)` states."""
        source = Memory(*parts)
        if not self.copies:
            x, _, states = self._advance(self.embedding(tokens), states, source)
            return self._step_logits(x), states
        follows = longest(runs := longer_runs(states[-1], tokens, source.copies))
        x, scores, states = self._advance(self._input(tokens, follows, source), states[:-1], source)
        copied = self._copied(x, scores, follows, source)
        return self.copier.by_id(self._step_logits(x), copied, source.copies), [*states, runs]

    def _step_logits(self, x: Tensor) -> Tensor:
        """On flat rows, TensorFlow adds the bias inside the product."""
        batch, beam, _ = ops.shape(x)
        logits = self.projection(ops.reshape(x, (batch * beam, self.units)))
        return ops.reshape(logits, (batch, beam, self.vocab_size))

    def _input(self, tokens: Tensor, follows: Tensor | None, source: Memory) -> Tensor:
        if follows is None:
            return self.embedding(tokens)
        follows = masked(follows, source.mask[:, None])
        shares = follows / ops.maximum(ops.sum(follows, axis=2, keepdims=True), 1)
        next_key = ops.matmul(ops.cast(shares, source.keys.dtype), source.keys)
        vectors = self.embedding(self.copier.readable(tokens, source.copies))
        return ops.concatenate([vectors, next_key], axis=2)

    def _copied(self, x: Tensor, scores: Tensor, follows: Tensor, source: Memory) -> Tensor:
        return self.copier.logits(x, ops.log_softmax(scores), follows, source.mask)

    def _states_of(self, depth: int, states: Tensors) -> Tensors:
        count = self.cells[0].num_states
        return states[depth * count : (depth + 1) * count]

    def _attend(self, x: Tensor, source: Memory, before: Tensor | None = None) -> Tensors:
        """The output, the scores and the weights."""
        if not self.scoring:
            return x, x[..., :0], None
        scores = self.attention.scores(x, source.keys, source.mask, before)
        weights = ops.cast(weights_of(scores, source.mask), x.dtype)
        context = ops.matmul(weights, source.states)
        return self.combine(ops.concatenate([x, context], axis=2)), scores, weights

    def _advance(
        self,
        x: Tensor,
        states: Tensors,
        source: Memory,
        input_masks: Tensors = (),
        state_masks: Tensors = (),
    ) -> tuple[Tensor, Tensor, Tensors]:
        """One step. Each layer has a dropout mask for its input, and one for its state.

        Of the first layer's input, only the vector that is fed back is dropped here.
        """
        batch, beam, _ = ops.shape(x)

        def rows(tensor: Tensor) -> Tensor:
            return ops.reshape(tensor, (batch * beam, tensor.shape[-1]))

        def dropped(tensor: Tensor, depth: int) -> Tensor:
            return tensor * input_masks[depth][:, None] if input_masks else tensor

        if self.input_feeding:
            x = ops.concatenate([x, dropped(states[-1 - self.monotonic], 0)], axis=2)
        new: list[Tensor] = []
        for depth, cell in enumerate(self.cells):
            before = [rows(state) for state in self._states_of(depth, states)]
            x = dropped(x, depth) if depth else x
            after = cell.step(rows(x), before, *state_masks[depth : depth + 1])
            after = [ops.reshape(state, (batch, beam, self.units)) for state in after]
            x, new = after[0], new + after
        x, scores, weights = self._attend(x, source, states[-1] if self.monotonic else None)
        return x, scores, new + [x] * self.input_feeding + [weights] * self.monotonic

    def _stepwise(
        self, x: Tensor, real: Tensor, source: Memory, states: Tensors, training: bool
    ) -> Tensors:
        packing = Packing(real)
        x = packing.pack(x)
        ones = ops.ones((*ops.shape(x)[:2], self.units), x.dtype)
        input_masks = [self.drop(ones, training=training) for _ in self.cells]
        state_masks = [cell.dropout_mask(ops.shape(x)[0], training) for cell in self.cells]

        def step(before: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
            x, is_real, *masks = slices
            output, scores, after = self._advance(x[:, None], before, source, masks, state_masks)
            pairs = zip(after, before, strict=True)
            after = [ops.where(is_real[:, None, None], new, old) for new, old in pairs]
            return after, [output[:, 0], scores[:, 0]]

        states = [state[:, None] for state in states]
        _, outputs = scan(step, states, list(map(time_major, [x, packing.mask, *input_masks])))
        return [packing.unpack(time_major(each)) for each in outputs]

    def compute_output_spec(self, inputs: Tensors, **kwargs: Any) -> Tensor:
        width = None if self.copies else self.vocab_size
        return keras.KerasTensor((*inputs[0].shape, width), "float32")
