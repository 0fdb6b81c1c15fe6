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

_pass_ids = itertools.count(1)
_latest: dict[int, tuple[int, list[Task]] | None] = {}
"""For each layer in training, by its `id`: the id and the records of its last forward pass.

TensorFlow would copy the records on their way to the backward pass, and they are large. If a pass
is no longer here, the backward pass recomputes its records.
"""


def run_layer(
    cell: CellKernel,
    x: Tensor,
    lengths: Tensor,
    first: Tensor,
    dropout_mask: Tensor,
    weights: Sequence[Tensors],
    training_layer: object | None,
) -> Tensors:
    """The outputs and the last states. `LayerPass` describes the tensors.

    `training_layer` is the layer, if a gradient is likely to follow.
    """
    layer_id = 0 if training_layer is None else id(training_layer)
    if layer_id and layer_id not in _latest:
        _latest[layer_id] = None
        weakref.finalize(training_layer, _latest.pop, layer_id)
    flat = [tf.convert_to_tensor(weight) for group in weights for weight in group]
    operation = _operation(cell, len(weights))
    return operation(tf.constant(layer_id, tf.int64), x, lengths, first, dropout_mask, *flat)


@cache
def _operation(cell: CellKernel, directions: int) -> Callable[..., Tensors]:
    threads = kernel_threads()

    def layer_pass(x: Any, lengths: Any, first: Any, dropout_mask: Any, *flat: Any) -> LayerPass:
        size = len(flat) // directions
        weights = [flat[n * size : (n + 1) * size] for n in range(directions)]
        return LayerPass(cell, x, lengths, first, dropout_mask, weights, threads)

    def forward(layer_id: int, *arrays: np.ndarray) -> tuple[Any, ...]:
        outputs, last, tasks = layer_pass(*arrays).forward(keep_records=layer_id in _latest)
        pass_id = next(_pass_ids)
        if layer_id in _latest:
            _latest[layer_id] = pass_id, tasks
        return outputs, last, np.int64(pass_id)

    def backward(layer_id: int, pass_id: int, d_outputs: Any, d_last: Any, *arrays: Any) -> Any:
        layer, kept = layer_pass(*arrays), _latest.get(layer_id)
        if kept and kept[0] == pass_id:
            _latest[layer_id], tasks = None, kept[1]
        else:
            tasks = layer.forward(keep_records=True)[2]
        return layer.backward(tasks, d_outputs, d_last)

    @traced_once
    def operation(layer_id: Tensor, *tensors: Tensor) -> tuple[Tensors, Callable[..., Any]]:
        dtypes = [tf.float32, tf.float32, tf.int64]
        *results, pass_id = call_kernel(forward, [layer_id, *tensors], dtypes)

        def gradients(d_outputs: Tensor, d_last: Tensor) -> Tensors:
            inputs = [layer_id, pass_id, d_outputs, d_last, *tensors]
            d_x, d_first, *d_weights = call_gradient_kernel(backward, inputs, len(tensors) - 2)
            return [None, d_x, None, d_first, None, *d_weights]

        return results, gradients

    return operation
