"""Each row's maximum over its steps, which are `(steps, width)` and laid end to end."""

from rnnzoo.nn.kernels.jit import kernel
from rnnzoo.nn.kernels.products import Array, zeros
from rnnzoo.nn.kernels.vectors import LANES, if_greater, load, store


def row_maxima(steps: Array, lengths: Array) -> tuple[Array, Array]:
    """The maxima, and for each the first of its row's steps that has it. An empty row has zeros."""
    maxima, winners = zeros(len(lengths), steps.shape[1]), zeros(len(lengths), steps.shape[1])
    _maxima(steps, lengths, maxima, winners)
    return maxima, winners


@kernel
def _maxima(steps: Array, lengths: Array, maxima: Array, winners: Array) -> None:
    place = 0
    for row in range(len(lengths)):
        for time in range(lengths[row]):
            for u in range(0, steps.shape[1], LANES):
                x = load(steps, place, u)
                best = load(maxima, row, u) if time else x
                store(winners, row, u, if_greater(x, best, time, load(winners, row, u)))
                store(maxima, row, u, if_greater(x, best, x, best + 0 * x))  # NaN spreads.
            place += 1


def maxima_gradient(d_maxima: Array, winners: Array, lengths: Array) -> Array:
    d_steps = zeros(lengths.sum(), winners.shape[1])
    _to_winners(d_maxima, winners, lengths, d_steps)
    return d_steps


@kernel
def _to_winners(d_maxima: Array, winners: Array, lengths: Array, d_steps: Array) -> None:
    start = 0
    for row in range(len(lengths)):
        for unit in range(d_steps.shape[1] if lengths[row] else 0):
            d_steps[start + int(winners[row, unit]), unit] = d_maxima[row, unit]
        start += lengths[row]
