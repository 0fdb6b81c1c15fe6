"""Max pooling over time, on the `(steps, width)` concatenation of a batch's rows."""

from rnnzoo.nn.kernels.jit import kernel
from rnnzoo.nn.kernels.products import Array, zeros
from rnnzoo.nn.kernels.vectors import LANES, if_greater, load, store


def row_maxima(steps: Array, lengths: Array) -> tuple[Array, Array]:
    """The maxima, and the first time step at which each occurs. An empty row has zeros."""
    maxima, argmax = zeros(len(lengths), steps.shape[1]), zeros(len(lengths), steps.shape[1])
    _maxima(steps, lengths, maxima, argmax)
    return maxima, argmax


@kernel
def _maxima(steps: Array, lengths: Array, maxima: Array, argmax: Array) -> None:
    position = 0
    for row in range(len(lengths)):
        for time in range(lengths[row]):
            for u in range(0, steps.shape[1], LANES):
                x = load(steps, position, u)
                best = load(maxima, row, u) if time else x
                store(argmax, row, u, if_greater(x, best, time, load(argmax, row, u)))
                store(maxima, row, u, if_greater(x, best, x, best + 0 * x))  # NaN spreads.
            position += 1


def maxima_gradient(d_maxima: Array, argmax: Array, lengths: Array) -> Array:
    d_steps = zeros(lengths.sum(), argmax.shape[1])
    _scatter_to_argmax(d_maxima, argmax, lengths, d_steps)
    return d_steps


@kernel
def _scatter_to_argmax(d_maxima: Array, argmax: Array, lengths: Array, d_steps: Array) -> None:
    start = 0
    for row in range(len(lengths)):
        for unit in range(d_steps.shape[1] if lengths[row] else 0):
            d_steps[start + int(argmax[row, unit]), unit] = d_maxima[row, unit]
        start += lengths[row]
