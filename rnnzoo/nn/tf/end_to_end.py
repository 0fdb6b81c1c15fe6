"""A batch's real steps in a single row, so that nothing is computed for padding."""

import copy

import tensorflow as tf

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import Packing, masked
from rnnzoo.nn.tf.calling import row_maxima


class EndToEnd(Packing):
    """The layout for the Numba kernels: packed tensors are `(1, steps, ...)`, row after row."""

    is_end_to_end = True

    def __init__(self, mask: Tensor) -> None:
        self._original = tf.cast(mask, tf.bool)
        self._places, self._is_applied = tf.where(self._original), False
        self._rows = self._places[:, 0]
        self.lengths = tf.math.count_nonzero(self._original, axis=1, dtype=tf.int32)
        self.starts, count = tf.cumsum(self.lengths, exclusive=True), tf.size(self._rows)
        self.mask = tf.ones([1, count], tf.bool)
        self.is_first = tf.equal(self.for_steps(self.starts), tf.range(count))
        self.is_last = tf.roll(self.is_first, -1, axis=1)

    def applied(self) -> "EndToEnd":
        """The same layout for tensors that are packed already, and are to stay so."""
        layout = copy.copy(self)
        layout._is_applied = True
        return layout

    def pack(self, x: Tensor) -> Tensor:
        return x if self._is_applied else tf.expand_dims(tf.gather_nd(x, self._places), 0)

    def unpack(self, x: Tensor, fill: float = 0) -> Tensor:
        if self._is_applied:
            return x
        shape = tf.concat([tf.shape(self._original, tf.int64), tf.shape(x, tf.int64)[2:]], axis=0)
        padded = tf.scatter_nd(self._places, tf.squeeze(x, 0), shape)
        padded.set_shape([*self._original.shape, *x.shape[2:]])
        return masked(padded, self._original, fill) if fill else padded

    def for_steps(self, by_row: Tensor) -> Tensor:
        return tf.expand_dims(tf.gather_nd(by_row, self._places[:, :1]), 0)

    def row_sums(self, x: Tensor) -> Tensor:
        steps, rows = tf.range(tf.size(self._rows)), tf.size(self.lengths)
        return tf.sparse.segment_sum(tf.squeeze(x, 0), steps, self._rows, rows)  # The quickest.

    def row_maxima(self, x: Tensor) -> Tensor:
        return tf.ensure_shape(row_maxima(tf.squeeze(x, 0), self.lengths), [None, x.shape[2]])

    def first(self, x: Tensor) -> Tensor:
        return self._at(x, self.starts)

    def last(self, x: Tensor) -> Tensor:
        return self._at(x, self.starts + self.lengths - 1)

    def _at(self, x: Tensor, places: Tensor) -> Tensor:
        rows = tf.cast(tf.where(self.lengths > 0), tf.int32)
        found = tf.gather_nd(tf.squeeze(x, 0), tf.gather(places, rows))
        return tf.scatter_nd(rows, found, [tf.size(self.lengths), x.shape[2]])
