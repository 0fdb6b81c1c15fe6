"""Custom gradients that do not keep models alive."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from rnnzoo.nn.backend import Tensor


def traced_once(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """`tf.custom_gradient`, in a function of its own that takes tensors of any size.

    Each trace of a custom gradient enters a registry for the life of the process, and holds on to
    the graph around it. Traced inside a model, it would keep that model's graph and weights, and a
    search would grow with every trial.
    """

    @functools.cache
    def function(*kinds: tuple[int, Any]) -> Any:
        specs = [tf.TensorSpec([None] * rank, dtype) for rank, dtype in kinds]
        return tf.function(tf.custom_gradient(kernel), input_signature=specs, autograph=False)

    @functools.wraps(kernel)
    def call(*tensors: Tensor) -> Any:
        return function(*((len(x.shape), x.dtype) for x in tensors))(*tensors)

    return call
