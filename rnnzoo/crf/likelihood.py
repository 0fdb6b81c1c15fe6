"""Probabilities of paths and of single tags."""

import functools
from dataclasses import replace
from typing import Any

from keras import ops

from rnnzoo.crf.chain import FORBIDDEN, chain_of, forbid, padded_layout, total
from rnnzoo.crf.posterior import posterior, step_normalisers
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import require
from rnnzoo.nn.id_checks import clipped, require_range, require_same_steps, step_labels
from rnnzoo.nn.packing import masked, packing_for

_TRAINING = functools.partial(packing_for, training=True)


def log_likelihood(
    emissions: Tensor,
    tags: Tensor,
    transitions: Tensor,
    mask: Tensor | None = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
    constraints: Any = None,
    allowed: Tensor | None = None,
    tag_weights: Tensor | None = None,
) -> Tensor:
    """The log probability of each row's tags: `(batch,)`, 0 if empty and -inf if illegal.

    Args:
        tags: `(batch, time)` ids. Or partial labels: `(batch, time, tags)`, true for each tag that
            a position may have; the probability is then summed over the paths that fit.
        tag_weights: `(tags,)` positive numbers, whose logs are taken off the emissions. A model
            that maximises this learns to add them, which shifts its answers as class weights do.

    Example:
        >>> import numpy as np
        >>> scores = log_likelihood(np.zeros((1, 3, 2)), [[0, 1, 1]], np.zeros((2, 2)))
        >>> round(float(np.exp(scores[0])), 3)  # One of eight equally likely paths.
        0.125
    """
    tags, emissions = ops.convert_to_tensor(tags), ops.convert_to_tensor(emissions)
    partial = is_partial(tags, emissions)
    tags = tags if partial else step_labels(tags, emissions)
    tags = require_same_steps(tags, emissions, tags)
    if tag_weights is not None:
        emissions = unweighted(emissions, tag_weights)
    chain = chain_of(emissions, transitions, mask, start, end, constraints, allowed, _TRAINING)
    tags = chain.packing.pack(tags)
    fits = label_mask(tags, chain.num_tags, chain.packing.mask, chain.emissions.dtype)
    if partial:
        # Adding `0 * fits` makes the checks inside it run, and its NaN under XLA spread.
        labelled = replace(chain, emissions=forbid(chain.emissions, fits) + 0 * fits)
        gold = step_normalisers(labelled)
    else:
        gold = chain.path_steps(clipped(tags, chain.num_tags), fits)
    # Subtracting step by step keeps a small loss exact beside large scores and in long rows.
    difference = ops.where(gold < FORBIDDEN / 2, gold, gold - step_normalisers(chain))
    return total(difference, chain.packing)


def is_partial(tags: Tensor, emissions: Tensor) -> bool:
    """Whether labels are sets of tags, not ids."""
    return len(tags.shape) == 3 and (tags.shape[2] != 1 or emissions.shape[2] == 1)


def label_mask(tags: Tensor, count: int, mask: Tensor, dtype: Any) -> Tensor:
    """Check ids or sets of tags, and return `(batch, time, tags)` with 1 for each legal label."""
    if len(tags.shape) == 2:
        tags = masked(tags, mask)
        hot = ops.equal(clipped(tags, count)[..., None], ops.arange(count, dtype="int32"))
        return require_range(tags, count, ops.cast(hot, dtype), "Tag ids")
    if tags.shape[2] not in (count, None):
        raise ValueError(f"Partial labels need {count} columns, got shape {tuple(tags.shape)}.")
    fits = masked(ops.cast(tags, dtype), mask, 1)
    fits = require_range(fits, 2, fits, "Partial labels")
    return require(ops.max(fits, axis=2) > 0, fits, "A partial label must allow at least one tag.")


def unweighted(emissions: Tensor, tag_weights: Tensor) -> Tensor:
    """`emissions - log(tag_weights)`."""
    weights = ops.cast(tag_weights, "float32")
    logs = require(weights > 0, ops.log(weights), "tag_weights must be positive.")
    return ops.subtract(emissions, logs)


def log_partition(
    emissions: Tensor,
    transitions: Tensor,
    mask: Tensor | None = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
    constraints: Any = None,
    allowed: Tensor | None = None,
) -> Tensor:
    """The log of the summed exponential scores of all legal paths: `(batch,)`."""
    chain = chain_of(emissions, transitions, mask, start, end, constraints, allowed, _TRAINING)
    return total(step_normalisers(chain), chain.packing)


def marginals(
    emissions: Tensor,
    transitions: Tensor,
    mask: Tensor | None = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
    constraints: Any = None,
    allowed: Tensor | None = None,
) -> Tensor:
    """The probability of each tag at each position: `(batch, time, tags)`.

    It is 0 under padding, and in a row that has no legal path.
    """
    chain = chain_of(emissions, transitions, mask, start, end, constraints, allowed, padded_layout)
    found = posterior(chain)
    impossible = ops.isinf(total(found.normalisers, chain.packing))
    return chain.packing.unpack(masked(found.marginals, ops.logical_not(impossible)))
