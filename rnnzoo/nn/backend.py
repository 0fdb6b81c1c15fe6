"""Everything that differs between Keras's backends. No other package asks which one runs.

`control` and `arrays` have what `keras.ops` lacks, on every backend. The `tf_*` modules are the
fast path: TensorFlow CPU kernels, each tested equal to the portable code that it replaces.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras

Tensor = Any
"""A tensor of the active backend, or anything that converts to one."""

NAME: str = keras.backend.backend()

_portable, _exporting = ContextVar("portable", default=False), ContextVar("export", default=False)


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


def allows_free_sizes() -> bool:
    """Whether a tensor's size may depend on values at no cost: in TensorFlow's own graphs."""
    return NAME == "tensorflow" and not is_exporting() and not in_tensorflow_xla()


def compiles_each_shape() -> bool:
    """Whether every new batch shape costs a compilation, so that shapes should be few."""
    return NAME == "jax"
