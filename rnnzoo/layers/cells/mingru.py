"""The minimal GRU of Feng et al. 2024, whose gate and candidate read only the input.

z = σ(Wz·x + b)    ĥ = Wh·x + b    h = (1−z)⊙h₋₁ + z⊙ĥ
"""

from dataclasses import dataclass
from typing import Any

import keras

from rnnzoo.layers.cells.base import Cell, KerasCell, Params
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.activations import sigmoid
from rnnzoo.nn.kernels.jit import subroutine
from rnnzoo.nn.kernels.products import Array
from rnnzoo.nn.kernels.recurrent import Norms
from rnnzoo.nn.kernels.vectors import LANES, load, store

UPDATE, CANDIDATE = range(2)
"""After the forward step, `CANDIDATE` holds ĥ − h₋₁."""


@subroutine
def _forward(record: Array, state: Array, read: int, weights: Any, norms: Norms) -> None:
    for row in range(len(state)):
        saved, h = record[row], state[row]
        for u in range(0, h.shape[1], LANES):
            z, gap = sigmoid(load(saved, UPDATE, u)), load(saved, CANDIDATE, u) - load(h, 0, u)
            store(saved, UPDATE, u, z)
            store(saved, CANDIDATE, u, gap)
            store(h, 0, u, load(h, 0, u) + z * gap)


@subroutine
def _backward(record: Array, d_state: Array, read: int, weights: Any, norms: Norms) -> None:
    for row in range(len(d_state)):
        saved, d = record[row], d_state[row]
        for u in range(0, d.shape[1], LANES):
            d_h, z = load(d, 0, u), load(saved, UPDATE, u)
            store(saved, UPDATE, u, d_h * load(saved, CANDIDATE, u) * z * (1 - z))
            store(saved, CANDIDATE, u, d_h * z)
            store(d, 0, u, d_h * (1 - z))


@dataclass(frozen=True)
class MinGRU(Cell):
    is_recurrent = False
    record_size = 2
    norm_sizes = (2,)
    kernel_steps = _forward, _backward

    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN:
        # The units start with memories from 2 to 150 steps long.
        cell = KerasCell(self, units, ((0, -5), 0), dtype=common["dtype"])
        return keras.layers.RNN(cell, **common)

    def step(self, ops: Any, params: Params, xw: Tensor, states: Tensors, read: Tensor) -> Tensors:
        (h,), (z, candidate) = states, ops.split(xw, 2, axis=-1)
        return [h + ops.sigmoid(z) * (candidate - h)]
