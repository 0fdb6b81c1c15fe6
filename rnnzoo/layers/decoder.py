"""The decoder of the seq2seq models, for whole targets and step by step."""

from typing import Any, NamedTuple

import keras
from keras import ops

from rnnzoo.layers.attention import Attention
from rnnzoo.layers.base import Layer, sequence_dropout, serializable
from rnnzoo.layers.cells import Recurrence
from rnnzoo.layers.inputs import TokenEmbedding
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, scan
from rnnzoo.nn.packing import Packing, masked, time_major


class Memory(NamedTuple):
    """The encoded source, as attention reads it."""

    states: Tensor  # (batch, source, width)
    keys: Tensor  # (batch, source, units)
    mask: Tensor  # (batch, source)


@serializable
class Decoder(Layer):
    """Map `[target_in, memory, source mask, encoder's last states]` to logits.

    With attention, the top state h and its context c give `tanh([h, c]·W + b)`, from which the
    logits are projected. With `input_feeding`, that vector also joins the next step's input.
    """

    settings = (
        "vocab_size",
        "embedding_dim",
        "units",
        "num_layers",
        "cell_options",
        "scoring",
        "input_feeding",
        "dropout",
        "variational_dropout",
    )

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
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocab_size, self.embedding_dim = vocab_size, embedding_dim
        self.units, self.num_layers, self.cell_options = units, num_layers, dict(cell_options)
        self.scoring, self.input_feeding = scoring, input_feeding
        self.dropout, self.variational_dropout = dropout, variational_dropout
        policy = {"dtype": self.dtype_policy}
        self.embedding = TokenEmbedding(vocab_size, embedding_dim, 0.5, **policy)
        self.cells = [Recurrence(units=units, **cell_options, **policy) for _ in range(num_layers)]
        self.drop = sequence_dropout(dropout, variational_dropout, **policy)
        self.drop_packed = sequence_dropout(dropout, variational_dropout, True, **policy)
        if scoring:
            self.attention = Attention(scoring, units, **policy)
            self.combine = keras.layers.Dense(units, activation="tanh", **policy)
        self.projection = keras.layers.Dense(vocab_size, dtype="float32")

    def build(self, shapes: Any) -> None:
        _, memory, _, (_, slots, width) = shapes
        for depth, cell in enumerate(self.cells):
            first = self.embedding_dim + self.units * self.input_feeding
            cell.build((None, None, self.units if depth else first))
        self.bridged = width != self.units
        if self.bridged:
            spread = keras.initializers.RandomUniform(-((3 / width) ** 0.5), (3 / width) ** 0.5)
            self.bridge = self.add_weight((slots, width, self.units), spread, name="bridge")
        if self.scoring:
            self.attention.build(memory)
            self.combine.build((None, self.units + memory[-1]))
        self.projection.build((None, self.units))

    def begin(self, memory: Tensor, mask: Tensor, last: Tensor) -> tuple[Memory, Tensors]:
        """The source, and the first states: the cells', then any fed-back vector."""
        if self.bridged:
            last = ops.einsum("bsw,swu->bsu", last, ops.cast(self.bridge, last.dtype))
        states = list(ops.unstack(last, last.shape[1], axis=1))
        if self.input_feeding:
            states.append(ops.zeros_like(states[0]))
        keys = ops.cast(self.attention.keys(memory), memory.dtype) if self.scoring else None
        return Memory(memory, keys, mask), states

    def call(self, inputs: Tensors, training: bool = False) -> Tensor:
        return self.forced(inputs, training)[0]

    def forced(self, inputs: Tensors, training: bool = False) -> tuple[Tensor, Tensor]:
        """The logits and attention weights for a known target. Both are 0 under its padding."""
        target, *encoded = inputs
        source, states = self.begin(*encoded)
        packing = Packing(ops.not_equal(target, 0))
        x = self.embedding(packing.pack(target, time_major=True))
        x = self.drop_packed(x, training=training)
        if self.input_feeding:
            x, weights = self._stepwise(x, packing, source, states, training)
        else:
            for depth, cell in enumerate(self.cells):
                x = self.drop_packed(x, training=training) if depth else x
                x = cell.run(x, packing, self._states_of(depth, states))[0]
            x, weights = self._attend(time_major(x), source)
        x = packing.unpack(self.drop(x, training=training))
        logits = masked(self.projection(x), ops.not_equal(target, 0))
        return logits, packing.unpack(weights)

    def step(self, tokens: Tensor, states: Tensors, source: Memory) -> tuple[Tensor, Tensors]:
        """One step for `(batch, beam)` tokens and `(batch, beam, units)` states."""
        x, _, states = self._advance(self.embedding(tokens), states, source)
        return self.projection(x), states

    def _states_of(self, depth: int, states: Tensors) -> Tensors:
        count = self.cells[0].num_states
        return states[depth * count : (depth + 1) * count]

    def _attend(self, x: Tensor, source: Memory) -> tuple[Tensor, Tensor]:
        if not self.scoring:
            return x, x[..., :0]
        weights = self.attention.weigh(x, source.keys, source.mask)
        context = ops.matmul(weights, source.states)
        return self.combine(ops.concatenate([x, context], axis=2)), weights

    def _advance(
        self, x: Tensor, states: Tensors, source: Memory, kept: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensors]:
        """`kept` is the dropout mask for the vectors that pass between layers and steps."""
        batch, beam, _ = ops.shape(x)

        def rows(tensor: Tensor) -> Tensor:
            return ops.reshape(tensor, (batch * beam, tensor.shape[-1]))

        def dropped(tensor: Tensor) -> Tensor:
            return tensor if kept is None else tensor * kept

        if self.input_feeding:
            x = ops.concatenate([x, dropped(states[-1])], axis=2)
        new: list[Tensor] = []
        for depth, cell in enumerate(self.cells):
            before = [rows(state) for state in self._states_of(depth, states)]
            after = cell.step(rows(dropped(x) if depth else x), before)
            after = [ops.reshape(state, (batch, beam, self.units)) for state in after]
            x, new = after[0], new + after
        x, weights = self._attend(x, source)
        return x, weights, new + [x] * self.input_feeding

    def _stepwise(
        self, x: Tensor, packing: Packing, source: Memory, states: Tensors, training: bool
    ) -> Tensors:
        states = [state[:, None] for state in states]
        kept = self.drop(ops.ones_like(states[0]), training=training)

        def step(before: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
            output, weights, after = self._advance(now[0][:, None], before, source, kept)
            pairs = zip(after, before, strict=True)
            after = [ops.where(now[1][:, None, None], new, old) for new, old in pairs]
            return after, [output[:, 0], weights[:, 0]]

        _, outputs = scan(step, states, [x, time_major(packing.mask)])
        return [time_major(each) for each in outputs]

    def compute_output_spec(self, inputs: Tensors, **kwargs: Any) -> Tensor:
        return keras.KerasTensor((*inputs[0].shape, self.vocab_size), "float32")
