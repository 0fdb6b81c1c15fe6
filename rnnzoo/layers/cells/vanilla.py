"""The vanilla (Elman) cell, optionally with a deep transition.

h = φ(Wx·x + Wh·h₋₁ + b), and then `transition_layers - 1` times h = φ(W·h + b)
"""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.activations import LEAK, activation_layer
from rnnzoo.layers.base import Shape
from rnnzoo.layers.cells.base import Cell, KerasCell, OnnxOperator, Params
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.activations import sigmoid, tanh
from rnnzoo.nn.kernels.jit import inlined, subroutine
from rnnzoo.nn.kernels.layer_norm import add_left_gradient, add_normalised_product, product_gradient
from rnnzoo.nn.kernels.products import Array, add_product, weight_gradient
from rnnzoo.nn.kernels.recurrent import Norms
from rnnzoo.nn.kernels.vectors import LANES, Vector, if_greater, load, store


class VanillaCell(KerasCell):
    """It also holds the later layers of a deep transition, and any PReLU slopes."""

    def __init__(self, kind: "Vanilla", units: int, **kwargs: Any) -> None:
        # Without a bound on the activation, a state must start out shrinking or it overflows.
        gain = 1.0 if kind.activation in ("tanh", "sigmoid") else 0.5
        super().__init__(kind, units, (0,), gain, **kwargs)
        policy, depth = {"dtype": self.dtype_policy}, kind.transition_layers
        self.activations = [activation_layer(kind.activation, **policy) for _ in range(depth)]
        self.transitions = [keras.layers.Dense(units, **policy) for _ in range(depth - 1)]

    def build(self, input_shape: Shape) -> None:
        super().build(input_shape)
        for layer in (*self.activations, *self.transitions):
            layer.build((None, self.units))


# In the fast pass, each layer of the step has three planes of the record.
SUM, INPUT, D_SLOPE = range(3)
PLANES = 3
TANH, SIGMOID, ELU, RECTIFIER = range(4)  # Every other activation is a rectifier with a slope.
_CURVES = {"tanh": TANH, "sigmoid": SIGMOID, "elu": ELU}


@inlined
def _activated(curve: int, x: Vector, slope: Vector) -> tuple[Vector, Vector]:
    """φ(x) and its derivative."""
    if curve == TANH:
        y = tanh(x)
        return y, 1 - y * y
    if curve == SIGMOID:
        y = sigmoid(x)
        return y, y * (1 - y)
    below = slope * x
    if curve == ELU:
        t = tanh(0.5 * x)
        below = 2 * t / (1 - t)  # eˣ − 1
        slope = below + 1
    return if_greater(x, 0, x, below), if_greater(x, 0, 1, slope)


@subroutine
def _forward(record: Array, state: Array, read: int, weights: Any, norms: Norms) -> None:
    matrices, biases, slopes, curve = weights
    for depth in range(len(matrices)):
        source = 0 if depth else read
        if depth:
            add_product(record[:, PLANES * depth + SUM], state[:, 0], matrices[depth])
        else:
            add_normalised_product(record[:, SUM], state[:, read], matrices[0], record, norms[0])
        for row in range(len(state)):
            saved, h = record[row, PLANES * depth :], state[row]
            for u in range(0, h.shape[1], LANES):
                store(saved, INPUT, u, load(h, source, u))
                store(h, 0, u, _activated(curve, load(saved, SUM, u), load(slopes, depth, u))[0])
                if depth < len(biases):
                    store(saved, PLANES + SUM, u, load(biases, depth, u))


@subroutine
def _backward(record: Array, d_state: Array, read: int, weights: Any, norms: Norms) -> None:
    transposed, slopes, curve = weights
    for depth in range(len(transposed) - 1, -1, -1):
        for row in range(len(d_state)):
            saved, d = record[row, PLANES * depth :], d_state[row]
            for u in range(0, d.shape[1], LANES):
                x, d_h = load(saved, SUM, u), load(d, 0, u)
                store(saved, SUM, u, d_h * _activated(curve, x, load(slopes, depth, u))[1])
                store(saved, D_SLOPE, u, if_greater(x, 0, 0, d_h * x))
                store(d, 0, u, 0)
        if depth:
            add_product(d_state[:, 0], record[:, PLANES * depth + SUM], transposed[depth])
    add_left_gradient(d_state[:, read], record[:, SUM], transposed[0], record, norms[0])


@dataclass(frozen=True)
class Vanilla(Cell):
    activation: str = "tanh"
    transition_layers: int = 1

    stays_finite = False
    norm_sizes = (1, 1)
    kernel_steps = _forward, _backward

    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN:
        return keras.layers.RNN(VanillaCell(self, units, dtype=common["dtype"]), **common)

    @property
    def record_size(self) -> int:
        return PLANES * self.transition_layers

    def weights(self, cell: Any) -> list[Tensor]:
        """The steps take all layers' matrices, the later layers' biases, and the slopes."""
        matrices = [cell.recurrent_kernel, *(dense.kernel for dense in cell.transitions)]
        biases = [cell.bias, *(dense.bias for dense in cell.transitions)]
        slope = LEAK if self.activation == "leaky_relu" else 0.0
        leak = ops.full((cell.units,), slope, cell.variable_dtype)
        slopes = [getattr(layer, "alpha", leak) for layer in cell.activations]
        groups = matrices, biases, slopes  # `ops.stack` does not take weights on TensorFlow.
        stacks = [ops.concatenate([ops.expand_dims(x, 0) for x in group]) for group in groups]
        return [cell.kernel, cell.bias, stacks[0], stacks[1][1:], stacks[2]]

    def step(self, ops: Any, params: Params, xw: Tensor, states: Tensors, read: Tensor) -> Tensors:
        h, (matrices, biases, slopes) = read, params.weights
        curve = getattr(ops, self.activation) if self.activation in _CURVES else None
        for depth in range(self.transition_layers):
            x = ops.matmul(h, matrices[depth])
            x = x + biases[depth - 1] if depth else params.norms[0](x) + xw
            h = curve(x) if curve else ops.where(x > 0, x, x * slopes[depth])
        return [h]

    def forward_weights(self, *weights: Array) -> Any:
        matrices, biases, slopes = weights
        curve = _CURVES.get(self.activation, RECTIFIER)
        return super().forward_weights(*matrices), biases, slopes, curve

    def backward_weights(self, *weights: Array) -> Any:
        matrices, _, slopes = weights
        return super().backward_weights(*matrices), slopes, _CURVES.get(self.activation, RECTIFIER)

    def weight_gradients(self, records: Array, norms: Norms) -> list[Array]:
        d_sums, inputs, d_slopes = (
            records[:, plane : self.record_size : PLANES] for plane in (SUM, INPUT, D_SLOPE)
        )
        d_first, *d_later = d_sums.swapaxes(0, 1)
        d_products = [product_gradient(d_first, records, norms[0]), *d_later]
        d_matrices = np.stack(list(map(weight_gradient, inputs.swapaxes(0, 1), d_products)))
        learns_slopes = self.activation == "prelu"
        d_slopes = d_slopes if learns_slopes else d_slopes[:0]
        return [d_matrices, d_sums[:, 1:].sum(axis=0), d_slopes.sum(axis=0)]

    def onnx_operator(self) -> OnnxOperator | None:
        if self.transition_layers > 1 or self.activation not in ("tanh", "sigmoid", "relu"):
            return None
        return OnnxOperator("RNN", (0,), {"activations": [self.activation.capitalize()]})
