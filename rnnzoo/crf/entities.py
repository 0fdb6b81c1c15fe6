"""The exact probability of whole entities.

Given its later tags, a path is a Markov chain that runs backwards. For an entity over steps s to e,
with y ranging over the tags of its type:

    rest[e](y) = P(y at e, and the entity ends there)
    rest[t](y) = Σ_z P(y at t, and the entity goes on | z at t + 1) · rest[t + 1](z)
    P(entity)  = Σ_y rest[s](y) · (1 − P(the entity began earlier | y at s))
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from rnnzoo.crf.chain import chain_of, padded_layout
from rnnzoo.crf.posterior import posterior
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.id_checks import clipped
from rnnzoo.nn.packing import masked, time_major
from rnnzoo.text.schemes import Scheme, continuations, entity_type, scheme_of_names


def entity_probabilities(
    emissions: Tensor,
    tags: Tensor,
    transitions: Tensor,
    mask: Tensor | None = None,
    *,
    tag_names: Sequence[str],
    scheme: Scheme | None = None,
    start: Tensor | None = None,
    end: Tensor | None = None,
    constraints: Any = None,
    allowed: Tensor | None = None,
) -> Tensor:
    """The probability of each entity in `tags`: that span, with those boundaries and that type.

    It is the sum over all paths that hold the entity, whichever tags they mark it with.

    Args:
        tags: `(batch, time)` ids, such as `viterbi` returns.
        tag_names: The name of each tag id.
        scheme: The names' scheme, if they do not show it.

    Returns:
        `(batch, time)`: the probability at each entity's first position, and 0 in the rest of it
        and under padding. A position outside any entity has its tag's marginal probability.
    """
    scheme = scheme_of_names(tag_names, scheme)
    chain = chain_of(emissions, transitions, mask, start, end, constraints, allowed, padded_layout)
    packing, count, dtype = chain.packing, chain.num_tags, chain.emissions.dtype
    if len(tag_names) != count:
        raise ValueError(f"Expected {count} tag names, got {len(tag_names)}.")
    found = posterior(chain)
    given = packing.pack(ops.cast(tags, "int32"))
    tags = clipped(given, count)

    # Only the few tags of an entity's type can be part of it. Call those a tag's group.
    continues = continuations(tag_names, scheme)
    table, in_group = _type_groups(tag_names, scheme)
    grid = table[:, :, None] * count + table[:, None, :]
    linked = continues.ravel()[grid] & in_group[:, :, None] & in_group[:, None, :]
    group = ops.take(table, tags, axis=0)  # (batch, time, group)
    moves = ops.take(ops.take(ops.reshape(chain.transitions, (-1,)), grid), tags, axis=0)
    links = ops.take(ops.cast(linked, dtype), tags, axis=0)  # (batch, time, group, group)
    arrivals = chain.emissions - found.normalisers[..., None] - found.log_alphas

    def of_group(x: Tensor, offset: int) -> Tensor:
        return ops.take_along_axis(ops.roll(x, -offset, axis=1), group, axis=2)

    def continued(offset: int, exists: Tensor) -> Tensor:
        """P(tag i at t + offset, and the same entity goes on | tag j one step later)."""
        before, after = of_group(found.log_alphas, offset), of_group(arrivals, offset + 1)
        logs = before[..., :, None] + moves + after[..., None, :]
        return masked(ops.exp(ops.minimum(logs, 0)) * links, exists)

    has_previous = ops.roll(chain.has_next, 1, axis=1)
    onward, inward = continued(0, chain.has_next), continued(-1, has_previous)
    extends = ops.take(continues.ravel(), tags * count + ops.roll(tags, -1, axis=1))
    extends = ops.logical_and(extends, chain.has_next)
    here = of_group(found.marginals, 0) * ops.take(ops.cast(in_group, dtype), tags, axis=0)
    ends_here = here - ops.sum(onward * of_group(found.marginals, 1)[..., None, :], axis=3)

    def backward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        inside, step, ending = slices
        rest = ops.where(inside[:, None], ops.sum(step * carry[0][:, None, :], axis=2), ending)
        return [rest], [rest]

    inputs = [time_major(x) for x in (extends, onward, ends_here)]
    _, (rest,) = scan(backward, [ops.zeros_like(ends_here[:, 0])], inputs, reverse=True)
    probabilities = ops.sum(time_major(rest) * (1 - ops.sum(inward, axis=2)), axis=2)
    begins = ops.logical_and(ops.logical_not(ops.roll(extends, 1, axis=1)), given >= 0)
    return packing.unpack(masked(ops.clip(probabilities, 0, 1), begins))


def _type_groups(tag_names: Sequence[str], scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
    """For each tag, the ids of the tags of its type, padded to one width, and their mask."""
    types = [entity_type(name, scheme) for name in tag_names]
    rows = [
        [tag] if kind is None else [other for other, each in enumerate(types) if each == kind]
        for tag, kind in enumerate(types)
    ]
    width = max(map(len, rows))
    table = np.array([row + row[:1] * (width - len(row)) for row in rows], "int32")
    return table, np.arange(width) < np.array([len(row) for row in rows])[:, None]
