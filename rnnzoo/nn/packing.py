"""Moving real steps to the left, so that no other code has to know where padding stood."""

import keras
from keras import ops

from rnnzoo.nn import backend
from rnnzoo.nn.arrays import resized, take_rows, transposed
from rnnzoo.nn.backend import Tensor


def masked(x: Tensor, mask: Tensor, fill: float = 0) -> Tensor:
    """Replace the steps of `(batch, time, ...)` that `mask` leaves out, even if they hold NaN."""
    for _ in range(len(x.shape) - len(mask.shape)):
        mask = ops.expand_dims(mask, -1)  # LiteRT cannot convert `[..., None]` of any size.
    return ops.where(mask, x, ops.cast(fill, x.dtype))


def time_major(x: Tensor) -> Tensor:
    """Swap the batch and time axes, either way."""
    return transposed(x, (1, 0, *range(2, len(x.shape))))


def full_mask(x: Tensor) -> Tensor:
    """The `(batch, time)` mask of a tensor that has no padding."""
    return ops.ones(ops.shape(x)[:2], "bool")


def cleared(x: Tensor, mask: Tensor) -> Tensor:
    """`masked`, for wide steps and their own `(batch, time)` mask. On TensorFlow it is quicker."""
    batch, time = ops.shape(mask)
    places = ops.reshape(ops.arange(batch * time, dtype="int32"), (batch, time))
    return _moved(x, *[masked(places, mask, -1)] * 2)


class Packing:
    """The order of a batch's steps with each row's real steps first.

    Packed tensors have at least one step, so a loop over time never has to be empty. Where a size
    may depend on values, they end with the longest row, unless `keep_width` is asked for.

    Attributes:
        lengths: `(batch,)` counts of real steps.
        mask: `(batch, time)`, true for the real steps of a packed tensor.
        is_last: `(batch, time)`, true for each row's last real step.
    """

    def __init__(self, mask: Tensor, keep_width: bool = False) -> None:
        self._original = ops.cast(mask, "bool")
        self._batch, self._time = ops.shape(self._original)
        static = isinstance(self._time, int)
        self._given_width = max(self._time, 1) if static else ops.maximum(self._time, 1)
        self._real = resized(self._original, self._given_width)
        seen = ops.cumsum(ops.cast(self._real, "int32"), axis=1)
        self.lengths = seen[:, -1]
        lengths, self._width = self.lengths[:, None], self._given_width
        if backend.allows_free_sizes() and not keep_width:
            self._width = ops.max(self.lengths, initial=1)
        self._steps = ops.arange(self._width, dtype="int32")[None, :]
        self.mask = self._steps < lengths
        self.is_last = ops.equal(self._steps, lengths - 1)
        given_steps = ops.arange(self._given_width, dtype="int32")[None, :]
        self._places = ops.where(self._real, seen - 1, lengths + given_steps - seen)
        self._order = ops.cast(ops.argsort(self._places, axis=1), "int32")

    def pack(self, x: Tensor, *, reverse: bool = False, time_major: bool = False) -> Tensor:
        """Move real steps to the left, and fill the rest with zeros.

        At no further cost, it can reverse the real steps, and give `(time, batch, ...)`.
        """
        return _moved(resized(x, self._given_width), *self._moves(reverse, time_major))

    def unpack(
        self, x: Tensor, fill: float = 0, *, reverse: bool = False, time_major: bool = False
    ) -> Tensor:
        """Undo `pack`, and put `fill` under the padding."""
        x = resized(_moved(x, *self._moves(reverse, time_major)[::-1]), self._time)
        return masked(x, self._original, fill) if fill else x

    def last(self, x: Tensor, *, time_major: bool = False) -> Tensor:
        """The last real step of a packed tensor, or zeros for an empty row."""
        is_last = ops.transpose(self.is_last) if time_major else self.is_last
        return ops.sum(masked(x, is_last), axis=0 if time_major else 1)

    def _moves(self, reverse: bool, time_major: bool) -> tuple[Tensor, Tensor]:
        """Where each packed step comes from and where each step goes: flat positions, or -1."""
        steps, places, lengths = self._steps, self._places, self.lengths[:, None]
        if reverse:
            steps, places = ops.maximum(lengths - 1 - steps, 0), lengths - 1 - places
        rows = ops.arange(self._batch, dtype="int32")[:, None]
        starts = rows * self._given_width
        origins = starts + take_rows(ops.reshape(self._order, (-1,)), starts + steps)
        origins = masked(origins, self.mask, -1)
        if time_major:
            return ops.transpose(origins), masked(places * self._batch + rows, self._real, -1)
        return origins, masked(rows * self._width + places, self._real, -1)


def _moved(x: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
    """Rearrange the first two axes as `origins` has them, with zeros where that is -1."""
    first, second, *rest = ops.shape(x)
    rows, flat = ops.reshape(x, (first * second, *rest)), ops.reshape(origins, (-1,))
    has_floats = keras.backend.is_float_dtype(rows.dtype) and 0 not in tuple(rows.shape[1:])
    if has_floats and backend.allows_free_sizes():
        from rnnzoo.nn import tf_sparse

        rows = tf_sparse.move_rows(rows, flat, ops.reshape(destinations, (-1,)))
    else:
        rows = masked(take_rows(rows, ops.maximum(flat, 0)), flat >= 0)
    return ops.reshape(rows, (*ops.shape(origins), *rest))
