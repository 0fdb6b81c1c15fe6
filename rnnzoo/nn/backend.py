"""Which backend runs, and which of the fast paths apply.

`control` and `arrays` have what `keras.ops` lacks, on every backend. The `tf_*` modules are for
TensorFlow on a CPU, and each is tested equal to the portable code that it replaces.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras

Tensor = Any
"""A tensor of the active backend, or anything that converts to one."""
Tensors = Sequence[Tensor]

NAME: str = keras.backend.backend()

_portable, _exporting = ContextVar("portable", default=False), ContextVar("export", default=False)
_in_process = ContextVar("in_process", default=False)


@contextmanager
def portable(exporting: bool = False) -> Iterator[None]:
    """Turn the fast path off for whatever is run or traced inside the block.

    With `exporting`, keep also to the operations that every device has, and that LiteRT converts.
    """
    tokens = _portable.set(True), _exporting.set(exporting)
    try:
        yield
    finally:
        _portable.reset(tokens[0])
        _exporting.reset(tokens[1])


@contextmanager
def in_process() -> Iterator[None]:
    """Promise that what is traced inside the block runs only in this process, and is not saved."""
    token = _in_process.set(True)
    try:
        yield
    finally:
        _in_process.reset(token)


def is_exporting() -> bool:
    return _exporting.get()


def in_tensorflow_xla() -> bool:
    """Whether TensorFlow is tracing a function that XLA will compile."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


def fast_path(dtype: Any) -> bool:
    """Whether the `tf_*` kernels apply: TensorFlow, float32, no accelerator and no XLA."""
    if NAME != "tensorflow" or _portable.get():
        return False
    import tensorflow as tf

    return (
        keras.backend.standardize_dtype(dtype) == "float32"
        and all(device.device_type == "CPU" for device in tf.config.get_visible_devices())
        and not in_tensorflow_xla()
    )


def uses_kernels(dtype: Any, training: bool = False) -> bool:
    """Whether the Numba kernels apply. They are a fast path that a SavedModel cannot hold.

    Any `tf.function` of a user's may be on its way to a file, unless it trains or is a step that a
    strategy runs. The steps of Keras's `fit`, `evaluate` and `predict` are such steps.
    """
    if not fast_path(dtype):
        return False
    import tensorflow as tf

    if training or _in_process.get() or tf.executing_eagerly():
        return True
    context = tf.distribute.get_replica_context()
    with tf.Graph().as_default():  # A new graph is outside every step.
        return context is not tf.distribute.get_replica_context()


def is_eager_array(x: Any) -> bool:
    """Whether it is a TensorFlow tensor that is dense, numeric and has its value."""
    if NAME != "tensorflow":
        return False
    import tensorflow as tf

    return isinstance(x, tf.Tensor) and not tf.is_symbolic_tensor(x) and x.dtype != tf.string


def allows_free_sizes() -> bool:
    """Whether a tensor's size may depend on values at no cost: in TensorFlow's own graphs."""
    return NAME == "tensorflow" and not is_exporting() and not in_tensorflow_xla()


def compiles_each_shape() -> bool:
    """Whether every new batch shape costs a compilation, so that shapes should be few."""
    return NAME == "jax"
