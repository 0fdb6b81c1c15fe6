"""Compiling a model's functions once, for arrays of any batch size and length."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import keras
from keras import ops, tree

from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensors

MAX_CACHED = 8
"""The size of each model's LRU cache. Every beam size needs a function, of some megabytes."""

_tracing = threading.RLock()  # Keras's layers keep state while they are called.


class _Cache:
    """A model's compiled functions, hidden from Keras's attribute tracking and saving."""

    def __init__(self) -> None:
        self.by_key: OrderedDict[Hashable, Callable[..., Any]] = OrderedDict()


def infer(model: keras.Model, key: Hashable, function: Callable[..., Any], *arrays: Any) -> Any:
    """Call a function of `model` on arrays, compiling it the first time that `key` is seen."""
    with _tracing:
        cache = vars(model).setdefault("_rnnzoo_functions", _Cache()).by_key
        run = cache[key] = cache.pop(key, None) or compiled(function, model)
        if len(cache) > MAX_CACHED:
            cache.popitem(last=False)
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
                    traces.append(traced(function, dynamic_specs(arguments)))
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


def dynamic_specs(arrays: Any) -> Any:
    """`TensorSpec`s with dynamic axes, except the last axis of float features and of tag sets."""
    import tensorflow as tf

    if isinstance(arrays, dict):  # The number of n-gram weights varies with the text.
        return {
            k: tf.TensorSpec([None] * x.ndim, x.dtype) if k == "ngram_weights" else dynamic_specs(x)
            for k, x in arrays.items()
        }
    if isinstance(arrays, list | tuple):
        return type(arrays)(map(dynamic_specs, arrays))
    shape: list[int | None] = [None] * arrays.ndim
    if arrays.ndim > {"f": 1, "b": 2}.get(arrays.dtype.kind, arrays.ndim):
        shape[-1] = arrays.shape[-1]
    return tf.TensorSpec(shape, arrays.dtype)
