"""Viterbi decoding: the best path, and the n best."""

from typing import Any

import numpy as np
from keras import ops

from rnnzoo.crf.chain import FORBIDDEN, Chain, chain_of, padded_layout, total
from rnnzoo.crf.posterior import posterior
from rnnzoo.nn.arrays import argmax_last_axis, take_rows
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.packing import masked, time_major

MAX_PATHS = 1000


def viterbi(
    emissions: Tensor,
    transitions: Tensor,
    mask: Tensor | None = None,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
    constraints: Any = None,
    allowed: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The best legal path of each row.

    Returns:
        `(batch, time)` tag ids, with -1 under padding, and `(batch,)` path scores. A row without a
        legal path has only -1, and the score -inf.

    Example:
        >>> import numpy as np
        >>> tags, _ = viterbi([[[2.0, 0.0], [0.0, 1.0], [0.0, 0.0]]], np.eye(2) * 3, [[1, 1, 0]])
        >>> np.asarray(tags).tolist()
        [[0, 0, -1]]
    """
    chain = chain_of(emissions, transitions, mask, start, end, constraints, allowed)
    packing = chain.packing
    if packing.is_flat:
        from rnnzoo.nn.tf import crf

        tags = crf.viterbi(chain.emissions, chain.transitions, packing)
    else:
        tags = _portable_viterbi(chain)
    # A maximum may skip NaN, so a row that holds one is marked by these sums.
    one_hot = ops.equal(ops.expand_dims(tags, 2), ops.arange(chain.num_tags, dtype=tags.dtype))
    steps = chain.path_steps(tags, ops.cast(one_hot, chain.emissions.dtype))
    scores = total(steps + 0 * ops.sum(chain.transitions), packing)
    return packing.unpack(masked(tags, packing.for_steps(ops.isfinite(scores)), -1), -1), scores


def _portable_viterbi(chain: Chain) -> Tensor:
    """Each packed step's best tag."""
    incoming = ops.transpose(chain.transitions)  # (to, from)
    # With the batch as the last axis, a step's sum and maximum run over long rows of memory.
    steps = ops.transpose(chain.emissions, (1, 2, 0))
    moves = incoming[..., None] + ops.zeros_like(steps[0])

    def forward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        best = carry[0] + slices[0]
        best -= ops.max(best, axis=0)
        return [ops.max(moves + best, axis=1)], [best]

    # Only the chosen tag's predecessor is needed, so it is found here and no pointers are kept.
    def backward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        best, has_next = slices
        tag = argmax_last_axis(best + has_next * take_rows(incoming, carry[0]))
        return [tag], [tag]

    _, (bests,) = scan(forward, [ops.zeros_like(steps[0])], [steps])
    has_next = ops.expand_dims(ops.cast(time_major(chain.has_next), steps.dtype), 2)
    inputs = [ops.transpose(bests, (0, 2, 1)), has_next]
    _, (tags,) = scan(backward, [ops.zeros_like(chain.packing.lengths)], inputs, reverse=True)
    return time_major(tags)


def nbest(
    emissions: Tensor,
    transitions: Tensor,
    mask: Tensor | None = None,
    n: int = 5,
    *,
    start: Tensor | None = None,
    end: Tensor | None = None,
    constraints: Any = None,
    allowed: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The `n` best legal paths of each row, best first.

    Returns:
        `(batch, n, time)` tag ids, with -1 under padding, and `(batch, n)` probabilities. Where a
        row has fewer than `n` paths, the rest are all -1. A probability is 0 there, and also where
        it is too small for a float, as in rows of thousands of steps.
    """
    if not 1 <= n <= MAX_PATHS:
        raise ValueError(f"n must be from 1 to {MAX_PATHS}, got {n}.")
    chain = chain_of(emissions, transitions, mask, start, end, constraints, allowed, padded_layout)
    packing, count, dtype = chain.packing, chain.num_tags, chain.emissions.dtype
    batch = ops.shape(chain.emissions)[0]
    # A state is a tag and a rank, numbered `tag * n + rank`.
    incoming = ops.transpose(chain.transitions)  # (to, from)
    normalisers = posterior(chain).normalisers
    steps = ops.repeat(chain.emissions - normalisers[..., None], n, axis=2)
    # (i + 1)(j + 1) - 1 paths are as good as rank j of the i-th best tag, so few pairs can win.
    pairs = [(i, j) for i in range(min(n, count)) for j in range(n // (i + 1))]
    tag_ranks, ranks = np.array(pairs, "int32").T

    def forward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        (predicted, final), (emitted, is_last) = carry, slices
        scores = ops.maximum(predicted + emitted, FORBIDDEN)
        _, sources = ops.top_k(scores[:, None, ::n] + incoming, min(n, count))
        sources = ops.take(ops.cast(sources, "int32"), tag_ranks, axis=2)  # (batch, to, candidates)
        states = sources * n + ops.convert_to_tensor(ranks)
        rows = ops.arange(batch, dtype="int32")[:, None, None] * (count * n)
        targets = ops.arange(count, dtype="int32")[:, None] * count
        candidates = take_rows(ops.reshape(scores, (-1,)), rows + states)
        candidates += take_rows(ops.reshape(incoming, (-1,)), targets + sources)
        predicted, best = ops.top_k(candidates, n)
        pointers = ops.take_along_axis(states, best, axis=2)
        carry = [ops.reshape(predicted, (batch, count * n)), ops.where(is_last, scores, final)]
        return carry, [ops.reshape(pointers, (batch, count * n))]

    def backward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        pointers, has_next = slices
        states = ops.where(has_next, ops.take_along_axis(pointers, carry[0], axis=1), carry[0])
        return [states], [states // n]

    numbers = ops.arange(count * n)
    first = masked(ops.zeros_like(steps[:, 0]), ops.equal(numbers % n, 0)[None], FORBIDDEN)
    empty = masked(first, ops.equal(numbers, 0)[None], FORBIDDEN)  # An empty row has one path.
    inputs = [time_major(steps), time_major(packing.is_last)[..., None]]
    (_, final), (pointers,) = scan(forward, [first, empty], inputs)
    scores, states = ops.top_k(final, n)
    inputs = [pointers, time_major(chain.has_next)[..., None]]
    _, (tags,) = scan(backward, [ops.cast(states, "int32")], inputs, reverse=True)

    log_z = total(normalisers, packing)[:, None]
    exists = ops.logical_and(scores > FORBIDDEN / 2, ops.isfinite(log_z))
    tags = ops.transpose(packing.unpack(time_major(tags), -1), (0, 2, 1))
    probabilities = ops.exp(ops.minimum(scores, ops.cast(0, dtype)))
    return masked(tags, exists, -1), masked(probabilities, ops.logical_or(exists, ops.isnan(log_z)))
