"""A recurrent layer's Numba passes as one TensorFlow operation with a gradient."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.recurrent import CellKernel, LayerPass, Task
from rnnzoo.nn.tf.calling import call_gradient_kernel, call_kernel, kernel_threads
from rnnzoo.nn.tf.gradients import traced_once

_tickets = itertools.count(1)
_latest: dict[int, tuple[int, list[Task]] | None] = {}
"""For each layer in training, by its `id`: the ticket and the records of its last forward pass.

TensorFlow would copy the records on their way to the backward pass, and they are large. If a ticket
is no longer here, that pass computes them again.
"""


def run_layer(
    cell: CellKernel,
    x: Tensor,
    lengths: Tensor,
    first: Tensor,
    kept_units: Tensor,
    weights: Sequence[Tensors],
    in_training: object | None,
) -> Tensors:
    """The outputs and the last states. `LayerPass` describes the tensors.

    `in_training` is the layer, if a gradient is likely to follow.
    """
    owner = 0 if in_training is None else id(in_training)
    if owner and owner not in _latest:
        _latest[owner] = None
        weakref.finalize(in_training, _latest.pop, owner)
    flat = [tf.convert_to_tensor(weight) for way in weights for weight in way]
    operation = _operation(cell, len(weights))
    return operation(tf.constant(owner, tf.int64), x, lengths, first, kept_units, *flat)


@cache
def _operation(cell: CellKernel, ways: int) -> Callable[..., Tensors]:
    threads = kernel_threads()

    def layer_pass(x: Any, lengths: Any, first: Any, kept_units: Any, *flat: Any) -> LayerPass:
        size = len(flat) // ways
        weights = [flat[way * size : (way + 1) * size] for way in range(ways)]
        return LayerPass(cell, x, lengths, first, kept_units, weights, threads)

    def forward(owner: int, *arrays: np.ndarray) -> tuple[Any, ...]:
        outputs, last, tasks = layer_pass(*arrays).forward(keep_records=owner in _latest)
        ticket = next(_tickets)
        if owner in _latest:
            _latest[owner] = ticket, tasks
        return outputs, last, np.int64(ticket)

    def backward(owner: int, ticket: int, d_outputs: Any, d_last: Any, *arrays: Any) -> Any:
        layer, kept = layer_pass(*arrays), _latest.get(owner)
        if kept and kept[0] == ticket:
            _latest[owner], tasks = None, kept[1]
        else:
            tasks = layer.forward(keep_records=True)[2]
        return layer.backward(tasks, d_outputs, d_last)

    @traced_once
    def operation(owner: Tensor, *tensors: Tensor) -> tuple[Tensors, Callable[..., Any]]:
        *results, ticket = call_kernel(forward, [owner, *tensors], [tf.float32] * 2 + [tf.int64])

        def gradients(d_outputs: Tensor, d_last: Tensor) -> Tensors:
            inputs = [owner, ticket, d_outputs, d_last, *tensors]
            d_x, d_first, *d_weights = call_gradient_kernel(backward, inputs, len(tensors) - 2)
            return [None, d_x, None, d_first, None, *d_weights]

        return results, gradients

    return operation
