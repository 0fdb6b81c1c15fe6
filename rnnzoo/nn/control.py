"""Loops, run-time checks and sums over replicas, which behave alike on every backend."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from keras import ops

from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor, Tensors


def scan(
    step: Callable[[Tensors, Tensors], tuple[Tensors, Tensors]],
    carry: Tensors,
    inputs: Tensors,
    reverse: bool = False,
) -> tuple[Tensors, Tensors]:
    """Run `carry, outputs = step(carry, slices)` along axis 0 of `inputs`, and stack the outputs.

    Unlike `keras.ops.scan` on TensorFlow, the outputs may differ from the carry in shape and dtype.
    """
    if backend.NAME == "tensorflow":
        return _tensorflow_scan(step, carry, inputs, reverse)

    def listed(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        carry, outputs = step(carry, slices)
        return list(carry), list(outputs)

    if backend.NAME == "jax":
        import jax

        return jax.lax.scan(listed, list(carry), list(inputs), reverse=reverse)
    order = -1 if reverse else 1
    rows = []
    for slices in list(zip(*inputs, strict=True))[::order]:
        carry, outputs = step(carry, slices)
        rows.append(outputs)
    return carry, [ops.stack(list(column)) for column in zip(*rows[::order], strict=True)]


def _with_shape(x: Tensor, shape: Any) -> Tensor:
    """Tell TensorFlow a shape. Unlike `ensure_shape`, this adds no operation to a loop."""
    x.set_shape(shape)
    return x


def _tensorflow_scan(
    step: Callable[..., Any], carry: Tensors, inputs: Tensors, reverse: bool
) -> tuple[Tensors, Tensors]:
    import tensorflow as tf

    length = tf.shape(inputs[0])[0]
    # With plain indexing, the gradient's time would grow with the square of the length.
    readers = [tf.TensorArray(x.dtype, length).unstack(x).read for x in inputs]

    def advance(count: Tensor, carry: Tensors) -> tuple[Tensor, Tensors, Tensors]:
        time = length - 1 - count if reverse else count
        return time, *step(carry, [read(time) for read in readers])

    def body(count: Tensor, before: Tensors, stacks: Tensors) -> tuple[Tensor, Tensors, Tensors]:
        time, carry, outputs = advance(count, before)
        carry = list(map(_with_shape, carry, (old.shape for old in before)))
        return count + 1, carry, [s.write(time, y) for s, y in zip(stacks, outputs, strict=True)]

    def stack_with(y: Tensor) -> Any:
        if backend.is_exporting():  # LiteRT cannot convert an array that starts without a shape.
            return tf.TensorArray(y.dtype, length).unstack(tf.repeat([y], length, axis=0))
        return tf.TensorArray(y.dtype, length).write(time, y)

    # The first step runs outside the loop, and tells the dtypes and shapes of the outputs.
    time, carry, outputs = advance(0, carry)
    _, carry, stacks = tf.while_loop(
        lambda count, *_: count < length,
        body,
        (1, list(carry), list(map(stack_with, outputs))),
        # XLA sizes the gradient's buffers with it. Elsewhere it is one more test at each step.
        maximum_iterations=None if backend.allows_dynamic_shapes() else length,
        parallel_iterations=1,
    )
    return carry, [stack.stack() for stack in stacks]


def while_loop(
    condition: Callable[..., Tensor],
    body: Callable[..., Tensors],
    loop: Tensors,
    shrinks: bool = False,
) -> Tensors:
    """`keras.ops.while_loop`, for a body whose shapes TensorFlow cannot infer to be constant.

    If it `shrinks`, its tensors may lose rows from one pass to the next. JAX does not allow that.
    """
    if backend.NAME != "tensorflow":
        return ops.while_loop(condition, body, loop)
    import tensorflow as tf

    loop = [tf.convert_to_tensor(x) for x in loop]
    shapes = [
        tf.TensorShape([None, *x.shape[1:]]) if shrinks and x.shape.rank else x.shape for x in loop
    ]
    return tf.while_loop(
        condition, lambda *old: list(map(_with_shape, body(*old), shapes)), loop, shapes
    )


def require(condition: Tensor, value: Tensor, message: str) -> Tensor:
    """Return the float tensor `value` if `condition` holds everywhere, or raise `message`.

    Code that XLA compiles cannot raise, so there `value` turns into NaN.
    """
    holds = ops.all(condition)
    if backend.NAME == "tensorflow":
        import tensorflow as tf

        if tf.executing_eagerly():
            is_concrete = True
        elif backend.in_tensorflow_xla():
            is_concrete = False
        else:
            with tf.control_dependencies([tf.raw_ops.Assert(condition=holds, data=[message])]):
                return tf.identity(value)
    elif backend.NAME == "jax":
        import jax

        is_concrete = not isinstance(holds, jax.core.Tracer)
    else:
        is_concrete = not holds.is_meta
    if not is_concrete:
        return value * ops.cast(ops.where(holds, 1.0, np.nan), value.dtype)
    if not holds:
        raise ValueError(message)
    return value


def batch_mean(losses: Tensor, penalties: Tensors) -> Tensor:
    """This replica's part of: the mean of `(batch,)` losses over all replicas, plus penalties."""
    total, rows = ops.sum(losses), ops.cast(ops.shape(losses)[0], losses.dtype)
    penalty = sum(ops.cast(ops.sum(each), losses.dtype) for each in penalties)
    if backend.NAME == "tensorflow":
        import tensorflow as tf

        replicas = tf.distribute.get_replica_context()
        if replicas is not None and (count := replicas.num_replicas_in_sync) > 1:
            local = tf.stack([tf.stop_gradient(total), rows])
            whole, rows = tf.unstack(replicas.all_reduce("SUM", local))
            # The gradient stays local. The value is the mean over replicas, which Keras logs.
            total += tf.stop_gradient(whole / count - total)
            return total / rows + penalty / count
    return total / rows + penalty


def map_prediction(function: Callable[[Any], Any], stepped: Any) -> Any:
    """Apply `function` to what `Model.predict_step` predicted. JAX returns state beside it."""
    if backend.NAME == "jax":
        return function(stepped[0]), *stepped[1:]
    return function(stepped)


def padded(predictions: Any, fill: int) -> np.ndarray:
    """Pad what `Model.predict` returned. TensorFlow makes it ragged when batches differ in time."""
    if isinstance(predictions, np.ndarray):
        return predictions
    return predictions.to_tensor(fill).numpy()


def summed_over_replicas(gradients: Tensors, dense: Sequence[bool]) -> Tensors:
    """Add up all replicas' gradients. Those marked `dense` are not left as sparse slices."""
    if backend.NAME != "tensorflow":
        return gradients
    import tensorflow as tf

    pairs = zip(gradients, dense, strict=True)
    gradients = [tf.convert_to_tensor(gradient) if fill else gradient for gradient, fill in pairs]
    replicas = tf.distribute.get_replica_context()
    if replicas is None or replicas.num_replicas_in_sync == 1:
        return gradients
    return replicas.all_reduce("SUM", gradients)
