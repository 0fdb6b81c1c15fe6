"""TensorFlow kernels that skip padding characters and unused embedding rows."""

import tensorflow as tf

from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.tf.gradients import traced_once


def pooled_convolution(chars: Tensor, table: Tensor, kernel: Tensor) -> Tensor:
    """Convolve each word's real characters and keep each filter's maximum.

    Args:
        chars: `(words, letters)` ids, padded on the right with 0.
        table: `(char_vocab_size, dim)`, with zeros in row 0.
        kernel: `(width, dim, filters)`, of odd width.

    Returns:
        `(words, filters)`. A word with no characters gets the lowest float.
    """
    width, dim, filters = kernel.shape
    distinct, inverse = tf.raw_ops.UniqueV2(x=chars, axis=[0])
    indices = tf.cast(tf.where(distinct > 0), tf.int32)
    padded = tf.pad(distinct, [[0, 0], [width // 2, width // 2]])
    first = indices[:, 0] * tf.shape(padded)[1] + indices[:, 1]
    windows = tf.gather(tf.reshape(padded, [-1]), first[:, None] + tf.range(width))
    vectors = tf.reshape(take(table, windows), [-1, width * dim])
    features = vectors @ tf.reshape(kernel, [width * dim, filters])
    maxima = tf.math.unsorted_segment_max(features, indices[:, 0], tf.shape(distinct)[0])
    return take(maxima, inverse)


# TensorFlow's own gradient of a gather is sparse, and is slowly made dense again.
@traced_once
def _take(table: Tensor, ids: Tensor) -> Tensors:
    rows = tf.shape(table)[0]
    return tf.gather(table, ids), lambda d: (tf.math.unsorted_segment_sum(d, ids, rows), None)


@traced_once
def _move(rows: Tensor, origins: Tensor, destinations: Tensor) -> Tensors:
    def gathered(x: Tensor, indices: Tensor) -> Tensor:
        """Zeros are written in place, which is several times as quick as a mask over all rows."""
        found, gaps = tf.gather(x, tf.maximum(indices, 0)), tf.where(indices < 0)
        zeros = tf.zeros(tf.concat([tf.shape(gaps)[:1], tf.shape(x)[1:]], axis=0), x.dtype)
        return tf.tensor_scatter_nd_update(found, gaps, zeros)

    return gathered(rows, origins), lambda d: (gathered(d, destinations), None, None)


def take(table: Tensor, ids: Tensor) -> Tensor:
    """`table[ids]`, with a dense gradient."""
    return tf.ensure_shape(_take(table, ids), [*ids.shape, *table.shape[1:]])


def move_rows(rows: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
    """`rows[origins]`, with zeros for -1. `destinations` are the places in it of `rows`, or -1."""
    return tf.ensure_shape(_move(rows, origins, destinations), [*origins.shape, *rows.shape[1:]])


def used_rows(gradient: Tensor) -> tuple[Tensor, Tensor | None]:
    """Split a sparse gradient into the values and ids of its distinct rows that are not zero."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient, None
    ids, inverse = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, inverse, tf.size(ids))
    used = tf.where(tf.reduce_any(tf.not_equal(values, 0), axis=1))[:, 0]
    return tf.gather(values, used), tf.gather(ids, used)


def adam(
    slots: Tensors, gradient: Tensor, rows: Tensor | None, rule: Tensors, decay: Tensor | None
) -> None:
    """Update a variable and its two moments in place: all of it, or only `rows`."""
    rate, beta_1, beta_2, epsilon = rule
    variable, mean, square = (slot.value.handle for slot in slots)
    if rows is None:
        if decay is not None:
            slots[0].assign_sub(slots[0] * decay)
        tf.raw_ops.ResourceApplyAdam(
            var=variable,
            m=mean,
            v=square,
            beta1_power=0.0,  # `rate` is already corrected for the moments' bias.
            beta2_power=0.0,
            lr=rate,
            beta1=beta_1,
            beta2=beta_2,
            epsilon=epsilon,
            grad=gradient,
        )
        return

    def decayed(handle: Tensor, beta: float, update: Tensor) -> Tensor:
        old = tf.raw_ops.ResourceGather(resource=handle, indices=rows, dtype=update.dtype)
        new = old + (update - old) * (1 - beta)
        tf.raw_ops.ResourceScatterUpdate(resource=handle, indices=rows, updates=new)
        return new

    step = decayed(mean, beta_1, gradient) * rate
    step /= tf.sqrt(decayed(square, beta_2, tf.square(gradient))) + epsilon
    if decay is not None:
        step += decay * tf.gather(slots[0].value, rows)
    tf.raw_ops.ResourceScatterSub(resource=variable, indices=rows, updates=step)
