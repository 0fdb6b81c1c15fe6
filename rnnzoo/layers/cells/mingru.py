"""The minimal GRU of Feng et al. 2024, whose gate and candidate read only the input.

z = σ(Wz·x + b)    ĥ = Wh·x + b    h = (1−z)⊙h₋₁ + z⊙ĥ
"""

from dataclasses import dataclass
from typing import Any

import keras

from rnnzoo.layers.cells.base import Cell, KerasCell, Own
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
        now, h = record[row], state[row]
        for u in range(0, h.shape[1], LANES):
            z, gap = sigmoid(load(now, UPDATE, u)), load(now, CANDIDATE, u) - load(h, 0, u)
            store(now, UPDATE, u, z)
            store(now, CANDIDATE, u, gap)
            store(h, 0, u, load(h, 0, u) + z * gap)


@subroutine
def _backward(record: Array, d_state: Array, read: int, weights: Any, norms: Norms) -> None:
    for row in range(len(d_state)):
        now, d = record[row], d_state[row]
        for u in range(0, d.shape[1], LANES):
            d_h, z = load(d, 0, u), load(now, UPDATE, u)
            store(now, UPDATE, u, d_h * load(now, CANDIDATE, u) * z * (1 - z))
            store(now, CANDIDATE, u, d_h * z)
            store(d, 0, u, d_h * (1 - z))


@dataclass(frozen=True)
class MinGRU(Cell):
    is_recurrent = False
    record_size = 2
    norm_sizes = (2,)
    kernel_steps = _forward, _backward

    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN:
        return keras.layers.RNN(KerasCell(self, units, (0, 0), dtype=common["dtype"]), **common)

    def step(self, ops: Any, own: Own, projected: Tensor, states: Tensors, read: Tensor) -> Tensors:
        (h,), (z, candidate) = states, ops.split(projected, 2, axis=-1)
        return [h + ops.sigmoid(z) * (candidate - h)]
