"""Compiling a model's functions once, for arrays of any batch size and length."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import keras
from keras import ops, tree

from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensors

MAX_KEPT = 8
"""Compiled functions for each model. Every beam size needs its own, and takes megabytes."""

_tracing = threading.RLock()  # Keras's layers keep state while they are called.


class _Cache:
    """A model's compiled functions, out of sight of Keras's tracking and saving."""

    def __init__(self) -> None:
        self.by_key: OrderedDict[Hashable, Callable[..., Any]] = OrderedDict()


def infer(model: keras.Model, key: Hashable, function: Callable[..., Any], *arrays: Any) -> Any:
    """Call a function of `model` on arrays, compiling it the first time that `key` is seen."""
    with _tracing:
        kept = vars(model).setdefault("_rnnzoo_functions", _Cache()).by_key
        run = kept[key] = kept.pop(key, None) or compiled(function, model)
        if len(kept) > MAX_KEPT:
            kept.popitem(last=False)
    return run(*arrays)


def compiled(function: Callable[..., Any], model: keras.Model | None = None) -> Callable[..., Any]:
    """Compile an inference function that reads `model`. It takes and returns NumPy arrays.

    TensorFlow traces it once, for any size of the first two axes (batch and time).
    """
    run: Callable[..., Any]
    if backend.NAME == "tensorflow":
        import tensorflow as tf

        traces: list[Any] = []

        def run(*arguments: Any) -> Any:
            with _tracing:
                if not traces:
                    traces.append(traced(function, loose_specs(arguments)))
            return traces[0](*tree.map_structure(tf.constant, arguments))

    elif backend.NAME == "jax":
        import jax

        variables = model.variables if model else []

        @jax.jit
        def stateless(values: Tensors, arguments: Any) -> Any:
            with keras.StatelessScope(list(zip(variables, values, strict=True))):
                return function(*arguments)

        def run(*arguments: Any) -> Any:
            with _tracing:
                return stateless([variable.value for variable in variables], arguments)

    else:
        import torch

        def run(*arguments: Any) -> Any:
            with torch.no_grad():
                return function(*tree.map_structure(ops.convert_to_tensor, arguments))

    return lambda *arguments: tree.map_structure(ops.convert_to_numpy, run(*arguments))


def traced(function: Callable[..., Any], specs: Any) -> Any:
    """One TensorFlow graph for arguments that fit `specs`. Calling it skips all dispatch."""
    import tensorflow as tf

    with backend.in_process():
        return tf.function(function, input_signature=specs, autograph=False).get_concrete_function()


def loose_specs(arrays: Any) -> Any:
    """Leave every axis free, but for the last axis of real-valued features or tag sets."""
    import tensorflow as tf

    if isinstance(arrays, dict):  # The n-grams' weights are as many as a text has.
        return {
            k: tf.TensorSpec([None] * x.ndim, x.dtype) if k == "ngram_weights" else loose_specs(x)
            for k, x in arrays.items()
        }
    if isinstance(arrays, list | tuple):
        return type(arrays)(map(loose_specs, arrays))
    shape: list[int | None] = [None] * arrays.ndim
    if arrays.ndim > {"f": 1, "b": 2}.get(arrays.dtype.kind, arrays.ndim):
        shape[-1] = arrays.shape[-1]
    return tf.TensorSpec(shape, arrays.dtype)
