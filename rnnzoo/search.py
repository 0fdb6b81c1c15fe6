"""Beam search and sampling over a step function, in operations that compile into one graph."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from rnnzoo.nn.arrays import take_rows, with_column
from rnnzoo.nn.backend import Tensor, Tensors, compiles_each_shape, is_exporting
from rnnzoo.nn.control import while_loop

PAD, UNKNOWN, START, END = range(4)
IMPOSSIBLE = -1e30
_BLOCK = 32
_SAFE_LOG = 50  # Far from where float32 overflows, or loses a term that counts.
_KEPT_SHARE = 0.8  # Finished rows are dropped once at most this share is unfinished.

Step = Callable[..., tuple[Tensor, Tensors]]
"""Maps `(batch, beam)` tokens, `(batch, beam, ...)` states and any context to logits and states."""
Proposer = Callable[..., "_Candidates"]
"""Takes the time, any per-row arrays, the logits, and a map from logits to sequence scores."""


class _Candidates(NamedTuple):
    """Candidates for the next token, in groups that each extend one of the beam's hypotheses."""

    parents: Tensor  # (batch, groups)
    words: Tensor  # (batch, groups, size)
    logits: Tensor  # (batch, groups, size)


class SpecialTokens(NamedTuple):
    """The ids that begin and end a sequence. By default they are those of a seq2seq target.

    Attributes:
        first: What the first step reads: one id, or one for each row.
        end: With `PAD`, there is none, and a sequence runs to its limit.
        banned: An id that is never generated, like padding.
    """

    first: Tensor = START
    end: int = END
    banned: int = START

    def is_reserved(self, ids: Tensor) -> Tensor:
        return ops.logical_or(ops.equal(ids, PAD), ops.equal(ids, self.banned))


class Sequences(NamedTuple):
    """Each row's sequence or, from `nbest`, its sequences along a second axis."""

    ids: Tensor  # (batch, width), 0-padded, without the start and end tokens
    scores: Tensor  # (batch,): its log probability, end token included


_SEQ2SEQ = SpecialTokens()


def nbest(
    step: Step,
    states: Tensors,
    limits: Tensor,
    width: Tensor,
    beam_size: int = 1,
    length_penalty: float = 1.0,
    context: Tensors | None = None,
) -> Sequences:
    """Keep each row's `beam_size` most probable sequences until all have ended, and rank them.

    A sequence that ends stays in the beam while its probability earns it a place, so a beam of one
    is greedy search. The rank is by `log probability / length ** length_penalty`, where the length
    counts the end token. If a row has too few sequences, the rest are empty and score -inf.

    Args:
        step: The model.
        states: Its first states, each `(batch, ...)`.
        limits: `(batch,)`, the most tokens for each row. After that many, the end token follows.
        width: The width of the result, at least the largest limit.
        beam_size: How many sequences to keep.
        length_penalty: 0 ranks by probability alone, which favours short sequences.
        context: All other `(batch, ...)` tensors that `step` reads. If it is given, they are its
            further arguments, and rows that have finished are dropped from the batch.
    """
    ids, scores = _search(step, states, context, limits, width, beam_size, _SEQ2SEQ, _best_blocks)
    exists = ops.logical_not(scores < IMPOSSIBLE / 2)
    lengths = ops.sum(ops.cast(ids > 0, "float32"), axis=2) + 1
    ranked = ops.where(scores > IMPOSSIBLE / 2, scores / lengths**length_penalty, IMPOSSIBLE)
    order = ops.cast(ops.top_k(ranked, beam_size)[1], "int32")
    ids = ops.where(ops.isnan(scores)[..., None], -1, ops.where(exists[..., None], ids, PAD))
    scores = ops.where(exists, scores, -np.inf)
    return Sequences(_gather_beams(ids, order), _gather_beams(scores, order))


def beam_search(*args: Any, **kwargs: Any) -> Sequences:
    """The first of `nbest`, whose arguments it takes."""
    return Sequences(*(each[:, 0] for each in nbest(*args, **kwargs)))


