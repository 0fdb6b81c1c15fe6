"""A batch's real steps concatenated into one row, so that nothing is computed for padding."""

import copy

import tensorflow as tf

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import Packing, masked
from rnnzoo.nn.tf.calling import row_maxima


class FlatPacking(Packing):
    """The layout for the Numba kernels: packed tensors are `(1, steps, ...)`, row after row."""

    is_flat = True

    def __init__(self, mask: Tensor) -> None:
        self._input_mask = tf.cast(mask, tf.bool)
        self._indices, self._is_prepacked = tf.where(self._input_mask), False
        self._rows = self._indices[:, 0]
        self.lengths = tf.math.count_nonzero(self._input_mask, axis=1, dtype=tf.int32)
        self.starts, count = tf.cumsum(self.lengths, exclusive=True), tf.size(self._rows)
        self.mask = tf.ones([1, count], tf.bool)
        self.is_first = tf.equal(self.for_steps(self.starts), tf.range(count))
        self.is_last = tf.roll(self.is_first, -1, axis=1)

    def prepacked(self) -> "FlatPacking":
        """The same layout for tensors that are packed already, and stay packed."""
        layout = copy.copy(self)
        layout._is_prepacked = True
        return layout

    def pack(self, x: Tensor) -> Tensor:
        return x if self._is_prepacked else tf.expand_dims(tf.gather_nd(x, self._indices), 0)

    def unpack(self, x: Tensor, fill: float = 0) -> Tensor:
        if self._is_prepacked:
            return x
        shape = tf.concat([tf.shape(self._input_mask, tf.int64), tf.shape(x, tf.int64)[2:]], axis=0)
        padded = tf.scatter_nd(self._indices, tf.squeeze(x, 0), shape)
        padded.set_shape([*self._input_mask.shape, *x.shape[2:]])
        return masked(padded, self._input_mask, fill) if fill else padded

    def for_steps(self, by_row: Tensor) -> Tensor:
        return tf.expand_dims(tf.gather_nd(by_row, self._indices[:, :1]), 0)

    def row_sums(self, x: Tensor) -> Tensor:
        steps, rows = tf.range(tf.size(self._rows)), tf.size(self.lengths)
        return tf.sparse.segment_sum(tf.squeeze(x, 0), steps, self._rows, rows)  # The quickest.

    def row_maxima(self, x: Tensor) -> Tensor:
        return tf.ensure_shape(row_maxima(tf.squeeze(x, 0), self.lengths), [None, x.shape[2]])

    def first(self, x: Tensor) -> Tensor:
        return self._at(x, self.starts)

    def last(self, x: Tensor) -> Tensor:
        return self._at(x, self.starts + self.lengths - 1)

    def _at(self, x: Tensor, positions: Tensor) -> Tensor:
        rows = tf.cast(tf.where(self.lengths > 0), tf.int32)
        found = tf.gather_nd(tf.squeeze(x, 0), tf.gather(positions, rows))
        return tf.scatter_nd(rows, found, [tf.size(self.lengths), x.shape[2]])
