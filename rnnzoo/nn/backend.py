"""Which backend runs, and which of the fast paths apply.

Code that calls TensorFlow, JAX or PyTorch directly is in `rnnzoo.nn`: `control`, `arrays`,
`compiling`, `devices`, `replicas` and `steps` branch on the backend, and `tf/` has the fast path,
which is TensorFlow on a CPU. The only other modules that import TensorFlow are
`rnnzoo.models.fast.step_function`, the SavedModel export and those that log to TensorBoard. Layers,
the CRF and the models ask this module whether to take the fast path, and otherwise use `keras.ops`.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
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
def holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """Set a context variable for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def portable(exporting: bool = False) -> Iterator[None]:
    """Turn the fast path off for whatever is run or traced inside the block.

    With `exporting`, also keep to the operations that every device has, and that LiteRT converts.
    """
    with holding(_portable, True), holding(_exporting, exporting):
        yield


def in_process() -> AbstractContextManager[None]:
    """Promise that what is traced inside the block runs only in this process, and is not saved."""
    return holding(_in_process, True)


def is_exporting() -> bool:
    return _exporting.get()


def in_tensorflow_xla() -> bool:
    """Whether TensorFlow is tracing a function that XLA will compile."""
    import tensorflow as tf

    return tf.__internal__.get_enclosing_xla_context() is not None


def fast_path(dtype: Any) -> bool:
    """Whether `rnnzoo.nn.tf` applies: TensorFlow, float32, no accelerator and no XLA."""
    if NAME != "tensorflow" or _portable.get():
        return False
    import tensorflow as tf

    return (
        keras.backend.standardize_dtype(dtype) == "float32"
        and all(device.device_type == "CPU" for device in tf.config.get_visible_devices())
        and not in_tensorflow_xla()
    )


def uses_kernels(dtype: Any, training: bool = False) -> bool:
    """Whether the Numba kernels apply. A SavedModel cannot hold them.

    So they stay out of a user's `tf.function`, which may be saved, unless it trains or a strategy
    runs it. A strategy runs the steps of Keras's `fit`, `evaluate` and `predict`.
    """
    if not fast_path(dtype):
        return False
    import tensorflow as tf

    if training or _in_process.get() or tf.executing_eagerly():
        return True
    context = tf.distribute.get_replica_context()
    with tf.Graph().as_default():  # A new graph has the default replica context.
        return context is not tf.distribute.get_replica_context()


def is_eager_array(x: Any) -> bool:
    """Whether it is a TensorFlow tensor that is dense, numeric and has its value."""
    if NAME != "tensorflow":
        return False
    import tensorflow as tf

    return isinstance(x, tf.Tensor) and not tf.is_symbolic_tensor(x) and x.dtype != tf.string


def allows_dynamic_shapes() -> bool:
    """Whether shapes may depend on data at no cost: in TensorFlow graphs without XLA."""
    return NAME == "tensorflow" and not is_exporting() and not in_tensorflow_xla()


def compiles_each_shape() -> bool:
    """Whether every new batch shape costs a compilation, so that shapes should be few."""
    return NAME == "jax"
