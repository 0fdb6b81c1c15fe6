"""Recurrent stacks as ONNX's fused operators."""

from typing import Any

import keras
import numpy as np

from rnnzoo.errors import UserError
from rnnzoo.exporting import onnx_int8
from rnnzoo.exporting.onnx_graph import Graph, Packed, Packing, Value
from rnnzoo.layers.cells import Recurrence
from rnnzoo.layers.stack import RecurrentStack

_ACTIVATIONS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "elu": "Elu",
    "softmax": "Softmax",
    "linear": "Identity",
}
_ONNX_GATES = {"lstm": (0, 3, 1, 2), "gru": (0, 1, 2), "rnn": (0,)}  # Keras's i f c o is i o f c.


def activated(g: Graph, x: Value, layer: keras.Layer) -> Value:
    """Apply an activation layer, or a dense layer's activation."""
    if isinstance(layer, keras.layers.PReLU):
        return g("PRelu", x, layer.alpha)
    if isinstance(layer, keras.layers.LeakyReLU):
        return g("LeakyRelu", x, alpha=layer.negative_slope)
    if (name := getattr(layer.activation, "__name__", "")) not in _ACTIVATIONS:
        raise UserError(f"ONNX export does not cover {name}. Give a folder, for a SavedModel.")
    return g(_ACTIVATIONS[name], x)


def affine(g: Graph, x: Value, layer: keras.Layer) -> Value:
    product = g("MatMul", x, layer.kernel)
    return product if layer.bias is None else g("Add", product, layer.bias)


def stack(g: Graph, layer: RecurrentStack, x: Any, mask: Value | None = None) -> Packed:
    x, packing = g.packed(x, mask)
    if not g.carry:
        return stack_with_states(g, layer, Packed(x, packing))[0]
    count = layer.num_layers * layer.forward_layers[0].num_states
    kept = iter(g.many("Split", count, g.carry.old[layer.name], axis=1))
    firsts = [
        [g.carry.unless_new(next(kept), first) for first in _first_states(g, each, packing)]
        for each in layer.forward_layers
    ]
    outputs, last = stack_with_states(g, layer, Packed(x, packing), firsts)
    g.carry.new[layer.name] = g("Concat", *last, axis=1)
    return outputs


def stack_with_states(
    g: Graph, layer: RecurrentStack, x: Packed, firsts: list[list[Value]] | None = None
) -> tuple[Packed, list[Value]]:
    """The outputs, and the last states in the order of the layer's `return_state`."""
    ways, packing, last = [x.value] * 2, x.packing, []
    is_empty = g.column(g("Equal", packing.lengths, np.int32(0)))
    for depth, forward in enumerate(layer.forward_layers):
        ends = []
        for way, each in enumerate([forward, *layer.backward_layers[depth : depth + 1]]):
            first = firsts[depth] if firsts else _first_states(g, each, packing)
            ways[way], *states = _pass(g, ways[way], packing, each, first, bool(way))
            ends.append([g("Where", is_empty, *pair) for pair in zip(first, states, strict=True)])
        last += [g("Concat", *both, axis=1) for both in zip(*ends, strict=True)]
        if layer.stacking == "interleaved" or depth == layer.num_layers - 1:
            ways = [g("Concat", *ways[: len(ends)], axis=2)] * 2
        if layer.cell == "lstm":
            width = layer.output_width if layer.stacking == "interleaved" else layer.units
            g.bounds |= dict.fromkeys(ways, np.ones(width, "float32"))
    return Packed(ways[0], packing), last


def _first_states(g: Graph, layer: Recurrence, packing: Packing) -> list[Value]:
    zeros = g.zeros(packing.batch, layer.units)
    if not layer.learn_initial_state:
        return [zeros] * layer.num_states
    return [g("Add", zeros, state) for state in layer.initial_state.numpy()]