def sample(
    step: Step,
    states: Tensors,
    limits: Tensor,
    draws: Tensor,
    temperature: Tensor = 1.0,
    context: Tensors | None = None,
    top_k: int | None = None,
    special: SpecialTokens = _SEQ2SEQ,
) -> Sequences:
    """Draw each token from `softmax(logits / temperature)`, without the padding and the start.

    `draws` is `(batch, width + 1)` uniform noise. With `top_k`, only so many of the best
    tokens can be drawn. `nbest` describes the other arguments. The scores are the model's own,
    whatever the temperature.
    """

    def propose(time: Tensor, draws: Tensor, logits: Tensor, _: Any) -> _Candidates:
        ids = ops.arange(ops.shape(logits)[2], dtype="int32")
        legal = ops.where(special.is_reserved(ids), IMPOSSIBLE, logits)
        if top_k:
            legal = ops.where(legal < ops.top_k(legal, top_k)[0][..., -1:], IMPOSSIBLE, legal)
        gaps = legal - ops.max(legal, axis=2, keepdims=True)
        weights = ops.where(gaps < 0, ops.exp(gaps / ops.maximum(temperature, 1e-20)), 1.0)
        sums = ops.cumsum(weights, axis=2)
        threshold = ops.take(draws, time, axis=1)[:, None, None] * sums[..., -1:] * (1 - 1e-6)
        word = ops.sum(ops.cast(sums <= threshold, "int32"), axis=2, keepdims=True)
        word = ops.minimum(word, ids[-1])
        chosen = ops.take_along_axis(logits, word, axis=2)
        return _Candidates(ops.zeros_like(word[..., 0]), word, chosen)

    width = ops.shape(draws)[1] - 1
    ids, scores = _search(step, states, context, limits, width, 1, special, propose, draws)
    return Sequences(ops.where(ops.isnan(scores), -1, ids[:, 0]), scores[:, 0])


def _gather_beams(x: Tensor, beams: Tensor) -> Tensor:
    """Gather `(batch, k)` hypotheses along the second axis of `x`."""
    batch, size, *rest = ops.shape(x)
    rows = ops.arange(batch, dtype="int32")[:, None] * size
    return take_rows(ops.reshape(x, (batch * size, *rest)), rows + beams)


