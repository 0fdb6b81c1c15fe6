"""Stacked recurrent layers, in one direction or two."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import keras
import numpy as np
from keras import ops

from rnnzoo.errors import UserError
from rnnzoo.hparams.shared import Stacking
from rnnzoo.layers.base import Layer, Shape, argument_names, one_of, serializable
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.layers.recurrence import CELL_OPTIONS, Recurrence, run_layer
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import full_mask, packing_for

_FIXED_IN_BILSTM = ("cell", "bidirectional", "activation", "transition_layers", "reset_after")


@serializable
class RecurrentStack(Layer):
    """Map `(batch, time, width)` to each position's top states, with zeros under padding.

    Args:
        cell: "rnn", "lstm", "gru", "mingru" or "slstm".
        units: The state's width in each direction.
        num_layers: The depth.
        bidirectional: Whether to read both ways. The forward states come first in the output.
        stacking: With "interleaved", a layer reads both directions of the layer below. With
            "separate", it reads only its own direction, and the two are joined once, at the top.
        dropout: The rate between layers.
        variational_dropout: Whether the same units are dropped at every step.
        activation: The vanilla cell's activation.
        transition_layers: The depth of the vanilla cell's step.
        reset_after: Whether a GRU applies its reset gate after the product, as cuDNN does.
        learn_initial_state: Whether the initial states are weights, not zeros.
        return_state: Whether to return also the last states, `(batch, states, directions * units)`,
            in the order h (then any others, such as c) of each layer from the bottom.
        recurrent_dropout: The dropout rate of the state that the gates read, with one mask a row.
        layer_norm: Whether to normalise the input and recurrent products, and an LSTM's c.
    """

    def __init__(
        self,
        cell: str,
        units: int,
        num_layers: int = 1,
        bidirectional: bool = False,
        stacking: str = "interleaved",
        dropout: float = 0.0,
        variational_dropout: bool = False,
        activation: str = "tanh",
        transition_layers: int = 1,
        reset_after: bool = False,
        learn_initial_state: bool = False,
        return_state: bool = False,
        recurrent_dropout: float = 0.0,
        layer_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(units, num_layers, transition_layers) < 1:
            raise UserError("units, num_layers and transition_layers must be at least 1.")
        self.cell, self.units, self.num_layers = cell, units, num_layers
        self.bidirectional, self.return_state = bidirectional, return_state
        self.stacking = one_of("stacking", stacking, get_args(Stacking))
        self.dropout, self.variational_dropout = dropout, variational_dropout
        self.activation, self.transition_layers = activation, transition_layers
        self.reset_after, self.learn_initial_state = reset_after, learn_initial_state
        self.recurrent_dropout, self.layer_norm = recurrent_dropout, layer_norm
        options = {name: getattr(self, name) for name in CELL_OPTIONS}

        def tower(depth: int) -> list[Recurrence]:
            shared = cell, units, learn_initial_state, self.dtype_policy
            return [Recurrence(*shared, **options) for _ in range(depth)]

        self.forward_layers = tower(num_layers)
        self.backward_layers = tower(num_layers if bidirectional else 0)
        self.between = SequenceDropout(dropout, variational_dropout, dtype=self.dtype_policy)
        self.propagate_trainable()

    settings = argument_names(__init__)

    @property
    def output_width(self) -> int:
        return self.units * (2 if self.bidirectional else 1)

    def build(self, input_shape: Shape) -> None:
        inner = self.output_width if self.stacking == "interleaved" else self.units
        for tower in (self.forward_layers, self.backward_layers):
            for depth, layer in enumerate(tower):
                layer.build((None, None, inner if depth else input_shape[-1]))

    def call(self, x: Tensor, mask: Tensor | None = None, training: bool = False) -> Any:
        mask = full_mask(x) if mask is None else mask
        outputs, last = self.run(x, mask, keep_last=self.return_state, training=training)
        return (outputs, last) if self.return_state else outputs

    def run(
        self,
        x: Tensor,
        mask: Tensor,
        first: Tensor | None = None,
        keep_last: bool = False,
        training: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """The outputs and, with `keep_last`, the last states. `first` has the initial states."""
        packing, last_states = packing_for(mask, self.compute_dtype, training), []
        x = packing.pack(ops.cast(x, self.compute_dtype))
        firsts = [None] * self.num_layers if first is None else ops.split(first, self.num_layers, 1)
        for depth, forward in enumerate(self.forward_layers):
            with packing.activated():
                x = self.between(x, training=training) if depth else x
            directions = [forward, *self.backward_layers[depth : depth + 1]]
            split = depth > 0 and self.stacking == "separate"
            x, last = run_layer(directions, x, packing, firsts[depth], split, keep_last, training)
            last_states.append(last)
        return packing.unpack(x), ops.concatenate(last_states, axis=1) if keep_last else None

    def set_addons_weights(self, weights: Mapping[str, Any] | Sequence[Any]) -> None:
        """Load the weights of `tfa.rnn.LayerNormLSTMCell`s.

        Args:
            weights: What the old layers' `get_weights()` returned, from the bottom up and with the
                forward direction first, or `numpy.load` of a file that `numpy.savez` wrote of them.
        """
        if self.cell != "lstm" or not self.layer_norm or not self.built:
            raise UserError("This needs a stack of LSTMs with layer_norm=True that is built.")
        arrays = list(weights.values() if isinstance(weights, Mapping) else weights)
        towers = [self.forward_layers, self.backward_layers][: 1 + self.bidirectional]
        layers = [layer for both in zip(*towers, strict=True) for layer in both]
        norms = [(size * self.units,) for size in layers[0].cell.norm_sizes for _ in range(2)]
        wanted = [[*(tuple(x.shape) for x in layer.rnn.weights), *norms] for layer in layers]
        if (found := list(map(np.shape, arrays))) != sum(wanted, []):
            raise UserError(
                f"Expected weights of shapes {sum(wanted, [])}, got {found}. Match units, "
                "num_layers, bidirectional and stacking to the old layers."
            )
        for layer, shapes in zip(layers, wanted, strict=True):
            part, arrays = arrays[: len(shapes)], arrays[len(shapes) :]
            layer.rnn.set_weights(part[:3])
            layer.norm_gains.assign(np.concatenate(part[3::2]))
            layer.norm_offsets.assign(np.concatenate(part[4::2]))

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> Any:
        return [previous_mask, None] if self.return_state else previous_mask

    def compute_output_spec(self, x: Tensor, *args: Any, **kwargs: Any) -> Any:
        outputs = keras.KerasTensor((*x.shape[:2], self.output_width), self.compute_dtype)
        if not self.return_state:
            return outputs
        shape = (x.shape[0], self.num_layers * self.forward_layers[0].num_states, self.output_width)
        return outputs, keras.KerasTensor(shape, self.compute_dtype)


@serializable
class StackedBiLSTM(RecurrentStack):
    """A bidirectional stack of LSTMs. `RecurrentStack` describes the arguments.

    Example:
        >>> import numpy as np
        >>> tuple(StackedBiLSTM(8, 2, "separate")(np.zeros((3, 5, 4))).shape)
        (3, 5, 16)
    """

    settings = tuple(name for name in RecurrentStack.settings if name not in _FIXED_IN_BILSTM)

    def __init__(
        self, units: int, num_layers: int = 2, stacking: str = "separate", **kwargs: Any
    ) -> None:
        super().__init__("lstm", units, num_layers, True, stacking, **kwargs)