def _pass(
    g: Graph, x: Value, packing: Packing, layer: Recurrence, first: list[Value], reverse: bool
) -> list[Value]:
    """The outputs, and then the last states of the rows that are not empty."""
    cell = layer.rnn.cell
    options: dict[str, Any] = {}
    if layer.cell == "gru":
        options["linear_before_reset"] = int(layer.reset_after)
    elif layer.cell == "rnn":
        if cell.transitions or cell.activation not in ("tanh", "sigmoid", "relu"):
            return _vanilla_loop(g, x, packing, cell, first[0], reverse)[::-1]
        options["activations"] = [_ACTIVATIONS[cell.activation]]

    def reordered(weights: np.ndarray) -> np.ndarray:
        order = _ONNX_GATES[layer.cell]
        gates = np.split(weights, len(order), axis=-1)
        return np.concatenate([gates[gate] for gate in order], axis=-1)

    kernel, recurrent, bias = (
        reordered(w.numpy()) for w in (cell.kernel, cell.recurrent_kernel, cell.bias)
    )
    direction = "reverse" if reverse else "forward"
    is_bounded = not layer.learn_initial_state or np.abs(layer.initial_state.numpy()[0]).max() <= 1
    if g.int8 and layer.cell == "lstm" and x in g.bounds and is_bounded:
        return onnx_int8.lstm(g, x, packing, [kernel, recurrent, bias], first, direction)
    outputs, *last = g.many(
        layer.cell.upper(),
        1 + len(first),
        x,
        kernel.T[None],
        recurrent.T[None],
        (bias if layer.reset_after else np.stack([bias, 0 * bias])).reshape(1, -1),
        packing.lengths,
        *(g("Unsqueeze", state, [0]) for state in first),
        hidden_size=layer.units,
        direction=direction,
        **options,
    )
    return [g("Squeeze", outputs, [1]), *(g("Squeeze", state, [0]) for state in last)]


def cell_step(g: Graph, layer: Recurrence, x: Value, states: list[Value]) -> list[Value]:
    """`Recurrence.step`, on any leading axes."""
    cell = layer.rnn.cell
    bias = cell.bias.numpy()
    projected = g("Add", g("MatMul", x, cell.kernel), bias[0] if layer.reset_after else bias)
    if layer.cell == "rnn":
        return [_vanilla_step(g, cell, states[0], projected)]
    if layer.cell == "lstm":
        summed = g("Add", projected, g("MatMul", states[0], cell.recurrent_kernel))
        i, f, candidate, o = g.many("Split", 4, summed, axis=-1)
        written = g("Mul", g("Sigmoid", i), g("Tanh", candidate))
        c = g("Add", g("Mul", g("Sigmoid", f), states[1]), written)
        return [g("Mul", g("Sigmoid", o), g("Tanh", c)), c]
    (h,), kernels = states, np.split(cell.recurrent_kernel.numpy(), 3, axis=1)
    biases = np.split(bias[1] if layer.reset_after else 0 * bias, 3)

    def from_state(gate: int, h: Value) -> Value:
        return g("Add", g("MatMul", h, kernels[gate]), biases[gate])

    *gates, candidate = g.many("Split", 3, projected, axis=-1)
    z, r = (g("Sigmoid", g("Add", gate, from_state(n, h))) for n, gate in enumerate(gates))
    reset = g("Mul", r, from_state(2, h)) if layer.reset_after else from_state(2, g("Mul", r, h))
    candidate = g("Tanh", g("Add", candidate, reset))
    return [g("Add", candidate, g("Mul", z, g("Sub", h, candidate)))]


def _vanilla_step(g: Graph, cell: Any, before: Value, projected: Value) -> Value:
    summed = g("Add", projected, g("MatMul", before, cell.recurrent_kernel))
    h = activated(g, summed, cell.activations[0])
    for dense, activation in zip(cell.transitions, cell.activations[1:], strict=True):
        h = activated(g, affine(g, h, dense), activation)
    return h


def _vanilla_loop(
    g: Graph, x: Value, packing: Packing, cell: Any, first: Value, reverse: bool
) -> list[Value]:
    """For the steps that the fused operator cannot express."""

    def step(body: Graph, before: Value, projected: Value, real: Value) -> tuple[Value, Value]:
        h = _vanilla_step(body, cell, before, projected)
        h = body("Where", body("Greater", real, 0.0), h, before)
        return h, h

    return g.scan(
        step, first, [affine(g, x, cell), g("Where", packing.mask, 1.0, 0.0)], reverse=reverse
    )
