"""Matrix products for few rows at a time.

A BLAS repacks the weights in every call, which costs more than a recurrent step's product. Here
they are packed into panels once, and serve every step. A row's result depends on no other.
"""

import math
from typing import Any

import numpy as np

from rnnzoo.nn.kernels.jit import kernel, subroutine
from rnnzoo.nn.kernels.vectors import WIDE_BYTES, load_row, load_wide, store

Array = np.ndarray

_ALIGNMENT = 64  # A cache line. TensorFlow also takes over such an array without a copy.
_BLOCK = 64  # How many rows of a matrix are handled at a time, so that they stay in the cache.


def empty(*shape: int, dtype: Any = np.float32) -> Array:
    """An aligned array that is not filled in."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)


def zeros(*shape: int, dtype: Any = np.float32) -> Array:
    array = empty(*shape, dtype=dtype)
    array.fill(0)
    return array


@subroutine
def planes(array: Array, begin: int, end: int) -> Array:
    """`array[:, begin:end]` as a matrix, without a copy."""
    rows, count, units = array.shape
    return array.reshape(rows, count * units)[:, begin * units : end * units]


def _empty_panels(rows: int, columns: int, dtype: np.dtype) -> Array:
    lanes = WIDE_BYTES // dtype.itemsize
    return empty(-(-columns // lanes), rows, lanes, dtype=dtype)


def panels_of(matrix: Array) -> Array:
    """A matrix as the right side of a product: `(panels, rows, lanes)`, padded with zeros."""
    panels = _empty_panels(len(matrix), matrix.shape[1], matrix.dtype)
    if matrix.strides[1] == matrix.itemsize:
        _cut_into_panels(panels, matrix)
    else:
        _cut_transposed(panels, np.ascontiguousarray(matrix.T))
    return panels


@subroutine
def _fill_panels(panels: Array, matrix: Array) -> None:
    for row in range(len(matrix)):
        for number in range(len(panels)):
            store(panels[number], row, 0, load_wide(matrix, row, number * panels.shape[2]))


@kernel
def _cut_into_panels(panels: Array, matrix: Array) -> None:
    _fill_panels(panels, matrix[:, :])


@kernel
def _cut_transposed(panels: Array, transposed: Array) -> None:
    count, rows, lanes = panels.shape
    for number in range(count):
        panel, columns = panels[number], transposed[number * lanes : (number + 1) * lanes]
        if len(columns) < lanes:
            panel[:] = 0
        for begin in range(0, len(columns), 8):  # Eight rows of memory fit one set of the cache.
            few = columns[begin : begin + 8]
            for row in range(rows):
                for lane in range(len(few)):
                    panel[row, np.uintp(begin + lane)] = few[lane, row]


@subroutine
def add_product(total: Array, left: Array, panels: Array) -> None:
    """`total += left @ right`, given `panels_of(right)`. Each row of `total` is contiguous."""
    _add_product(total[:, :], left[:, :], panels)  # As slices, all layouts share one compilation.


@subroutine
def _add_product(total: Array, left: Array, panels: Array) -> None:
    last = len(left) - 1
    for number in range(len(panels)):
        panel, column = panels[number], number * panels.shape[2]
        for a in range(0, len(left), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)  # The last may repeat.
            sum_a, sum_b = load_wide(total, a, column), load_wide(total, b, column)
            sum_c, sum_d = load_wide(total, c, column), load_wide(total, d, column)
            for k in range(left.shape[1]):
                right = load_row(panel, k)
                sum_a, sum_b = sum_a + left[a, k] * right, sum_b + left[b, k] * right
                sum_c, sum_d = sum_c + left[c, k] * right, sum_d + left[d, k] * right
            store(total, a, column, sum_a)
            store(total, b, column, sum_b)
            store(total, c, column, sum_c)
            store(total, d, column, sum_d)


@kernel
def _product(total: Array, left: Array, panels: Array) -> None:
    for begin in range(0, len(left), _BLOCK):
        add_product(total[begin : begin + _BLOCK], left[begin : begin + _BLOCK], panels)


@kernel
def _sum_of_outer_products(total: Array, left: Array, right: Array, panels: Array) -> None:
    for begin in range(0, len(left), _BLOCK):
        _fill_panels(panels, right[begin : begin + _BLOCK, :])
        add_product(total, left[begin : begin + _BLOCK].T, panels)


def product(left: Array, right: Array) -> Array:
    """`left @ right`, on the calling thread alone."""
    total = zeros(len(left), right.shape[1], dtype=left.dtype)
    _product(total, left, panels_of(right))
    return total


def weight_gradient(inputs: Array, gradients: Array) -> Array:
    """`inputs.T @ gradients`, on the calling thread alone. Each row of both is contiguous."""
    total = zeros(inputs.shape[1], gradients.shape[1], dtype=inputs.dtype)
    panels = _empty_panels(_BLOCK, gradients.shape[1], inputs.dtype)
    _sum_of_outer_products(total, inputs, gradients, panels)
    return total
