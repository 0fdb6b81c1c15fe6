"""The order in which a kernel visits the steps of concatenated rows."""

from typing import NamedTuple

import numpy as np

from rnnzoo.nn.kernels.jit import kernel
from rnnzoo.nn.kernels.products import Array


class Schedule(NamedTuple):
    """All rows' first steps, then their second steps, and so on, as in PyTorch's `PackedSequence`.

    The longest row comes first, so the rows that have a step t are the first few.

    Attributes:
        positions: Each visited step's index among the batch's steps.
        bounds: Time t has the visits from `bounds[t]` up to `bounds[t + 1]`.
    """

    positions: Array
    bounds: Array


def schedule_of(starts: Array, lengths: Array, reverse: bool = False) -> Schedule:
    """For some rows of a batch, which are given longest first."""
    longest = lengths[0] if len(lengths) else 0
    schedule = Schedule(np.empty(lengths.sum(), np.intp), np.zeros(longest + 1, np.intp))
    _fill(*schedule, starts, lengths, reverse)
    return schedule


@kernel
def _fill(positions: Array, bounds: Array, starts: Array, lengths: Array, reverse: bool) -> None:
    for time in range(len(bounds) - 1):
        row = 0
        while row < len(lengths) and lengths[row] > time:
            step = lengths[row] - 1 - time if reverse else time
            positions[bounds[time] + row] = starts[row] + step
            row += 1
        bounds[time + 1] = bounds[time] + row
