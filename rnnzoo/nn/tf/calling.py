"""Calling the Numba kernels from a TensorFlow graph."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensorflow as tf

from rnnzoo.cores import usable_cores
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels import pooling
from rnnzoo.nn.kernels.dropout import dropout_factors
from rnnzoo.nn.tf.gradients import traced_once


def call_kernel(function: Callable[..., Any], inputs: Tensors, dtypes: Sequence[Any]) -> Tensors:
    """The outputs have no static shape and no gradient."""
    return tf.nest.flatten(tf.numpy_function(function, inputs, dtypes, stateful=False))


def call_gradient_kernel(function: Callable[..., Any], inputs: Tensors, count: int) -> Tensors:
    """`count` gradients. Differentiating them again is an error, and does not give zero."""

    @tf.custom_gradient
    def call(*tensors: Tensor) -> tuple[Tensors, Callable[..., Tensors]]:
        def refuse(*_: Tensor) -> Tensors:
            message = "rnnzoo's CPU kernels have no second derivative. Compute it in float64."
            with tf.control_dependencies([tf.Assert(False, [message])]):
                return [tf.identity(x) if x.dtype.is_floating else None for x in tensors]

        return call_kernel(function, tensors, [tf.float32] * count), refuse

    return call(*map(tf.identity, inputs))  # Some are of the forward graph, which `refuse` is not.


def dropout(x: Tensor, rate: float, seed: Tensor) -> Tensor:
    """`seed` is a state of a Keras `SeedGenerator`."""
    bits = tf.random.stateless_uniform([], tf.cast(seed, tf.int32), None, None, tf.uint64)
    draw = partial(dropout_factors, rate=rate)
    factors = tf.numpy_function(draw, [tf.shape(x), bits], tf.float32, stateful=False)
    factors.set_shape(x.shape)
    return x * factors


@traced_once
def row_maxima(steps: Tensor, lengths: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensors]]:
    maxima, winners = call_kernel(pooling.row_maxima, [steps, lengths], [tf.float32] * 2)

    def gradients(d_maxima: Tensor) -> Tensors:
        inputs = [d_maxima, winners, lengths]
        return [*call_gradient_kernel(pooling.maxima_gradient, inputs, 1), None]

    return maxima, gradients


def kernel_threads() -> int:
    """All cores, unless the process has limited both of TensorFlow's thread pools."""
    chosen = tf.config.threading
    intra = chosen.get_intra_op_parallelism_threads() or _variable("TF_NUM_INTRAOP_THREADS")
    inter = chosen.get_inter_op_parallelism_threads() or _variable("TF_NUM_INTEROP_THREADS")
    return max(intra, inter, 1) if intra and inter else usable_cores()


def _variable(name: str) -> int:
    return int(os.environ.get(name) or 0)
