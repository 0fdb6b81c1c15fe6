"""The sLSTM of Beck et al. 2024, with one head: an LSTM whose input gate is an exponential.

    i = exp(ĩ)    f, o = σ(f̃, õ)    z = tanh(z̃)    c = f⊙c₋₁ + i⊙z    n = f⊙n₋₁ + i    h = o⊙c/n

where each of ĩ, f̃, z̃ and õ is W·[x, h₋₁] + b. c and n overflow, so the states here are the mean
m = c/n and s = log n. Any numbers are then legal states, which learned or bridged ones need:

    d = ĩ − (log f + s₋₁)    m = m₋₁ + σ(d)⊙(z − m₋₁)    s = ĩ + softplus(−d)    h = o⊙m
"""

from dataclasses import dataclass
from typing import Any

import keras

from rnnzoo.layers.cells.base import Cell, KerasCell, Params
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.activations import sigmoid, softplus, tanh
from rnnzoo.nn.kernels.jit import subroutine
from rnnzoo.nn.kernels.layer_norm import add_left_gradient, add_normalised_product
from rnnzoo.nn.kernels.products import Array, planes
from rnnzoo.nn.kernels.recurrent import Norms
from rnnzoo.nn.kernels.vectors import LANES, load, store

H, MEAN, LOG_TOTAL = range(3)
INPUT, FORGET, CANDIDATE, OUTPUT, READ, OLD_MEAN = range(6)
"""After the forward step, `INPUT` holds σ(d): the share of the mean that the candidate gets."""
GATES = 4
_LOG_OF_NOTHING = -50.0  # Beside any input gate, e⁻⁵⁰ rounds to n = 0.


@subroutine
def _forward(record: Array, state: Array, read: int, weights: Any, norms: Norms) -> None:
    add_normalised_product(planes(record, 0, GATES), state[:, read], weights[0], record, norms[0])
    for row in range(len(state)):
        saved, carry = record[row], state[row]
        for u in range(0, carry.shape[1], LANES):
            log_i, forget = load(saved, INPUT, u), load(saved, FORGET, u)
            z, o = tanh(load(saved, CANDIDATE, u)), sigmoid(load(saved, OUTPUT, u))
            d = log_i + softplus(0 - forget) - load(carry, LOG_TOTAL, u)
            share, old_mean = sigmoid(d), load(carry, MEAN, u)
            mean = old_mean + share * (z - old_mean)
            store(saved, INPUT, u, share)
            store(saved, FORGET, u, sigmoid(forget))
            store(saved, CANDIDATE, u, z)
            store(saved, OUTPUT, u, o)
            store(saved, READ, u, load(carry, read, u))
            store(saved, OLD_MEAN, u, old_mean)
            store(carry, LOG_TOTAL, u, log_i + softplus(0 - d))
            store(carry, MEAN, u, mean)
            store(carry, H, u, o * mean)


@subroutine
def _backward(record: Array, d_state: Array, read: int, weights: Any, norms: Norms) -> None:
    for row in range(len(d_state)):
        saved, d = record[row], d_state[row]
        for u in range(0, d.shape[1], LANES):
            share, z, o = load(saved, INPUT, u), load(saved, CANDIDATE, u), load(saved, OUTPUT, u)
            old_mean = load(saved, OLD_MEAN, u)
            d_h, d_log_total = load(d, H, u), load(d, LOG_TOTAL, u)
            d_mean = load(d, MEAN, u) + d_h * o
            d_old_log_total = (d_log_total - d_mean * (z - old_mean) * share) * (1 - share)
            store(saved, INPUT, u, d_log_total - d_old_log_total)
            store(saved, FORGET, u, d_old_log_total * (1 - load(saved, FORGET, u)))
            store(saved, CANDIDATE, u, d_mean * share * (1 - z * z))
            store(saved, OUTPUT, u, d_h * (old_mean + share * (z - old_mean)) * o * (1 - o))
            store(d, LOG_TOTAL, u, d_old_log_total)
            store(d, MEAN, u, d_mean * (1 - share))
            store(d, H, u, 0)
    add_left_gradient(d_state[:, read], planes(record, 0, GATES), weights[0], record, norms[0])


@dataclass(frozen=True)
class SLSTM(Cell):
    initial_values = (0, 0, _LOG_OF_NOTHING)
    record_size = 6
    norm_sizes = (GATES, GATES)
    kernel_steps = _forward, _backward

    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN:
        # The units start with memories from 2 to 400 steps long.
        cell = KerasCell(self, units, (0, (0, 6), 0, 0), dtype=common["dtype"])
        return keras.layers.RNN(cell, **common)

    def step(self, ops: Any, params: Params, xw: Tensor, states: Tensors, read: Tensor) -> Tensors:
        recurrent = params.norms[0](ops.matmul(read, params.weights[0]))
        log_i, forget, z, o = ops.split(xw + recurrent, GATES, axis=-1)
        d = log_i + ops.softplus(-forget) - states[LOG_TOTAL]
        mean = states[MEAN] + ops.sigmoid(d) * (ops.tanh(z) - states[MEAN])
        return [ops.sigmoid(o) * mean, mean, log_i + ops.softplus(-d)]
