"""What tests of the Keras wing need: arrays, graphs and gradients."""

import keras
import numpy as np
import pytest
from keras import ops, tree

BACKEND = keras.backend.backend()

tensorflow_only = pytest.mark.skipif(BACKEND != "tensorflow", reason="needs the TensorFlow backend")


def array(value):
    return tree.map_structure(lambda x: np.asarray(ops.convert_to_numpy(x)), value)


def tensors(value):
    return tree.map_structure(ops.convert_to_tensor, value)


def in_graph(function):
    """Compile a function of tensors. PyTorch stays eager, as it is under Keras."""
    if BACKEND == "tensorflow":
        import tensorflow as tf

        return tf.function(function, autograph=False)
    if BACKEND == "jax":
        import jax

        return jax.jit(function)
    return function


def gradient_of(function):
    """The gradients of a scalar function for all its arguments."""
    if BACKEND == "jax":
        import jax

        return lambda *xs: jax.grad(lambda xs: function(*xs))(xs)

    def with_tensorflow(*xs):
        import tensorflow as tf

        with tf.GradientTape() as tape:
            tape.watch(xs)
            value = function(*xs)
        return [tf.convert_to_tensor(gradient) for gradient in tape.gradient(value, xs)]

    def with_torch(*xs):
        import torch

        xs = [x.detach().requires_grad_() for x in xs]
        return torch.autograd.grad(function(*xs), xs)

    return with_tensorflow if BACKEND == "tensorflow" else with_torch


def scattered(rng, width, *arrays, fills=None):
    """The same rows with padding put in at random places: left, right and between."""
    spread = [
        np.full((len(x), width, *x.shape[2:]), fill, x.dtype)
        for x, fill in zip(arrays, fills or [0] * len(arrays), strict=True)
    ]
    real = np.zeros((len(arrays[0]), width), bool)
    for row in real:
        row[rng.choice(width, arrays[0].shape[1], replace=False)] = True
    for wide, x in zip(spread, arrays, strict=True):
        wide[real] = x.reshape(-1, *x.shape[2:])
    return real, *spread


def slow(*values):
    """A test's parameters that only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)
