"""The LSTM.

i, f, o = σ(W·[x, h₋₁] + b)    ĉ = tanh(W·[x, h₋₁] + b)    c = f⊙c₋₁ + i⊙ĉ    h = o⊙tanh(c)

Layer normalisation also covers c, which is then carried on in its normalised form.
"""

from dataclasses import dataclass
from typing import Any

import keras

from rnnzoo.layers.cells.base import Cell, OnnxOperator, Params
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.activations import sigmoid, tanh
from rnnzoo.nn.kernels.jit import subroutine
from rnnzoo.nn.kernels.layer_norm import (
    add_left_gradient,
    add_normalised_product,
    normalise,
    normalise_backwards,
)
from rnnzoo.nn.kernels.products import Array, planes
from rnnzoo.nn.kernels.recurrent import Norms
from rnnzoo.nn.kernels.vectors import LANES, load, store

H, C = range(2)
INPUT, FORGET, CANDIDATE, OUTPUT, READ, OLD_C, TANH_C = range(7)
GATES = 4


@subroutine
def _forward(record: Array, state: Array, read: int, weights: Any, norms: Norms) -> None:
    add_normalised_product(planes(record, 0, GATES), state[:, read], weights[0], record, norms[0])
    for row in range(len(state)):
        saved, carry = record[row], state[row]
        for u in range(0, carry.shape[1], LANES):
            i, f = sigmoid(load(saved, INPUT, u)), sigmoid(load(saved, FORGET, u))
            candidate, o = tanh(load(saved, CANDIDATE, u)), sigmoid(load(saved, OUTPUT, u))
            store(saved, INPUT, u, i)
            store(saved, FORGET, u, f)
            store(saved, CANDIDATE, u, candidate)
            store(saved, OUTPUT, u, o)
            store(saved, READ, u, load(carry, read, u))
            store(saved, OLD_C, u, load(carry, C, u))
            store(carry, C, u, f * load(carry, C, u) + i * candidate)
    normalise(state[:, C], record, norms[1])
    for row in range(len(state)):
        saved, carry = record[row], state[row]
        for u in range(0, carry.shape[1], LANES):
            tanh_c = tanh(load(carry, C, u))
            store(saved, TANH_C, u, tanh_c)
            store(carry, H, u, load(saved, OUTPUT, u) * tanh_c)


@subroutine
def _backward(record: Array, d_state: Array, read: int, weights: Any, norms: Norms) -> None:
    for row in range(len(d_state)):
        saved, d = record[row], d_state[row]
        for u in range(0, d.shape[1], LANES):
            o, tanh_c, d_h = load(saved, OUTPUT, u), load(saved, TANH_C, u), load(d, H, u)
            store(saved, OUTPUT, u, d_h * tanh_c * o * (1 - o))
            store(d, C, u, load(d, C, u) + d_h * o * (1 - tanh_c * tanh_c))
            store(d, H, u, 0)
    normalise_backwards(d_state[:, C], record, norms[1])
    for row in range(len(d_state)):
        saved, d = record[row], d_state[row]
        for u in range(0, d.shape[1], LANES):
            i, f = load(saved, INPUT, u), load(saved, FORGET, u)
            candidate, old_c, d_c = load(saved, CANDIDATE, u), load(saved, OLD_C, u), load(d, C, u)
            store(saved, INPUT, u, d_c * candidate * i * (1 - i))
            store(saved, FORGET, u, d_c * old_c * f * (1 - f))
            store(saved, CANDIDATE, u, d_c * i * (1 - candidate * candidate))
            store(d, C, u, d_c * f)
    add_left_gradient(d_state[:, read], planes(record, 0, GATES), weights[0], record, norms[0])


@dataclass(frozen=True)
class LSTM(Cell):
    initial_values = (0, 0)
    record_size = 7
    norm_sizes = (GATES, GATES, 1)
    kernel_steps = _forward, _backward

    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN:
        return keras.layers.LSTM(units, **common)

    def step(self, ops: Any, params: Params, xw: Tensor, states: Tensors, read: Tensor) -> Tensors:
        recurrent = params.norms[0](ops.matmul(read, params.weights[0]))
        i, f, candidate, o = ops.split(xw + recurrent, GATES, axis=-1)
        c = params.norms[1](ops.sigmoid(f) * states[C] + ops.sigmoid(i) * ops.tanh(candidate))
        return [ops.sigmoid(o) * ops.tanh(c), c]

    def onnx_operator(self) -> OnnxOperator:
        return OnnxOperator("LSTM", (INPUT, OUTPUT, FORGET, CANDIDATE), {})
