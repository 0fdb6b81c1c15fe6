"""Layer normalisation inside a recurrent step, and its gradient.

Each function takes a `Norm`, or None for a cell without one. Numba then compiles no code for it.
"""

from typing import NamedTuple

import numpy as np

from rnnzoo.nn.kernels.jit import subroutine
from rnnzoo.nn.kernels.products import Array, add_product, planes
from rnnzoo.nn.kernels.vectors import LANES, lane_sum, load, store

EPSILON = 1e-3
"""It is added to the variance, as in Keras and tensorflow-addons."""
GAIN, OFFSET = range(2)


class Norm(NamedTuple):
    """One of a cell's normalisations.

    Attributes:
        weights: `(2, width)`: its gains and its offsets.
        gradients: Those of `weights`, which each backward step accumulates.
        begin: The first of the record's planes that hold its input, then that input standardised,
            and in the end the input's gradient.
        end: The plane after those. It keeps the inverse of each row's deviation.
    """

    weights: Array
    gradients: Array
    begin: int
    end: int


@subroutine
def _add_normalised(total: Array, record: Array, norm: Norm) -> None:
    values, width = planes(record, norm.begin, norm.end), total.shape[1]
    for row in range(len(values)):
        sums = load(values, row, 0)
        for u in range(LANES, width, LANES):
            sums += load(values, row, u)
        mean, squares = lane_sum(sums) / width, 0 * sums
        for u in range(0, width, LANES):
            store(values, row, u, load(values, row, u) - mean)
            centred = load(values, row, u)  # With zeros past the row's end.
            squares += centred * centred
        scale = record[row, norm.end, 0] = 1 / np.sqrt(lane_sum(squares) / width + EPSILON)
        for u in range(0, width, LANES):
            standard = load(values, row, u) * scale
            store(values, row, u, standard)
            normalised = standard * load(norm.weights, GAIN, u) + load(norm.weights, OFFSET, u)
            store(total, row, u, load(total, row, u) + normalised)


@subroutine
def _input_gradient(d_total: Array, record: Array, norm: Norm) -> None:
    values, width = planes(record, norm.begin, norm.end), d_total.shape[1]
    for row in range(len(values)):
        sums = products = 0 * load(values, row, 0)
        for u in range(0, width, LANES):
            d, standard = load(d_total, row, u), load(values, row, u)
            store(norm.gradients, GAIN, u, load(norm.gradients, GAIN, u) + d * standard)
            store(norm.gradients, OFFSET, u, load(norm.gradients, OFFSET, u) + d)
            d_standard = d * load(norm.weights, GAIN, u)
            sums, products = sums + d_standard, products + d_standard * standard
        mean, slope = lane_sum(sums) / width, lane_sum(products) / width
        for u in range(0, width, LANES):
            d_standard = load(d_total, row, u) * load(norm.weights, GAIN, u)
            d_input = d_standard - mean - slope * load(values, row, u)
            store(values, row, u, d_input * record[row, norm.end, 0])


@subroutine
def _move(source: Array, target: Array) -> None:
    """Copy, and leave zeros behind."""
    for row in range(len(source)):
        for u in range(0, source.shape[1], LANES):
            store(target, row, u, load(source, row, u))
            store(source, row, u, 0)


@subroutine
def normalise(values: Array, record: Array, norm: Norm | None) -> None:
    """In place."""
    if norm is not None:
        _move(values[:, :], planes(record, norm.begin, norm.end))
        _add_normalised(values[:, :], record, norm)


@subroutine
def normalise_backwards(d_values: Array, record: Array, norm: Norm | None) -> None:
    """In place: turn the gradient of `normalise`'s output into that of its input."""
    if norm is not None:
        _input_gradient(d_values[:, :], record, norm)
        _move(planes(record, norm.begin, norm.end), d_values[:, :])


@subroutine
def add_normalised_product(
    total: Array, left: Array, panels: Array, record: Array, norm: Norm | None
) -> None:
    """`total += norm(left @ right)`, given `panels_of(right)`."""
    if norm is None:
        add_product(total, left, panels)
    else:
        product = planes(record, norm.begin, norm.end)
        product[:] = 0
        add_product(product, left, panels)
        _add_normalised(total[:, :], record, norm)


@subroutine
def add_left_gradient(
    d_left: Array, d_total: Array, transposed: Array, record: Array, norm: Norm | None
) -> None:
    """The gradient of `add_normalised_product`'s `left`, given `panels_of(right.T)`."""
    if norm is None:
        add_product(d_left, d_total, transposed)
    else:
        _input_gradient(d_total[:, :], record, norm)
        add_product(d_left, planes(record, norm.begin, norm.end), transposed)


def product_gradient(d_total: Array, records: Array, norm: Norm | None) -> Array:
    """The gradient of `left @ right`, once `add_left_gradient` has run on all the records."""
    return d_total if norm is None else planes(records, norm.begin, norm.end)
