"""The CRF's forward-backward pass as scaled matrix products, for TensorFlow on a CPU.

Products of probabilities are several times quicker than log-sum-exp, but can underflow. In float64,
if every factor and every forward probability is either exactly 0 or above 1e-100, no product of
three can have underflowed, so the result is exact. A batch that fails this test is done again by
the log-space code.
"""

from collections.abc import Callable

import tensorflow as tf

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, scan
from rnnzoo.nn.tf_gradients import traced_once

_SMALLEST = 1e-100
_LOG_SMALLEST = -230.0


def forward_backward(
    emissions: Tensor,
    transitions: Tensor,
    has_next: Tensor,
    forbidden: float,
    log_space: Callable[[], Tensors],
) -> tuple[Tensors, Callable[[Tensor], Tensor]]:
    """Return the parts of a `rnnzoo.crf.posterior.Posterior`, with time as the first axis."""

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
        return [alpha @ moves], [alpha, total]

    _, (alphas, totals) = scan(forward, [tf.ones_like(emitted[0])], [emitted])

    def scaled() -> Tensors:
        back = tf.transpose(moves)

        def backward(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
            beta = carry[0] @ back + now[1]
            return [beta * now[0]], [beta]

        # A tag that cannot be reached passes nothing back, so no beta can overflow.
        goes_on = tf.cast(has_next, tf.float64)[..., None]
        scales = emitted * tf.sign(alphas) * tf.math.divide_no_nan(tf.roll(goes_on, 1, 0), totals)
        inputs, last = [scales, 1 - goes_on], [tf.zeros_like(alphas[0])]
        _, (betas,) = scan(backward, last, inputs, reverse=True)
        moved = tf.cast(tf.range(tf.shape(totals)[0]) > 0, tf.float64)[:, None, None]
        normalisers = (log(totals) + emitted_top + moved * moves_top)[..., 0]
        found = [tf.cast(x, tf.float32) for x in (log(alphas), normalisers, alphas * betas)]
        return [*found, tf.zeros([0, *moves.shape]), betas * scales]

    exact = emitted_safe & moves_safe & tf.reduce_all((alphas > _SMALLEST) | tf.equal(alphas, 0))
    *found, pairs, ratios = tf.cond(exact, scaled, lambda: [*log_space(), tf.zeros_like(alphas)])
    parts = [tf.stop_gradient(each) for each in (moves, alphas, ratios, pairs)]
    return found, lambda transitions: _by_transitions(transitions, *parts)


@traced_once
def _by_transitions(
    transitions: Tensor, moves: Tensor, alphas: Tensor, ratios: Tensor, pairs: Tensor
) -> tuple[Tensor, Callable[[Tensor], Tensors]]:
    """Zeros whose gradient is the expected transitions, from one product for the whole batch.

    If the batch was done in log space, `ratios` are zero and `pairs` has each row's own.
    """

    def gradients(weights: Tensor) -> Tensors:
        flat = [-1, tf.shape(moves)[0]]
        weighted = tf.reshape(alphas[:-1] * tf.cast(weights, tf.float64)[:, None], flat)
        scaled = moves * tf.matmul(weighted, tf.reshape(ratios[1:], flat), transpose_a=True)
        own = tf.reduce_sum(weights[: tf.shape(pairs)[0], None, None] * pairs, axis=0)
        return [tf.cast(scaled, tf.float32) + own, None, None, None, None]

    return tf.zeros(tf.shape(alphas)[1:2]), gradients
