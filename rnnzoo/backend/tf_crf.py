"""The CRF's forward-backward pass as scaled matrix products, for TensorFlow on a CPU.

Products of probabilities are several times quicker than log-sum-exp, but can underflow. In float64,
if every factor and every forward probability is either exactly 0 or above 1e-100, no product of
three can have underflowed, so the result is exact. A batch that fails this test is done again by
the log-space code.
"""

from collections.abc import Callable

import tensorflow as tf

from rnnzoo.backend import Tensor
from rnnzoo.backend.control import Tensors, scan

_SMALLEST = 1e-100
_LOG_SMALLEST = -230.0


def forward_backward(
    emissions: Tensor,
    transitions: Tensor,
    has_next: Tensor,
    forbidden: float,
    log_space: Callable[[], Tensors],
) -> Tensors:
    """Return what `log_space` returns. `rnnzoo.crf.posterior` has the shapes and meanings."""

    def factors(scores: Tensor, axis: int | None) -> tuple[Tensor, Tensor, Tensor]:
        top = tf.stop_gradient(tf.reduce_max(scores, axis, keepdims=True))
        gaps = tf.cast(scores, tf.float64) - tf.cast(top, tf.float64)
        safe = tf.reduce_all((gaps > _LOG_SMALLEST) | (scores < forbidden / 2))
        return tf.exp(gaps), tf.cast(top, tf.float64), safe

    def log(x: Tensor) -> Tensor:
        return tf.where(x > 0, tf.math.log(tf.maximum(x, 1e-300)), tf.cast(forbidden, x.dtype))

    emitted, emitted_top, emitted_safe = factors(emissions, 2)
    moves, moves_top, moves_safe = factors(transitions, None)

    def forward(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
        joint = carry[0] * now[0]
        total = tf.reduce_sum(joint, axis=1, keepdims=True)
        alpha = tf.math.divide_no_nan(joint, total)
        predicted = alpha @ moves
        return [predicted], [alpha, predicted, total]

    _, (alphas, predicted, totals) = scan(forward, [tf.ones_like(emitted[0])], [emitted])

    def scaled() -> Tensors:
        back = tf.transpose(moves)

        def backward(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
            alpha, scale, is_last = now
            ratio = carry[0] * scale
            marginal = alpha * (ratio @ back + is_last)
            return [marginal], [marginal, ratio]

        goes_on = tf.cast(has_next, tf.float64)[..., None]
        inputs = [alphas, tf.math.divide_no_nan(goes_on, predicted), 1 - goes_on]
        _, (marginals, ratios) = scan(backward, [tf.zeros_like(alphas[0])], inputs, reverse=True)
        pairs = moves * (tf.transpose(alphas, [1, 2, 0]) @ tf.transpose(ratios, [1, 0, 2]))
        moved = tf.cast(tf.range(tf.shape(totals)[0]) > 0, tf.float64)[:, None, None]
        normalisers = (log(totals) + emitted_top + moved * moves_top)[..., 0]
        return [tf.cast(x, tf.float32) for x in (log(alphas), normalisers, marginals, pairs)]

    exact = emitted_safe & moves_safe & tf.reduce_all((alphas > _SMALLEST) | tf.equal(alphas, 0))
    return tf.cond(exact, scaled, log_space)
