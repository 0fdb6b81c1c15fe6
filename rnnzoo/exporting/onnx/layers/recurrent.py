"""Recurrent stacks as ONNX's fused operators."""

from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.exporting.onnx import int8
from rnnzoo.exporting.onnx.graph import Graph, Packed, Packing, Value
from rnnzoo.exporting.onnx.ops import OnnxOps, Symbol
from rnnzoo.layers.recurrence import Recurrence
from rnnzoo.layers.stack import RecurrentStack


def affine(g: Graph, x: Value, layer: keras.Layer) -> Value:
    product = g("MatMul", x, layer.kernel)
    return product if layer.bias is None else g("Add", product, layer.bias)


def stack(g: Graph, layer: RecurrentStack, x: Any, mask: Value | None = None) -> Packed:
    x, packing = g.packed(x, mask)
    if not g.stream:
        return stack_with_states(g, layer, Packed(x, packing))[0]
    count = layer.num_layers * layer.forward_layers[0].num_states
    kept = iter(g.many("Split", count, g.stream.old[layer.name], axis=1))
    firsts = [
        [g.stream.unless_new(next(kept), first) for first in _initial_states(g, each, packing)]
        for each in layer.forward_layers
    ]
    outputs, last = stack_with_states(g, layer, Packed(x, packing), firsts)
    g.stream.new[layer.name] = g("Concat", *last, axis=1)
    return outputs


def stack_with_states(
    g: Graph, layer: RecurrentStack, x: Packed, firsts: list[list[Value]] | None = None
) -> tuple[Packed, list[Value]]:
    """The outputs, and the last states in the order of the layer's `return_state`."""
    inputs, packing, last = [x.value] * 2, x.packing, []
    is_empty = g.column(g("Equal", packing.lengths, np.int32(0)))
    for depth, forward in enumerate(layer.forward_layers):
        ends = []
        for side, each in enumerate([forward, *layer.backward_layers[depth : depth + 1]]):
            first = firsts[depth] if firsts else _initial_states(g, each, packing)
            inputs[side], *states = _pass(g, inputs[side], packing, each, first, bool(side))
            ends.append([g("Where", is_empty, *pair) for pair in zip(first, states, strict=True)])
        last += [g("Concat", *both, axis=1) for both in zip(*ends, strict=True)]
        if layer.stacking == "interleaved" or depth == layer.num_layers - 1:
            inputs = [g("Concat", *inputs[: len(ends)], axis=2)] * 2
        if layer.cell == "lstm":
            width = layer.output_width if layer.stacking == "interleaved" else layer.units
            g.bounds |= dict.fromkeys(inputs, np.ones(width, "float32"))
    return Packed(inputs[0], packing), last


def _initial_states(g: Graph, layer: Recurrence, packing: Packing) -> list[Value]:
    zeros = g.zeros(packing.batch, layer.units)
    states = ops.convert_to_numpy(layer.initial_states(1))[0]
    return [g("Add", zeros, state) if state.any() else zeros for state in states]


def _pass(
    g: Graph, x: Value, packing: Packing, layer: Recurrence, first: list[Value], reverse: bool
) -> list[Value]:
    """The outputs, and then the last states of the rows that are not empty."""
    if layer.layer_norm or (operator := layer.cell.onnx_operator()) is None:
        return _stepwise_pass(g, x, packing, layer, first, reverse)

    def reordered(weights: Any) -> np.ndarray:
        gates = np.split(weights.numpy(), len(operator.gate_order), axis=-1)
        return np.concatenate([gates[gate] for gate in operator.gate_order], axis=-1)

    cell = layer.rnn.cell
    kernel, recurrent, bias = map(reordered, (cell.kernel, cell.recurrent_kernel, cell.bias))
    direction = "reverse" if reverse else "forward"
    is_bounded = not layer.learn_initial_state or np.abs(layer.initial_state.numpy()[0]).max() <= 1
    if g.int8 and operator.name == "LSTM" and x in g.bounds and is_bounded:
        return int8.lstm(g, x, packing, [kernel, recurrent, bias], first, direction)
    biases = bias if bias.ndim == 2 else np.stack([bias, 0 * bias])  # The input's, the state's.
    outputs, *last = g.many(
        operator.name,
        1 + len(first),
        x,
        kernel.T[None],
        recurrent.T[None],
        biases.reshape(1, -1),
        packing.lengths,
        *(g("Unsqueeze", state, [0]) for state in first),
        hidden_size=layer.units,
        direction=direction,
        **operator.attributes,
    )
    return [g("Squeeze", outputs, [1]), *(g("Squeeze", state, [0]) for state in last)]


def _cell_functions(g: Graph, layer: Recurrence) -> tuple[Any, Any]:
    """`Cell.prepared`, with its weights as constants of this graph."""
    return layer.cell.prepared(OnnxOps(g), list(map(ops.convert_to_numpy, layer.pass_weights())))


def _projected(g: Graph, layer: Recurrence, x: Value) -> Value:
    return _cell_functions(g, layer)[0](Symbol(g, x)).value


def _stepped(g: Graph, layer: Recurrence, projected: Value, states: list[Value]) -> list[Value]:
    params, old = _cell_functions(g, layer)[1], [Symbol(g, state) for state in states]
    new = layer.cell.step(OnnxOps(g), params, Symbol(g, projected), old, old[0])
    return [state.value for state in new]


def cell_step(g: Graph, layer: Recurrence, x: Value, states: list[Value]) -> list[Value]:
    """`Recurrence.step`, on any leading axes."""
    return _stepped(g, layer, _projected(g, layer, x), states)


def _stepwise_pass(
    g: Graph, x: Value, packing: Packing, layer: Recurrence, first: list[Value], reverse: bool
) -> list[Value]:
    """For a cell that no fused operator can express. The loop carries its states side by side."""

    def apart(graph: Graph, joined: Value) -> list[Value]:
        return graph.many("Split", len(first), joined, axis=1)

    def step(body: Graph, before: Value, projected: Value, real: Value) -> tuple[Value, Value]:
        states = _stepped(body, layer, projected, apart(body, before))
        after = body("Where", body("Greater", real, 0.0), body("Concat", *states, axis=1), before)
        return after, apart(body, after)[0]

    inputs = [_projected(g, layer, x), g("Where", packing.mask, 1.0, 0.0)]
    last, outputs = g.scan(step, g("Concat", *first, axis=1), inputs, reverse=reverse)
    return [outputs, *apart(g, last)]
