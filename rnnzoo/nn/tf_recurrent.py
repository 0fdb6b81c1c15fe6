"""LSTM and GRU passes for TensorFlow on a CPU, with gradients written by hand.

Each backward loop holds only what depends on the next step. Gate derivatives and weight gradients
are computed outside it, over all steps at once, which about halves the time of a training step.
Weights have Keras's layout. Tensors are `(time, batch, width)`, and there is no mask: rows are
padded on the right, so padding cannot reach a real step.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, scan
from rnnzoo.nn.tf_gradients import traced_once


def _through_sigmoid(output: Tensor, gradient: Tensor) -> Tensor:
    return tf.raw_ops.SigmoidGrad(y=output, dy=gradient)


def _through_tanh(output: Tensor, gradient: Tensor) -> Tensor:
    return tf.raw_ops.TanhGrad(y=output, dy=gradient)


def _rows(x: Tensor) -> Tensor:
    return tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], tf.shape(x)[2]])


def _steps(rows: Tensor, like: Tensor) -> Tensor:
    return tf.reshape(rows, [tf.shape(like)[0], tf.shape(like)[1], tf.shape(rows)[1]])


def _previous(first: Tensor, states: Tensor) -> Tensor:
    return tf.concat([first[None], states[:-1]], axis=0)


def _weight_gradient(inputs: Tensor, gradient: Tensor) -> Tensor:
    return tf.matmul(_rows(inputs), _rows(gradient), transpose_a=True)


def _projection_gradients(x: Tensor, kernel: Tensor, gradient: Tensor) -> tuple[Tensor, ...]:
    """Gradients of `x @ kernel + bias` for its three arguments."""
    d_x = _steps(tf.matmul(_rows(gradient), kernel, transpose_b=True), x)
    return d_x, _weight_gradient(x, gradient), tf.reduce_sum(_rows(gradient), axis=0)


@traced_once
def lstm(
    x: Tensor, kernel: Tensor, recurrent: Tensor, bias: Tensor, h0: Tensor, c0: Tensor
) -> tuple[Tensors, Callable[..., Any]]:
    """Return `h` and `c` at every step.

    `BlockLSTMV2`'s registered gradient is wrong (it takes the gates in another order), so it must
    stay inside this custom gradient.
    """
    no_peephole = tf.zeros(tf.shape(recurrent)[:1])
    i, c, f, o, candidate, tanh_c, h = tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(x, tf.int64)[0],
        x=x,
        cs_prev=c0,
        h_prev=h0,
        w=tf.concat([kernel, recurrent], axis=0),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=bias,
        cell_clip=-1.0,
    )

    def gradients(d_hs: Tensor, d_cs: Tensor) -> Tensors:
        slopes = [
            _through_sigmoid(i, candidate),
            _through_sigmoid(f, _previous(c0, c)),
            _through_tanh(candidate, i),
            _through_sigmoid(o, tanh_c),
        ]
        back = tf.transpose(recurrent)

        def step(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
            d_h_out, d_c_out, h_by_c, slope, forget = now
            d_h = carry[0] + d_h_out
            d_c = carry[1] + d_c_out + d_h * h_by_c
            d_gates = tf.concat([d_c, d_c, d_c, d_h], axis=1) * slope
            return [d_gates @ back, d_c * forget], [d_gates]

        inputs = [d_hs, d_cs, _through_tanh(tanh_c, o), tf.concat(slopes, axis=2), f]
        inputs = [tf.convert_to_tensor(each) for each in inputs]
        (d_h0, d_c0), (d_gates,) = scan(step, [tf.zeros_like(h0)] * 2, inputs, reverse=True)
        d_x, d_kernel, d_bias = _projection_gradients(x, kernel, d_gates)
        return d_x, d_kernel, _weight_gradient(_previous(h0, h), d_gates), d_bias, d_h0, d_c0

    return (h, c), gradients


@traced_once
def gru(
    x: Tensor, kernel: Tensor, recurrent: Tensor, bias: Tensor, h0: Tensor
) -> tuple[Tensors, Callable[..., Any]]:
    """Return `h` at every step, for `reset_after=False`. Keras's `z` is the share that is kept."""
    units = tf.shape(recurrent)[0]
    sizes = [2 * units, units]
    to_gates, to_candidate = tf.split(recurrent, sizes, axis=1)

    def forward(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
        z, r = tf.split(tf.sigmoid(now[0] + carry[0] @ to_gates), 2, axis=1)
        candidate = tf.tanh(now[1] + (r * carry[0]) @ to_candidate)
        h = candidate + z * (carry[0] - candidate)
        return [h], [h, z, r, candidate]

    projected = _steps(tf.nn.bias_add(_rows(x) @ kernel, bias), x)
    _, (h, z, r, candidate) = scan(forward, [h0], tf.split(projected, sizes, axis=2))

    def gradients(d_hs: Tensor) -> Tensors:
        before = _previous(h0, h)
        from_gates, from_candidate = tf.transpose(to_gates), tf.transpose(to_candidate)

        def step(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
            d_h_out, z, r, z_slope, r_slope, candidate_slope = now
            d_h = carry[0] + d_h_out
            d_candidate = d_h * candidate_slope
            d_reset_h = d_candidate @ from_candidate
            d_gates = tf.concat([d_h * z_slope, d_reset_h * r_slope], axis=1)
            return [d_h * z + d_reset_h * r + d_gates @ from_gates], [d_gates, d_candidate]

        slopes = [
            _through_sigmoid(z, before - candidate),
            _through_sigmoid(r, before),
            _through_tanh(candidate, 1 - z),
        ]
        inputs = [tf.convert_to_tensor(d_hs), z, r, *slopes]
        (d_h0,), (d_gates, d_candidate) = scan(step, [tf.zeros_like(h0)], inputs, reverse=True)
        d_x, d_kernel, d_bias = _projection_gradients(
            x, kernel, tf.concat([d_gates, d_candidate], axis=2)
        )
        parts = [_weight_gradient(before, d_gates), _weight_gradient(r * before, d_candidate)]
        return d_x, d_kernel, tf.concat(parts, axis=1), d_bias, d_h0

    return (h,), gradients
