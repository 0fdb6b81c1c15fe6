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
    ways = [x, x]
    for depth, forward in enumerate(layer.forward_layers):
        layers = [forward, *layer.backward_layers[depth : depth + 1]]
        ways = [_pass(g, ways[way], packing, each, bool(way)) for way, each in enumerate(layers)]
        if layer.stacking == "interleaved" or depth == layer.num_layers - 1:
            ways = [g("Concat", *ways, axis=2)] * 2
        if layer.cell == "lstm":
            width = layer.output_width if layer.stacking == "interleaved" else layer.units
            g.bounds |= dict.fromkeys(ways, np.ones(width, "float32"))
    return Packed(ways[0], packing)


def _pass(g: Graph, x: Value, packing: Packing, layer: Recurrence, reverse: bool) -> Value:
    cell = layer.rnn.cell
    learned = layer.initial_state.numpy() if layer.learn_initial_state else []
    first = [g("Add", g.zeros(packing.batch, layer.units), state) for state in learned]
    options: dict[str, Any] = {}
    if layer.cell == "gru":
        options["linear_before_reset"] = int(layer.reset_after)
    elif layer.cell == "rnn":
        if cell.transitions or cell.activation not in ("tanh", "sigmoid", "relu"):
            start = first[0] if first else g.zeros(packing.batch, layer.units)
            return _vanilla_loop(g, x, packing, cell, start, reverse)
        options["activations"] = [_ACTIVATIONS[cell.activation]]

    def reordered(weights: np.ndarray) -> np.ndarray:
        order = _ONNX_GATES[layer.cell]
        gates = np.split(weights, len(order), axis=-1)
        return np.concatenate([gates[gate] for gate in order], axis=-1)

    kernel, recurrent, bias = (
        reordered(w.numpy()) for w in (cell.kernel, cell.recurrent_kernel, cell.bias)
    )
    direction = "reverse" if reverse else "forward"
    starts = np.array(learned) if len(learned) else np.zeros((2, layer.units), "float32")
    if g.int8 and layer.cell == "lstm" and x in g.bounds and np.abs(starts[0]).max() <= 1:
        return onnx_int8.lstm(g, x, packing, [kernel, recurrent, bias], starts, direction)
    states = g(
        layer.cell.upper(),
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
    return g("Squeeze", states, [1])


def _vanilla_loop(
    g: Graph, x: Value, packing: Packing, cell: Any, first: Value, reverse: bool
) -> Value:
    """For the steps that the fused operator cannot express."""

    def step(body: Graph, before: Value, projected: Value, real: Value) -> tuple[Value, Value]:
        summed = body("Add", projected, body("MatMul", before, cell.recurrent_kernel))
        h = activated(body, summed, cell.activations[0])
        for dense, activation in zip(cell.transitions, cell.activations[1:], strict=True):
            h = activated(body, affine(body, h, dense), activation)
        h = body("Where", body("Greater", real, 0.0), h, before)
        return h, h

    return g.scan(
        step, first, [affine(g, x, cell), g("Where", packing.mask, 1.0, 0.0)], reverse=reverse
    )
