"""The GRU. As in Keras, z is the share of the old state that is kept.

    z, r = σ(Wx·x + Wh·h₋₁ + b)    ĉ = tanh(Wx·x + Wh·(r⊙h₋₁) + b)    h = z⊙h₋₁ + (1−z)⊙ĉ

With `reset_after`, ĉ = tanh(Wx·x + b + r⊙(Wh·h₋₁ + b')).
"""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.cells.base import Cell, OnnxOperator, Params
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.activations import sigmoid, tanh
from rnnzoo.nn.kernels.jit import subroutine
from rnnzoo.nn.kernels.layer_norm import add_left_gradient, add_normalised_product, product_gradient
from rnnzoo.nn.kernels.products import Array, panels_of, planes, weight_gradient
from rnnzoo.nn.kernels.recurrent import Norms
from rnnzoo.nn.kernels.vectors import LANES, load, store

KEEP, RESET, CANDIDATE, READ, GATED, D_FACTOR = range(6)
"""`GATED` is r⊙h₋₁, or with `reset_after` Wh·h₋₁ + b' and then its gradient. `D_FACTOR` is
the gradient of what the candidate's Wh multiplies."""
OLD_H = D_FACTOR  # They share a plane: the backward step reads one, then writes the other.


@subroutine
def _forward(record: Array, state: Array, read: int, weights: Any, norms: Norms) -> None:
    to_gates, to_candidate, state_bias = weights
    resets_after, (rows, _, units) = len(state_bias) > 0, state.shape
    gates = planes(record, KEEP, CANDIDATE)
    add_normalised_product(gates, state[:, read], to_gates, record, norms[0])
    for row in range(rows):
        saved = record[row]
        for u in range(0, units, LANES):
            h = load(state[row], read, u)
            store(saved, READ, u, h)
            store(saved, OLD_H, u, load(state[row], 0, u))
            store(saved, KEEP, u, sigmoid(load(saved, KEEP, u)))
            r = sigmoid(load(saved, RESET, u))
            store(saved, RESET, u, r)
            store(saved, GATED, u, load(state_bias, 0, u) if resets_after else r * h)
    total, factor = (GATED, READ) if resets_after else (CANDIDATE, GATED)
    add_normalised_product(record[:, total], record[:, factor], to_candidate, record, norms[1])
    for row in range(rows):
        saved = record[row]
        for u in range(0, units, LANES):
            summed = load(saved, CANDIDATE, u)
            if resets_after:
                summed += load(saved, RESET, u) * load(saved, GATED, u)
            candidate = tanh(summed)
            store(saved, CANDIDATE, u, candidate)
            change = load(saved, KEEP, u) * (load(saved, OLD_H, u) - candidate)
            store(state[row], 0, u, candidate + change)


@subroutine
def _backward(record: Array, d_state: Array, read: int, weights: Any, norms: Norms) -> None:
    from_gates, from_candidate, resets_after = weights
    rows, _, units = d_state.shape
    for row in range(rows):
        saved, d = record[row], d_state[row]
        for u in range(0, units, LANES):
            d_h, z, candidate = load(d, 0, u), load(saved, KEEP, u), load(saved, CANDIDATE, u)
            store(saved, KEEP, u, d_h * (load(saved, OLD_H, u) - candidate) * z * (1 - z))
            d_candidate = d_h * (1 - z) * (1 - candidate * candidate)
            store(saved, CANDIDATE, u, d_candidate)
            store(saved, D_FACTOR, u, 0)
            store(d, 0, u, d_h * z)
            if resets_after:
                r = load(saved, RESET, u)
                store(saved, RESET, u, d_candidate * load(saved, GATED, u) * r * (1 - r))
                store(saved, GATED, u, d_candidate * r)
    d_total = record[:, GATED if resets_after else CANDIDATE]
    add_left_gradient(record[:, D_FACTOR], d_total, from_candidate, record, norms[1])
    for row in range(rows):
        saved, d = record[row], d_state[row]
        for u in range(0, units, LANES):
            d_factor = load(saved, D_FACTOR, u)
            if not resets_after:
                r = load(saved, RESET, u)
                store(saved, RESET, u, d_factor * load(saved, READ, u) * r * (1 - r))
                d_factor *= r
            store(d, read, u, load(d, read, u) + d_factor)
    d_gates = planes(record, KEEP, CANDIDATE)
    add_left_gradient(d_state[:, read], d_gates, from_gates, record, norms[0])


@dataclass(frozen=True)
class GRU(Cell):
    reset_after: bool = False

    record_size = 6
    norm_sizes = (3, 2, 1)
    kernel_steps = _forward, _backward

    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN:
        return keras.layers.GRU(units, reset_after=self.reset_after, **common)

    def weights(self, cell: Any) -> list[Tensor]:
        """The steps take the gates' and the candidate's parts of Wh, and b', which may be empty."""
        edge = CANDIDATE * cell.units
        recurrent = ops.split(cell.recurrent_kernel, [edge], axis=1)
        if not self.reset_after:
            return [cell.kernel, cell.bias, *recurrent, ops.zeros((0,), cell.variable_dtype)]
        bias = cell.bias[0] + ops.pad(cell.bias[1, :edge], [(0, cell.units)])
        return [cell.kernel, bias, *recurrent, cell.bias[1, edge:]]

    def step(self, ops: Any, params: Params, xw: Tensor, states: Tensors, read: Tensor) -> Tensors:
        (h,), (to_gates, to_candidate, state_bias) = states, params.weights
        *gates, candidate = ops.split(xw, 3, axis=-1)
        recurrent = ops.split(params.norms[0](ops.matmul(read, to_gates)), 2, axis=-1)
        z, r = (ops.sigmoid(a + b) for a, b in zip(gates, recurrent, strict=True))
        product = params.norms[1](ops.matmul(read if self.reset_after else r * read, to_candidate))
        product = r * (product + state_bias) if self.reset_after else product
        candidate = ops.tanh(candidate + product)
        return [candidate + z * (h - candidate)]

    def forward_weights(self, *weights: Array) -> Any:
        to_gates, to_candidate, state_bias = weights
        return panels_of(to_gates), panels_of(to_candidate), state_bias.reshape(-1, len(to_gates))

    def backward_weights(self, *weights: Array) -> Any:
        return panels_of(weights[0].T), panels_of(weights[1].T), self.reset_after

    def weight_gradients(self, records: Array, norms: Norms) -> list[Array]:
        read, gated = records[:, READ], records[:, GATED]
        d_gates = product_gradient(planes(records, KEEP, CANDIDATE), records, norms[0])
        factor, d_total = (read, gated) if self.reset_after else (gated, records[:, CANDIDATE])
        return [
            weight_gradient(read, d_gates),
            weight_gradient(factor, product_gradient(d_total, records, norms[1])),
            gated.sum(axis=0) if self.reset_after else np.zeros(0, "float32"),
        ]

    def onnx_operator(self) -> OnnxOperator:
        attributes = {"linear_before_reset": int(self.reset_after)}
        return OnnxOperator("GRU", (KEEP, RESET, CANDIDATE), attributes)
