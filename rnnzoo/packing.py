"""Moving real steps to the left, so that no other code has to know where padding stood."""

from keras import ops

from rnnzoo.backend import Tensor
from rnnzoo.backend.control import permute_rows


def masked(x: Tensor, mask: Tensor, fill: float = 0) -> Tensor:
    """Replace the steps of `(batch, time, ...)` that `mask` leaves out, even if they hold NaN."""
    for _ in range(len(x.shape) - len(mask.shape)):
        mask = mask[..., None]
    return ops.where(mask, x, ops.cast(fill, x.dtype))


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
        self._mirror = ops.where(self.mask, lengths - 1 - steps, steps)

    def pack(self, x: Tensor) -> Tensor:
        """Move real steps to the left, and fill the rest with zeros."""
        return self._permuted(self._widened(masked(x, self._original)), self._order, self._places)

    def unpack(self, x: Tensor, fill: float = 0) -> Tensor:
        """Put packed steps back where they stood, and `fill` under the padding."""
        restored = self._permuted(x, self._places, self._order)[:, : self._time]
        return masked(restored, self._original, fill)

    def reverse(self, x: Tensor) -> Tensor:
        """Reverse the real steps of a packed tensor. The padding stays on the right."""
        return self._permuted(x, self._mirror, self._mirror)

    def last(self, x: Tensor) -> Tensor:
        """The last real step of a packed tensor, or zeros for an empty row."""
        return ops.sum(masked(x, self.is_last), axis=1)

    def _widened(self, x: Tensor) -> Tensor:
        if isinstance(self._time, int) and self._time > 0:
            return x
        extra = ops.zeros((self._batch, self._width - self._time, *ops.shape(x)[2:]), x.dtype)
        return ops.concatenate([x, extra], axis=1)

    def _permuted(self, x: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        rest = ops.shape(x)[2:]
        starts = ops.arange(self._batch, dtype="int32")[:, None] * self._width
        rows = permute_rows(
            ops.reshape(x, (self._batch * self._width, *rest)),
            ops.reshape(order + starts, (-1,)),
            ops.reshape(inverse + starts, (-1,)),
        )
        return ops.reshape(rows, (self._batch, self._width, *rest))
