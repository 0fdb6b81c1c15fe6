"""Moving real steps to the left, so that no other code has to know where padding stood."""

from keras import ops

from rnnzoo.nn.arrays import permute_rows, resized, take_rows
from rnnzoo.nn.backend import Tensor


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


class Packing:
    """The order of a batch's steps with each row's real steps first.

    Packed tensors have at least one step, so a loop over time never has to be empty.

    Attributes:
        lengths: `(batch,)` counts of real steps.
        mask: `(batch, time)`, true for the real steps of a packed tensor.
        is_last: `(batch, time)`, true for each row's last real step.
    """

    def __init__(self, mask: Tensor) -> None:
        self._original = ops.cast(mask, "bool")
        self._batch, self._time = ops.shape(self._original)
        static = isinstance(self._time, int)
        self._width = max(self._time, 1) if static else ops.maximum(self._time, 1)
        real = self._widened(self._original)
        seen = ops.cumsum(ops.cast(real, "int32"), axis=1)
        steps = ops.arange(self._width, dtype="int32")[None, :]
        self.lengths = seen[:, -1]
        lengths = self.lengths[:, None]
        self.mask = steps < lengths
        self.is_last = ops.equal(steps, lengths - 1)
        self._places = ops.where(real, seen - 1, lengths + steps - seen)
        self._order = ops.cast(ops.argsort(self._places, axis=1), "int32")
        self._steps = steps

    def pack(self, x: Tensor, *, reverse: bool = False, time_major: bool = False) -> Tensor:
        """Move real steps to the left, and fill the rest with zeros.

        At no further cost, it can reverse the real steps, and give `(time, batch, ...)`.
        """
        order, places = self._moves(reverse, time_major)
        return _permuted(self._widened(masked(x, self._original)), order, places)

    def unpack(
        self, x: Tensor, fill: float = 0, *, reverse: bool = False, time_major: bool = False
    ) -> Tensor:
        """Undo `pack`, and put `fill` under the padding."""
        order, places = self._moves(reverse, time_major)
        return masked(resized(_permuted(x, places, order), self._time), self._original, fill)

    def last(self, x: Tensor, *, time_major: bool = False) -> Tensor:
        """The last real step of a packed tensor, or zeros for an empty row."""
        is_last = ops.transpose(self.is_last) if time_major else self.is_last
        return ops.sum(masked(x, is_last), axis=0 if time_major else 1)

    def _widened(self, x: Tensor) -> Tensor:
        return resized(x, self._width)

    def _moves(self, reverse: bool, time_major: bool) -> tuple[Tensor, Tensor]:
        """Where each packed step comes from and where each step goes, as flat positions."""
        order, places, lengths = self._order, self._places, self.lengths[:, None]
        rows = ops.arange(self._batch, dtype="int32")[:, None]
        if reverse:
            mirror = ops.where(self.mask, lengths - 1 - self._steps, self._steps)
            order = take_rows(ops.reshape(order, (-1,)), rows * self._width + mirror)
            places = ops.where(places < lengths, lengths - 1 - places, places)
        if time_major:
            return ops.transpose(rows * self._width + order), places * self._batch + rows
        return rows * self._width + order, rows * self._width + places


def _permuted(x: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    first, second, *rest = ops.shape(x)
    flat = [ops.reshape(each, (-1,)) for each in (order, inverse)]
    rows = permute_rows(ops.reshape(x, (first * second, *rest)), *flat)
    return ops.reshape(rows, (*ops.shape(order), *rest))
