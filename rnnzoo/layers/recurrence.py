"""One recurrent layer: its directions, and their passes over packed steps."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.errors import UserError
from rnnzoo.layers.base import Layer, Shape
from rnnzoo.layers.cells import cell_named
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.packing import Packing, time_major

CELL_OPTIONS = ("activation", "transition_layers", "reset_after", "recurrent_dropout", "layer_norm")


class Recurrence(Layer):
    """A cell and its initial state, for one direction.

    Keras's own layers hold the weights and are the portable path, so cuDNN stays reachable. They
    see only right padding and no empty row, which is all that cuDNN accepts.
    """

    def __init__(
        self,
        cell: str,
        units: int,
        learn_initial_state: bool = False,
        dtype: Any = None,
        recurrent_dropout: float = 0.0,
        layer_norm: bool = False,
        **cell_options: Any,
    ) -> None:
        super().__init__(dtype=dtype)
        self.cell, self.units = cell_named(cell, **cell_options), units
        self.learn_initial_state = learn_initial_state
        self.num_states = len(self.cell.initial_values)
        if recurrent_dropout and not self.cell.is_recurrent:
            raise UserError(
                f"recurrent_dropout has no effect on {cell}, whose gates read no state."
            )
        self.layer_norm, self.drop_units = layer_norm, None
        if recurrent_dropout:
            self.drop_units = keras.layers.Dropout(recurrent_dropout, dtype=self.dtype_policy)
        self.rnn = self.cell.keras_layer(
            units, return_sequences=True, return_state=True, dtype=self.dtype_policy
        )
        self.rnn.supports_masking = True  # Keras 3.16.0 uses the mask, but warns that it does not.

    def build(self, input_shape: Shape) -> None:
        self.rnn.build((None, None, input_shape[-1]))
        if self.learn_initial_state:
            shape = (self.num_states, self.units)
            self.initial_state = self.add_weight(shape, "zeros", name="initial_state")
        if self.layer_norm:
            width = sum(self.cell.norm_sizes) * self.units
            self.norm_gains = self.add_weight((width,), "ones", name="norm_gains")
            self.norm_offsets = self.add_weight((width,), "zeros", name="norm_offsets")

    def initial_states(self, batch: Tensor) -> Tensor:
        """`(batch, states, units)`: h, and then any others, such as an LSTM's c."""
        zeros = ops.zeros((batch, self.num_states, self.units), self.compute_dtype)
        if self.learn_initial_state:
            return zeros + ops.cast(self.initial_state, zeros.dtype)
        return zeros + ops.cast(np.array(self.cell.initial_values, "float32")[:, None], zeros.dtype)

    def dropout_mask(self, batch: Tensor, training: bool) -> Tensor | None:
        """Recurrent dropout's `(batch, units)` mask, which is the same at each of a row's steps."""
        if self.drop_units is None or not training:
            return None
        return self.drop_units(ops.ones((batch, self.units), self.compute_dtype), training=True)

    def pass_weights(self) -> list[Tensor]:
        norms = (self.norm_gains, self.norm_offsets) if self.layer_norm else ()
        return self.cell.pass_weights(self.rnn.cell, *norms)

    def step(self, x: Tensor, states: Tensors, dropout_mask: Tensor | None = None) -> Tensors:
        """The states after one `(batch, width)` input. The first of them is the output."""
        if dropout_mask is None and not self.layer_norm:
            return self.rnn.cell(x, list(states))[1]
        return self.cell.advance(self.pass_weights(), x, states, dropout_mask)

    def portable_pass(
        self, x: Tensor, packing: Packing, first: Tensor, dropout_mask: Tensor, keep_last: bool
    ) -> tuple[Tensor, Tensor]:
        """The outputs, which are undefined under padding, and with `keep_last` the last states."""
        states = list(ops.unstack(first, self.num_states, axis=1))
        # In an export, Keras's layers would hold cuDNN's kernel where they see a GPU.
        if backend.is_exporting() or dropout_mask is not None or self.layer_norm:

            def advance(before: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
                pairs = zip(self.step(slices[0], before, dropout_mask), before, strict=True)
                after = [ops.where(slices[1][:, None], new, old) for new, old in pairs]
                return after, after[:1]

            last, (outputs,) = scan(advance, states, [time_major(x), time_major(packing.mask)])
            outputs = time_major(outputs)
        else:
            # A state that overflows in a long padding would spoil the gradient.
            mask = None
            if keep_last or not self.cell.stays_finite:
                mask = ops.logical_or(packing.mask, ops.arange(ops.shape(x)[1]) < 1)
            outputs, *last = self.rnn(x, initial_state=states, mask=mask)
        is_empty = ops.reshape(ops.equal(packing.lengths, 0), (-1, 1, 1))
        return outputs, ops.where(is_empty, first, ops.stack(last, axis=1))


def run_layer(
    directions: Sequence[Recurrence],
    x: Tensor,
    packing: Packing,
    first: Tensor | None = None,
    split_input: bool = False,
    keep_last: bool = False,
    training: bool = False,
) -> tuple[Tensor, Tensor]:
    """Run a layer's forward direction, and its backward one if it has two, on packed steps.

    Args:
        first: `(batch, states, directions * units)`, in place of the default initial states.
        split_input: Whether each direction reads only its half of `x`.

    Returns:
        The directions' outputs side by side, and their last states, which are shaped like `first`
        and valid only with `keep_last`.
    """
    count, (batch,) = len(directions), ops.shape(packing.lengths)
    if first is None:
        first = ops.concatenate([each.initial_states(batch) for each in directions], axis=2)
    masks = [each.dropout_mask(batch, training) for each in directions]
    if packing.is_flat:
        from rnnzoo.nn.tf import recurrent

        lead, parts = directions[0], count if split_input else 1
        outputs, last = recurrent.run_layer(
            lead.cell,
            ops.reshape(x, (-1, parts, ops.shape(x)[2] // parts)),
            packing.lengths,
            ops.reshape(first, (-1, lead.num_states, count, lead.units)),
            ops.zeros((0, count, lead.units)) if masks[0] is None else ops.stack(masks, axis=1),
            [each.pass_weights() for each in directions],
            lead if training and lead.trainable else None,
        )
        width = count * lead.units
        return ops.reshape(outputs, (1, -1, width)), ops.reshape(last, (-1, lead.num_states, width))
    inputs = ops.split(x, count, axis=2) if split_input else [x] * count
    firsts, outputs, lasts = ops.split(first, count, axis=2), [], []
    for number, each in enumerate(directions):
        steps = packing.reversed(inputs[number]) if number else inputs[number]
        steps, last = each.portable_pass(steps, packing, firsts[number], masks[number], keep_last)
        outputs.append(packing.reversed(steps) if number else steps)
        lasts.append(last)
    return ops.concatenate(outputs, axis=2), ops.concatenate(lasts, axis=2)
