"""One recurrent layer in one direction."""

from typing import Any, get_args

import keras
from keras import ops

from rnnzoo.errors import UserError
from rnnzoo.hparams.shared import Cell
from rnnzoo.layers.activations import activation_layer
from rnnzoo.layers.base import Layer, Shape, one_of, serializable
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, scan
from rnnzoo.nn.packing import Packing, time_major


@serializable
class VanillaCell(Layer):
    """`h = φ(x·Wx + h₋₁·Wh + b)`, followed by `transition_layers - 1` more layers `φ(h·W + b)`."""

    settings = ("units", "activation", "transition_layers")

    def __init__(
        self, units: int, activation: str = "tanh", transition_layers: int = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units = self.state_size = self.output_size = units
        self.activation, self.transition_layers = activation, transition_layers
        policy = {"dtype": self.dtype_policy}
        self.activations = [
            activation_layer(activation, **policy) for _ in range(transition_layers)
        ]
        self.transitions = [
            keras.layers.Dense(units, **policy) for _ in range(transition_layers - 1)
        ]

    def build(self, input_shape: Shape) -> None:
        units = self.units
        # Without a bound on the activation, a state must start out shrinking or it overflows.
        gain = 1.0 if self.activation in ("tanh", "sigmoid") else 0.5
        self.kernel = self.add_weight(shape=(input_shape[-1], units), name="kernel")
        self.recurrent_kernel = self.add_weight(
            shape=(units, units),
            initializer=keras.initializers.Orthogonal(gain),
            name="recurrent_kernel",
        )
        self.bias = self.add_weight(shape=(units,), initializer="zeros", name="bias")
        for layer in (*self.activations, *self.transitions):
            layer.build((None, units))

    def call(self, x: Tensor, states: Tensors) -> tuple[Tensor, Tensors]:
        summed = ops.matmul(x, self.kernel) + ops.matmul(states[0], self.recurrent_kernel)
        h = self.activations[0](summed + self.bias)
        for dense, activation in zip(self.transitions, self.activations[1:], strict=True):
            h = activation(dense(h))
        return h, [h]


class Recurrence(Layer):
    """A cell, its first state, and its pass over packed rows.

    Keras's own layers hold the weights and are the portable path, so cuDNN stays reachable. They
    see only right padding and no empty row, which is all that cuDNN accepts.
    """

    def __init__(
        self,
        cell: str,
        units: int,
        activation: str = "tanh",
        transition_layers: int = 1,
        reset_after: bool = False,
        learn_initial_state: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell, self.units = one_of("cell", cell, get_args(Cell)), units
        if cell != "rnn" and (activation != "tanh" or transition_layers != 1):
            raise UserError("activation and transition_layers apply only to cell='rnn'.")
        if cell != "gru" and reset_after:
            raise UserError("reset_after applies only to cell='gru'.")
        self.reset_after, self.learn_initial_state = reset_after, learn_initial_state
        self.num_states = 2 if cell == "lstm" else 1
        common = {"return_sequences": True, "return_state": True, "dtype": self.dtype_policy}
        if cell == "lstm":
            self.rnn = keras.layers.LSTM(units, **common)
        elif cell == "gru":
            self.rnn = keras.layers.GRU(units, reset_after=reset_after, **common)
        else:
            vanilla = VanillaCell(units, activation, transition_layers, dtype=self.dtype_policy)
            self.rnn = keras.layers.RNN(vanilla, **common)
        self.rnn.supports_masking = True  # Keras 3.16.0 uses the mask, but warns that it does not.

    def build(self, input_shape: Shape) -> None:
        self.rnn.build((None, None, input_shape[-1]))
        if self.learn_initial_state:
            shape = (self.num_states, self.units)
            self.initial_state = self.add_weight(shape, "zeros", name="initial_state")

    def first_states(self, batch: Tensor) -> Tensors:
        """`h`, and `c` for an LSTM, each `(batch, units)`."""
        zeros = ops.zeros((batch, self.units), self.compute_dtype)
        if not self.learn_initial_state:
            return [zeros] * self.num_states
        return [zeros + self.initial_state[number] for number in range(self.num_states)]

    def step(self, x: Tensor, states: Tensors) -> Tensors:
        """The states after one `(batch, width)` input. The first of them is the output."""
        return self.rnn.cell(x, list(states))[1]

    def run(
        self, x: Tensor, packing: Packing, first: Tensors | None = None, keep_last: bool = False
    ) -> tuple[Tensor, Tensors]:
        """Map packed `(time, batch, width)` steps to outputs, and to the last states if asked.

        The outputs mean nothing under padding.
        """
        first = first or self.first_states(ops.shape(x)[1])
        last: Tensors
        if self.cell != "rnn" and not self.reset_after and backend.fast_path(x.dtype):
            from rnnzoo.nn import tf_recurrent

            cell = self.rnn.cell
            weights = [*map(ops.convert_to_tensor, (cell.kernel, cell.recurrent_kernel, cell.bias))]
            if self.cell == "lstm":
                states = tf_recurrent.lstm(x, weights, first, with_c=keep_last)
            else:
                states = tf_recurrent.gru(x, *weights, *first)
            shape = (*ops.shape(x)[:2], self.units)
            states = [ops.reshape(state, shape) for state in states]
            outputs = states[0]
            last = [packing.last(state, time_major=True) for state in states if keep_last]
        elif backend.is_exporting():
            # Where Keras sees a GPU, its layers would hold cuDNN's kernel.
            def advance(before: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
                pairs = zip(self.step(now[0], before), before, strict=True)
                after = [ops.where(now[1][:, None], new, old) for new, old in pairs]
                return after, after[:1]

            last, (outputs,) = scan(advance, first, [x, time_major(packing.mask)])
        else:
            # A vanilla state could overflow in a long padding, which would spoil the gradient.
            mask = None
            if keep_last or self.cell == "rnn":
                mask = ops.logical_or(packing.mask, ops.arange(ops.shape(x)[0]) < 1)
            found = self.rnn(time_major(x), initial_state=list(first), mask=mask)
            outputs, last = time_major(found[0]), found[1:]
        if not keep_last:
            return outputs, []
        empty = ops.equal(packing.lengths, 0)[:, None]
        return outputs, [ops.where(empty, old, new) for old, new in zip(first, last, strict=True)]
