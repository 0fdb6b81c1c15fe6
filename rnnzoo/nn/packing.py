"""Packing a batch's real steps together, so that no other code needs to know where padding was."""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import keras
from keras import ops

from rnnzoo.nn import backend
from rnnzoo.nn.arrays import resized, take_rows
from rnnzoo.nn.backend import Tensor

_active: ContextVar["Packing | None"] = ContextVar("packing", default=None)


def masked(x: Tensor, mask: Tensor, fill: float = 0) -> Tensor:
    """Replace the steps of `(batch, time, ...)` that `mask` leaves out, even if they hold NaN."""
    for _ in range(len(x.shape) - len(mask.shape)):
        mask = ops.expand_dims(mask, -1)  # LiteRT cannot convert `[..., None]` of any size.
    return ops.where(mask, x, ops.cast(fill, x.dtype))


def time_major(x: Tensor) -> Tensor:
    """Swap the batch and time axes, either way."""
    return ops.transpose(x, (1, 0, *range(2, len(x.shape))))


def full_mask(x: Tensor) -> Tensor:
    """The `(batch, time)` mask of a tensor that has no padding."""
    return ops.ones(ops.shape(x)[:2], "bool")


def zero_padding(x: Tensor, mask: Tensor) -> Tensor:
    """`masked` for `(batch, time, width)` and a `(batch, time)` mask. Faster on TensorFlow."""
    if active_packing():
        return x
    batch, time = ops.shape(mask)
    positions = ops.reshape(ops.arange(batch * time, dtype="int32"), (batch, time))
    return _gathered(x, *[masked(positions, mask, -1)] * 2)


def packing_for(mask: Tensor, dtype: Any, training: bool = False) -> "Packing":
    """The fastest layout for this dtype on this backend and device."""
    if not active_packing() and not backend.uses_kernels(dtype, training):
        return Packing(mask)
    from rnnzoo.nn.tf.flat_packing import FlatPacking

    return active_packing() or FlatPacking(mask)


def active_packing() -> "Packing | None":
    """Inside `Packing.activated`, the layout of the steps that layers are given."""
    return _active.get()


def unpacked_lazily(x: Tensor, packing: "Packing") -> Tensor:
    """`packing.unpack(x)`. A graph never computes it if only `packed_again` reads it."""
    padded = packing.unpack(x)
    if packing.is_flat:
        padded.rnnzoo_packed = packing, x
    return padded


def packed_again(padded: Tensor, mask: Tensor) -> tuple["Packing", Tensor]:
    """A packing for a tensor with this mask, and the packed tensor."""
    if hasattr(padded, "rnnzoo_packed"):
        return padded.rnnzoo_packed
    packing = packing_for(mask, padded.dtype)
    return packing, packing.pack(padded)


class Packing:
    """The right-padded layout: each row's real steps come first.

    Packed tensors have at least one step, so a loop over time never has to be empty. Where shapes
    may be dynamic, they are cut to the longest row, unless `keep_width` is set.

    The other layout is `rnnzoo.nn.tf.flat_packing.FlatPacking`. It has all these methods except
    `reversed`, so most code works on either.

    Attributes:
        lengths: `(batch,)` counts of real steps.
        starts: `(batch,)`: where each row begins, if a packed tensor's first two axes are joined.
        mask, is_first, is_last: Of a packed tensor's steps, the real ones, and each row's first
            and last.
    """

    is_flat = False

    def __init__(self, mask: Tensor, keep_width: bool = False) -> None:
        self._input_mask = ops.cast(mask, "bool")
        batch, self._time = ops.shape(self._input_mask)
        static = isinstance(self._time, int)
        self._input_width = max(self._time, 1) if static else ops.maximum(self._time, 1)
        real = resized(self._input_mask, self._input_width)
        seen = ops.cumsum(ops.cast(real, "int32"), axis=1)
        self.lengths = seen[:, -1]
        width = self._input_width
        if backend.allows_dynamic_shapes() and not keep_width:
            width = ops.max(self.lengths, initial=1)
        self._steps = ops.arange(width, dtype="int32")[None, :]
        self.starts = ops.arange(batch, dtype="int32") * width
        self.mask = self._steps < self.lengths[:, None]
        self.is_first = ops.logical_and(self.mask, ops.equal(self._steps, 0))
        self.is_last = ops.equal(self._steps, self.lengths[:, None] - 1)
        input_steps = ops.arange(self._input_width, dtype="int32")[None, :]
        positions = ops.where(real, seen - 1, self.lengths[:, None] + input_steps - seen)
        order = ops.reshape(ops.cast(ops.argsort(positions, axis=1), "int32"), (-1,))
        input_starts = ops.arange(batch, dtype="int32")[:, None] * self._input_width
        # Where each packed step comes from and where each step goes: flat positions, or -1.
        origins = input_starts + take_rows(order, input_starts + self._steps)
        self._origins = masked(origins, self.mask, -1)
        self._destinations = masked(self.starts[:, None] + positions, real, -1)

    def activated(self) -> AbstractContextManager[None]:
        """Tell the layers that are called in the block that their steps are packed like this."""
        return backend.holding(_active, self.prepacked())

    def prepacked(self) -> "Packing | None":
        """The packing for inputs that are packed already. None here: they are a normal batch."""
        return None

    def pack(self, x: Tensor) -> Tensor:
        """Move real steps to the left, and fill the rest with zeros."""
        return _gathered(resized(x, self._input_width), self._origins, self._destinations)

    def unpack(self, x: Tensor, fill: float = 0) -> Tensor:
        """Undo `pack`, and put `fill` under the padding."""
        x = resized(_gathered(x, self._destinations, self._origins), self._time)
        return masked(x, self._input_mask, fill) if fill else x

    def reversed(self, x: Tensor) -> Tensor:
        """A packed tensor with each row's real steps in reverse, and zeros after them."""
        mirrored = masked((self.starts + self.lengths - 1)[:, None] - self._steps, self.mask, -1)
        return _gathered(x, mirrored, mirrored)

    def for_steps(self, by_row: Tensor) -> Tensor:
        """A `(batch, ...)` tensor, in a shape that broadcasts over each row's packed steps."""
        return ops.expand_dims(by_row, 1)

    # These four take a packed tensor, and give zeros for an empty row.

    def row_sums(self, x: Tensor) -> Tensor:
        return ops.sum(masked(x, self.mask), axis=1)

    def row_maxima(self, x: Tensor) -> Tensor:
        # Padding repeats the first step, which leaves the maximum and its gradient as they are.
        return ops.max(ops.where(ops.expand_dims(self.mask, 2), x, x[:, :1]), axis=1)

    def first(self, x: Tensor) -> Tensor:
        return x[:, 0]

    def last(self, x: Tensor) -> Tensor:
        return ops.sum(masked(x, self.is_last), axis=1)


def _gathered(x: Tensor, origins: Tensor, destinations: Tensor) -> Tensor:
    """Rearrange the first two axes as `origins` has them, with zeros where that is -1."""
    first, second, *rest = ops.shape(x)
    rows, flat = ops.reshape(x, (first * second, *rest)), ops.reshape(origins, (-1,))
    has_floats = keras.backend.is_float_dtype(rows.dtype) and 0 not in tuple(rows.shape[1:])
    if has_floats and backend.allows_dynamic_shapes():
        from rnnzoo.nn.tf import sparse

        rows = sparse.move_rows(rows, flat, ops.reshape(destinations, (-1,)))
    else:
        rows = masked(take_rows(rows, ops.maximum(flat, 0)), flat >= 0)
    return ops.reshape(rows, (*ops.shape(origins), *rest))
