"""Array operations that have a much faster form in TensorFlow than the one `keras.ops` uses."""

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


def take_along_last_axis(x: Tensor, ids: Tensor) -> Tensor:
    """`x[..., id]`, with one id a position. The gradient of `take_along_axis` is far slower."""
    if backend.NAME != "tensorflow":
        return ops.take_along_axis(x, ids[..., None], axis=-1)[..., 0]
    import tensorflow as tf

    rows = tf.reshape(x, [-1, tf.shape(x)[-1]])
    places = tf.stack([tf.range(tf.size(ids)), tf.reshape(ids, [-1])], axis=1)
    return tf.reshape(tf.gather_nd(rows, places), tf.shape(ids))


def with_column(x: Tensor, column: Tensor, values: Tensor) -> Tensor:
    """`x` of rank 3 with `x[..., column] = values`. Inside a loop, this needs no copy."""
    if backend.is_exporting():  # LiteRT has no scatter of this kind.
        is_there = ops.equal(ops.arange(ops.shape(x)[2], dtype="int32"), column)
        return ops.where(is_there, ops.expand_dims(values, 2), x)
    batch, beam, width = ops.shape(x)
    places = ops.arange(batch * beam, dtype="int32") * width + column
    flat = ops.scatter_update(ops.reshape(x, (-1,)), places[:, None], ops.reshape(values, (-1,)))
    return ops.reshape(flat, (batch, beam, width))


def argmax_last_axis(x: Tensor) -> Tensor:
    """`keras.ops.argmax` over the last axis. On TensorFlow that would be many operations."""
    if backend.NAME != "tensorflow":
        return ops.argmax(x, axis=-1)
    import tensorflow as tf

    return tf.argmax(x, axis=len(x.shape) - 1, output_type=tf.int32)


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
