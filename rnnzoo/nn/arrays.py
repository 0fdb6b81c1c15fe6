"""Array operations for which TensorFlow has a much cheaper way than `keras.ops` takes."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor


def take_rows(table: Any, ids: Tensor) -> Tensor:
    """`table[ids]`. On TensorFlow, `keras.ops.take` would first copy all of a weight."""
    if backend.NAME != "tensorflow":
        return ops.take(table, ids, axis=0)
    import tensorflow as tf

    return tf.gather(table.value if isinstance(table, keras.Variable) else table, ids)


def row_argmax(rows: Tensor) -> Tensor:
    """`keras.ops.argmax` of each row. On TensorFlow that is many operations, too dear in a loop."""
    if backend.NAME != "tensorflow":
        return ops.argmax(rows, axis=1)
    import tensorflow as tf

    return tf.argmax(rows, axis=1, output_type=tf.int32)


def transposed(x: Tensor, axes: Sequence[int]) -> Tensor:
    """`keras.ops.transpose`, which on TensorFlow can wake every thread for a small array."""
    if not backend.fast_path(x.dtype):
        return ops.transpose(x, axes)
    from rnnzoo.nn import tf_eigen

    return tf_eigen.transpose(x, axes)


def squared_norm(x: Tensor) -> Tensor:
    """The sum of squares. TensorFlow has a kernel that needs no second array."""
    if backend.NAME != "tensorflow":
        return ops.sum(ops.square(x))
    import tensorflow as tf

    return 2 * tf.nn.l2_loss(x)


def resized(x: Tensor, time: Tensor) -> Tensor:
    """Cut axis 1 to `time` steps, or pad it with zeros. At that size, nothing is copied."""
    have, rest = ops.shape(x)[1], [(0, 0)] * (len(x.shape) - 2)
    if isinstance(time, int) and isinstance(have, int):
        return x[:, :time] if time <= have else ops.pad(x, [(0, 0), (0, time - have), *rest])
    import tensorflow as tf  # Only it has sizes that are not yet known.

    wide = tf.pad(x, [(0, 0), (0, tf.maximum(time - have, 0)), *rest])
    cut = tf.slice(wide, [0] * len(x.shape), [-1, time, *[-1] * len(rest)])
    cut.set_shape([x.shape[0], None, *x.shape[2:]])
    return cut