def _best_blocks(_: Tensor, logits: Tensor, totals: Callable[[Tensor], Tensor]) -> _Candidates:
    """The blocks of words with the highest maxima, which is much faster than a full top-k.

    They hold the best words. Twice as many are taken, since each first block has reserved ids.
    """
    batch, beam, size = ops.shape(logits)
    # A block size that divides the vocabulary spares a copy of all the logits.
    sizes = range(_BLOCK, _BLOCK // 2, -1) if isinstance(size, int) and size > _BLOCK else ()
    block = next((each for each in sizes if size % each == 0), None)
    if block is None:
        block = _BLOCK
        filler = ops.full((batch, beam, -size % block + block), IMPOSSIBLE, "float32")
        logits = ops.concatenate([logits, filler], axis=2)
    count = ops.shape(logits)[2] // block
    blocks = ops.reshape(logits, (batch, beam * count, block))
    maxima = totals(ops.reshape(ops.max(blocks, axis=2), (batch, beam, count)))
    best = ops.cast(ops.top_k(ops.reshape(maxima, (batch, beam * count)), 2 * beam)[1], "int32")
    words = (best % count * block)[..., None] + ops.arange(block, dtype="int32")
    return _Candidates(best // count, words, _gather_beams(blocks, best))


def _log_sums(logits: Tensor) -> Tensor:
    """`logsumexp`, without its two passes for the maximum where the sums are in range anyway."""
    direct = ops.log(ops.sum(ops.exp(logits), axis=2))
    in_range = ops.abs(direct) < _SAFE_LOG
    return ops.cond(
        ops.all(in_range),
        lambda: direct,
        lambda: ops.where(in_range, direct, ops.logsumexp(logits, axis=2)),
    )


def _next_beam(
    logits: Tensor,
    propose: Proposer,
    special: SpecialTokens,
    must_end: Tensor,
    scores: Tensor,
    ended: Tensor,
) -> Tensors:
    """Choose the next beam among the candidates: its scores, parents and tokens."""
    batch, beam_size = ops.shape(scores)
    log_z, stops = _log_sums(logits), ops.logical_or(ended, must_end[:, None])
    alive = ops.where(stops, IMPOSSIBLE, scores)
    found = propose(logits, lambda some: alive[..., None] + (some - log_z[..., None]))
    before, parents_log_z = (_gather_beams(x, found.parents)[..., None] for x in (alive, log_z))
    longer = before + (found.logits - parents_log_z)
    longer = ops.where(special.is_reserved(found.words), IMPOSSIBLE, longer)
    # A finished hypothesis competes as it is, and one at its length limit can only end.
    ending = scores
    if special.end != PAD:
        ending += ops.where(ended, 0.0, logits[..., special.end] - log_z)

    def with_endings(endings: Tensor, proposed: Tensor) -> Tensor:
        _, groups, size = ops.shape(proposed)
        return ops.concatenate([endings, ops.reshape(proposed, (batch, groups * size))], axis=1)

    themselves = ops.zeros_like(scores, "int32") + ops.arange(beam_size, dtype="int32")
    parents = with_endings(themselves, found.parents[..., None] + ops.zeros_like(found.words))
    words = with_endings(ops.full_like(themselves, special.end), found.words)
    new, best = ops.top_k(with_endings(ops.where(stops, ending, IMPOSSIBLE), longer), beam_size)
    best = ops.cast(best, "int32")
    is_finite = ops.logical_and(ops.logical_or(ended, ops.isfinite(log_z)), ~ops.isnan(scores))
    new = ops.where(ops.all(is_finite, axis=1, keepdims=True), new, np.float32("nan"))
    return new, _gather_beams(parents, best), _gather_beams(words, best)


def _search(
    step: Step,
    states: Tensors,
    context: Tensors | None,
    limits: Tensor,
    width: Tensor,
    beam_size: int,
    special: SpecialTokens,
    propose: Proposer,
    *per_row: Tensor,
) -> Tensors:
    """The last beam's `(batch, beam, width)` ids and `(batch, beam)` scores."""
    columns = ops.arange(width + 1, dtype="int32")  # The last step writes only padding.

    def is_unfinished(ended: Tensor) -> Tensor:
        return ops.logical_not(ops.all(ended, axis=1))

    def run(time: Tensor, beam: Tensors, fixed: Tensors, fewest: Tensor) -> Tensors:
        """Take steps while more than `fewest` rows are unfinished."""
        limits, extra, shared = fixed[0], fixed[1 : 1 + len(per_row)], fixed[1 + len(per_row) :]

        def advance(time: Tensor, ids: Tensor, scores: Tensor, *loop: Tensor) -> Tensors:
            ended, tokens, *before = loop
            logits, after = step(tokens, before, *shared)
            logits = ops.cast(logits, "float32")
            proposed, must_end = partial(propose, time, *extra), time >= limits
            scores, parents, tokens = _next_beam(logits, proposed, special, must_end, scores, ended)
            ended = ops.logical_or(ops.equal(tokens, special.end), ~(scores > IMPOSSIBLE / 2))
            written = ops.where(ended, PAD, tokens)
            if beam_size > 1:
                ids, *after = (_gather_beams(each, parents) for each in (ids, *after))
            ids = with_column(ids, time, written)
            return time + 1, ids, scores, ended, ops.where(ended, special.end, tokens), *after

        def has_enough_rows(*loop: Tensor) -> Tensor:
            return ops.sum(ops.cast(is_unfinished(loop[3]), "int32")) > fewest

        return while_loop(has_enough_rows, advance, (time, *beam))

    zeros, start = ops.zeros((ops.shape(limits)[0], beam_size), "int32"), ops.zeros((), "int32")
    only_first = np.where(np.arange(beam_size) == 0, 0, IMPOSSIBLE).astype("float32")
    beam = [
        zeros[..., None] * columns,
        ops.cast(zeros, "float32") + ops.convert_to_tensor(only_first),
        ops.cast(zeros, "bool"),
        zeros + ops.reshape(ops.cast(special.first, "int32"), (-1, 1)),
        *(ops.repeat(state[:, None], beam_size, axis=1) for state in states),
    ]
    fixed = [limits, *per_row, *(context or ())]
    if context is None or compiles_each_shape() or is_exporting():
        ids, scores = run(start, beam, fixed, 0)[1:3]
        return ids[..., :-1], scores

    def drop_finished(time: Tensor, ids: Tensor, scores: Tensor, *loop: Tensor) -> Tensors:
        rows, before, rest = loop[0], loop[1 : 1 + len(beam)], loop[1 + len(beam) :]
        fewest = ops.cast(ops.cast(ops.shape(rows)[0], "float32") * _KEPT_SHARE, "int32")
        time, *after = run(time, before, rest, fewest)
        ids = ops.scatter_update(ids, rows[:, None], after[0])
        scores = ops.scatter_update(scores, rows[:, None], after[1])
        kept = ops.nonzero(is_unfinished(after[2]))[0]
        return time, ids, scores, *(take_rows(x, kept) for x in (rows, *after, *rest))

    every_row = ops.arange(ops.shape(limits)[0], dtype="int32")
    loop = (start, *beam[:2], every_row, *beam, *fixed)
    last = while_loop(lambda *loop: ops.shape(loop[3])[0] > 0, drop_finished, loop, shrinks=True)
    return last[1][..., :-1], last[2]
