"""LSTM and GRU passes for TensorFlow on a CPU, with gradients written by hand.

Weight gradients are computed outside the backward loop, over all steps at once, which about halves
the time of a training step.
Weights have Keras's layout. Tensors are `(time, batch, width)`, and there is no mask: rows are
padded on the right, so padding cannot reach a real step.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, scan
from rnnzoo.nn.tf_eigen import matmul, transpose
from rnnzoo.nn.tf_gradients import traced_once

_CLASHING_UNITS = 128
_SPARE_UNITS = 4

_scan = partial(scan, differentiated=False)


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
    return matmul(_rows(inputs), _rows(gradient), transpose_a=True)


def _projection_gradients(x: Tensor, kernel: Tensor, gradient: Tensor) -> tuple[Tensor, ...]:
    """Gradients of `x @ kernel + bias` for its three arguments."""
    d_x = _steps(matmul(_rows(gradient), kernel, transpose_b=True), x)
    return d_x, _weight_gradient(x, gradient), tf.reduce_sum(_rows(gradient), axis=0)


def lstm(x: Tensor, weights: Tensors, first: Tensors, with_c: bool) -> Tensors:
    """Return `h` at every step, and `c` if it is asked for.

    Matrix rows that start a multiple of 2 KB apart compete for the same few lines of a processor's
    cache, which slows a product by a third. Spare units, which stay at zero, move them apart.
    """
    kernel, recurrent, bias = weights
    units, run = recurrent.shape[0], _lstm_with_c if with_c else _lstm_without_c
    if units % _CLASHING_UNITS:
        return run(x, tf.concat([kernel, recurrent], axis=0), bias, *first)

    def widened(array: Tensor) -> Tensor:
        parts = tf.reshape(array, [-1, units])
        parts = tf.concat([parts, tf.zeros([tf.shape(parts)[0], _SPARE_UNITS])], axis=1)
        width = array.shape[-1] // units * (units + _SPARE_UNITS)
        return tf.reshape(parts, tf.concat([tf.shape(array)[:-1], [width]], axis=0))

    joint = tf.concat([kernel, recurrent, tf.zeros([_SPARE_UNITS, 4 * units])], axis=0)
    states = run(x, *map(widened, (joint, bias, *first)))
    return [_steps(tf.split(_rows(each), [units, _SPARE_UNITS], 1)[0], x) for each in states]


def _lstm(
    with_c: bool, x: Tensor, joint: Tensor, bias: Tensor, h0: Tensor, c0: Tensor
) -> tuple[Tensors, Callable[..., Any]]:
    """`BlockLSTMV2`, whose registered gradient is wrong: it takes the gates in another order."""
    no_peephole = tf.zeros(tf.shape(h0)[1:])
    i, c, f, o, candidate, tanh_c, h = tf.raw_ops.BlockLSTMV2(
        seq_len_max=tf.shape(x, tf.int64)[0],
        x=x,
        cs_prev=c0,
        h_prev=h0,
        w=joint,
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=bias,
        cell_clip=-1.0,
    )

    def gradients(d_hs: Tensor, *d_cs: Tensor) -> Tensors:
        kernel, recurrent = joint[: tf.shape(x)[2]], joint[tf.shape(x)[2] :]
        back = transpose(recurrent)

        def step(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
            c_before, i, f, o, candidate, tanh_c, d_h_out, *d_c_out = now
            d_h = carry[0] + d_h_out
            d_c = sum(d_c_out, carry[1]) + _through_tanh(tanh_c, d_h * o)
            parts = [
                _through_sigmoid(i, d_c * candidate),
                _through_sigmoid(f, d_c * c_before),
                _through_tanh(candidate, d_c * i),
                _through_sigmoid(o, d_h * tanh_c),
            ]
            d_gates = tf.concat(parts, axis=1)
            return [d_gates @ back, d_c * f], [d_gates]

        inputs = [_previous(c0, c), i, f, o, candidate, tanh_c, d_hs, *d_cs]
        inputs = [tf.convert_to_tensor(each) for each in inputs]
        (d_h0, d_c0), (d_gates,) = _scan(step, [tf.zeros_like(h0)] * 2, inputs, reverse=True)
        d_x, d_kernel, d_bias = _projection_gradients(x, kernel, d_gates)
        d_recurrent = _weight_gradient(h[:-1], d_gates[1:])  # In two parts, which copies no `h`.
        d_recurrent += _weight_gradient(h0[None], d_gates[:1])
        return d_x, tf.concat([d_kernel, d_recurrent], axis=0), d_bias, d_h0, d_c0

    return (h, c) if with_c else (h,), gradients


_lstm_with_c = traced_once(lambda *tensors: _lstm(True, *tensors))
_lstm_without_c = traced_once(lambda *tensors: _lstm(False, *tensors))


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

    projected = _steps(tf.nn.bias_add(matmul(_rows(x), kernel), bias), x)
    _, (h, z, r, candidate) = _scan(forward, [h0], tf.split(projected, sizes, axis=2))

    def gradients(d_hs: Tensor) -> Tensors:
        before = _previous(h0, h)
        from_gates, from_candidate = transpose(to_gates), transpose(to_candidate)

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
        (d_h0,), (d_gates, d_candidate) = _scan(step, [tf.zeros_like(h0)], inputs, reverse=True)
        d_x, d_kernel, d_bias = _projection_gradients(
            x, kernel, tf.concat([d_gates, d_candidate], axis=2)
        )
        parts = [_weight_gradient(before, d_gates), _weight_gradient(r * before, d_candidate)]
        return d_x, d_kernel, tf.concat(parts, axis=1), d_bias, d_h0

    return (h,), gradients
