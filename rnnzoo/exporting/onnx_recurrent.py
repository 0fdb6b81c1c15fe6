"""Recurrent stacks as ONNX's fused operators."""

from typing import Any

import keras
import numpy as np

from rnnzoo.exporting.onnx_graph import Graph, Packing, Value
from rnnzoo.layers import RecurrentStack
from rnnzoo.layers.cells import Recurrence

_ACTIVATIONS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu", "elu": "Elu"}
_ONNX_GATES = {"lstm": (0, 3, 1, 2), "gru": (0, 1, 2), "rnn": (0,)}  # Keras's i f c o is i o f c.


def activated(g: Graph, x: Value, layer: keras.Layer) -> Value:
    """Apply one of the layers that `activation_layer` makes."""
    if isinstance(layer, keras.layers.PReLU):
        return g("PRelu", x, layer.alpha)
    if isinstance(layer, keras.layers.LeakyReLU):
        return g("LeakyRelu", x, alpha=layer.negative_slope)
    return g(_ACTIVATIONS[layer.activation.__name__], x)


def affine(g: Graph, x: Value, layer: keras.Layer) -> Value:
    return g("Add", g("MatMul", x, layer.kernel), layer.bias)


def stack(g: Graph, x: Value, packing: Packing, layer: RecurrentStack) -> Value:
    """Packed inputs to packed outputs."""
    ways = [x, x]
    for depth, forward in enumerate(layer.forward_layers):
        layers = [forward, *layer.backward_layers[depth : depth + 1]]
        ways = [_pass(g, ways[way], packing, each, bool(way)) for way, each in enumerate(layers)]
        if layer.stacking == "interleaved" or depth == layer.num_layers - 1:
            ways = [g("Concat", *ways, axis=2)] * 2
    return ways[0]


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

    bias = reordered(cell.bias.numpy())
    states = g(
        layer.cell.upper(),
        x,
        reordered(cell.kernel.numpy()).T[None],
        reordered(cell.recurrent_kernel.numpy()).T[None],
        (bias if layer.reset_after else np.stack([bias, 0 * bias])).reshape(1, -1),
        packing.lengths,
        *(g("Unsqueeze", state, [0]) for state in first),
        hidden_size=layer.units,
        direction="reverse" if reverse else "forward",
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
