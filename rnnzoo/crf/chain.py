"""The packed scores that every CRF algorithm takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.crf.constraints import Constraints
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import Packing, full_mask, masked, packing_for

FORBIDDEN = -1e30
"""An illegal transition's score. Its exponential is exactly 0, and unlike -inf it makes no NaN."""


def forbid(scores: Tensor, legal: Tensor) -> Tensor:
    """Give `FORBIDDEN` to every score that is not `legal`."""
    return ops.where(ops.cast(legal, "bool"), scores, ops.cast(FORBIDDEN, scores.dtype))


def total(scores: Tensor, packing: Packing) -> Tensor:
    """Sum each row's packed scores. A sum with a forbidden transition is -inf."""
    summed = packing.row_sums(scores)
    return ops.where(summed < FORBIDDEN / 2, ops.cast(-np.inf, summed.dtype), summed)


@dataclass(frozen=True)
class Chain:
    """Packed emissions, with start scores, end scores and restrictions folded in."""

    emissions: Tensor  # (batch, time, tags)
    transitions: Tensor  # (tags, tags)
    packing: Packing

    @property
    def num_tags(self) -> int:
        return int(self.transitions.shape[0])

    @property
    def has_next(self) -> Tensor:
        """`(batch, time)`, true where a real step follows."""
        return ops.logical_and(self.packing.mask, ops.logical_not(self.packing.is_last))

    def path_steps(self, tags: Tensor, one_hot: Tensor) -> Tensor:
        """Each step's emission score, plus the score of the transition that led to it."""
        pairs = ops.concatenate([tags[:, :1], tags[:, :-1]], axis=1) * self.num_tags + tags
        moves = ops.take(ops.reshape(self.transitions, (-1,)), pairs)
        follows = ops.logical_not(self.packing.is_first)
        return ops.sum(self.emissions * one_hot, axis=2) + masked(moves, follows)


def chain_of(
    emissions: Tensor,
    transitions: Tensor,
    mask: Tensor | None,
    start: Tensor | None,
    end: Tensor | None,
    constraints: Any,
    allowed: Tensor | None,
    layout: Callable[[Tensor, str], Packing] = packing_for,
) -> Chain:
    """Build a `Chain` from the public functions' arguments, in float32 or wider.

    `layout` chooses its packing, given the mask and the dtype.
    """
    emissions = ops.convert_to_tensor(emissions)
    wide = keras.backend.standardize_dtype(emissions.dtype) == "float64"
    dtype = "float64" if wide else "float32"
    emissions, transitions = ops.cast(emissions, dtype), ops.cast(transitions, dtype)
    count = transitions.shape[0]
    if len(emissions.shape) != 3 or tuple(transitions.shape) != (emissions.shape[2],) * 2:
        raise ValueError(
            "Expected emissions of shape (batch, time, tags) and transitions of shape "
            f"(tags, tags), got {tuple(emissions.shape)} and {tuple(transitions.shape)}."
        )
    start = ops.zeros(count, dtype) if start is None else ops.cast(start, dtype)
    end = ops.zeros(count, dtype) if end is None else ops.cast(end, dtype)
    if constraints is not None:
        legal = Constraints.of(constraints, count)
        start, end = forbid(start, legal.start), forbid(end, legal.end)
        transitions = forbid(transitions, legal.transitions)
    if allowed is not None:
        emissions = forbid(emissions, allowed)

    packing = layout(full_mask(emissions) if mask is None else mask, dtype)
    emissions = packing.pack(emissions) + masked(start[None, None], packing.is_first)
    emissions = emissions + masked(end[None, None], packing.is_last)
    return Chain(_floored(emissions), _floored(transitions), packing)


def padded_layout(mask: Tensor, dtype: str) -> Packing:
    """The `layout` for an algorithm that loops over time with `keras.ops`."""
    return Packing(mask)


def _floored(scores: Tensor) -> Tensor:
    """Turn -inf into `FORBIDDEN`, and keep NaN."""
    return forbid(scores, ops.logical_not(scores < FORBIDDEN))
