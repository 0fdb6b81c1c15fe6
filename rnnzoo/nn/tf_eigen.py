"""Products and transposes that keep to a graph's limit on threads.

Where oneDNN is on, as it is by default on the newest x86 processors, TensorFlow hands it these two
in float32, and it shares them among all threads whatever the limit. It does not take the forms
below, so they stay with Eigen. Once a process has chosen its threads, oneDNN is the quicker.
"""

from collections.abc import Sequence

import tensorflow as tf

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors
from rnnzoo.nn.tf_gradients import traced_once
from rnnzoo.nn.tf_threads import has_default_threads


def matmul(a: Tensor, b: Tensor, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    if not has_default_threads():
        return tf.matmul(a, b, transpose_a, transpose_b)
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_x=transpose_a, adj_y=transpose_b)


def transpose(x: Tensor, axes: Sequence[int] = (1, 0)) -> Tensor:
    if not has_default_threads():
        return tf.transpose(x, axes)
    return tf.ensure_shape(_transpose(x, tf.constant(axes)), [x.shape[axis] for axis in axes])


@traced_once
def _transpose(x: Tensor, axes: Tensor) -> Tensors:
    """The gradient is a plain transpose, since a bitcast would stop a second derivative."""
    moved = tf.bitcast(tf.transpose(tf.bitcast(x, tf.int32), axes), tf.float32)
    return moved, lambda d: (tf.transpose(d, tf.math.invert_permutation(axes)), None)
