"""The CRF's Numba passes as TensorFlow operations.

Tensors are packed: `(rows, time, ...)`, in either layout of `rnnzoo.nn.packing`.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import tensorflow as tf

from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels import crf
from rnnzoo.nn.packing import Packing
from rnnzoo.nn.tf.calling import call_gradient_kernel, call_kernel, kernel_threads
from rnnzoo.nn.tf.gradients import traced_once


def _threaded(kernel: Callable[..., Any]) -> Callable[..., Any]:
    return partial(kernel, threads=kernel_threads())


def _arguments(emissions: Tensor, transitions: Tensor, packing: Packing) -> Tensors:
    steps = tf.reshape(emissions, [-1, tf.shape(transitions)[0]])
    return [steps, transitions, packing.starts, packing.lengths]


def _like(x: Tensor, emissions: Tensor, rank: int) -> Tensor:
    packed = tf.reshape(x, tf.shape(emissions)[:rank])
    packed.set_shape(emissions.shape[:rank])
    return packed


def _forward(*arguments: Tensor) -> Tensors:
    return call_kernel(_threaded(crf.forward), arguments, [tf.float64, tf.float32])


def step_normalisers(emissions: Tensor, transitions: Tensor, packing: Packing) -> Tensor:
    """See `rnnzoo.crf.posterior.step_normalisers`."""
    return _like(_normalisers(*_arguments(emissions, transitions, packing)), emissions, 2)


@traced_once
def _normalisers(steps: Tensor, *chain: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensors]]:
    log_alphas, normalisers = _forward(steps, *chain)

    def gradients(weights: Tensor) -> Tensors:
        inputs = [log_alphas, *chain, weights]
        return [*call_gradient_kernel(_threaded(crf.backward), inputs, 2), None, None]

    return normalisers, gradients


def posterior(
    emissions: Tensor, transitions: Tensor, mask: Tensor, portable: Callable[..., Tensors]
) -> Tensors:
    """What `portable` gives for these three. It is run only if a gradient is asked for."""
    found = _posterior(portable)(emissions, transitions, mask)
    return [_like(x, emissions, rank) for x, rank in zip(found, (3, 2, 3), strict=True)]


@cache
def _posterior(portable: Callable[..., Tensors]) -> Callable[..., Tensors]:
    @traced_once
    def operation(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Any:
        steps, *chain = _arguments(emissions, transitions, Packing(mask, keep_width=True))
        log_alphas, normalisers = _forward(steps, *chain)
        inputs = [log_alphas, *chain, tf.ones_like(normalisers)]
        marginals, _ = call_kernel(_threaded(crf.backward), inputs, [tf.float32] * 2)

        def gradients(*given: Tensor) -> Tensors:
            with tf.GradientTape() as tape:
                tape.watch(scores := [emissions, transitions])
                outputs = list(portable(emissions, transitions, mask))
            return [*tape.gradient(outputs, scores, list(given)), None]

        found = (tf.cast(log_alphas, tf.float32), 3), (normalisers, 2), (marginals, 3)
        return [_like(x, emissions, rank) for x, rank in found], gradients

    return operation


def viterbi(emissions: Tensor, transitions: Tensor, packing: Packing) -> Tensor:
    """Each packed step's best tag."""
    arguments = _arguments(emissions, transitions, packing)
    tags = tf.numpy_function(_threaded(crf.viterbi), arguments, tf.int32, stateful=False)
    return _like(tags, emissions, 2)
