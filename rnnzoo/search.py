"""Greedy and beam search over a step function, in operations that compile into one graph."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, while_loop

PAD, UNKNOWN, START, END = range(4)
_IMPOSSIBLE = -1e30
_BLOCK = 64

Step = Callable[[Tensor, Tensors], tuple[Tensor, Tensors]]
"""Maps `(batch, beam)` tokens and `(batch, beam, ...)` states to logits and new states."""


class Found(NamedTuple):
    """The best sequence of each row."""

    ids: Tensor  # (batch, width), 0-padded, without the start and end tokens
    scores: Tensor  # (batch,): its log probability, end token included


def _top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The `k` best of `(batch, beam, words)`, or all of them, and their places.

    They lie in the `k` blocks with the highest maxima, and maxima are much quicker than sorting.
    """
    batch, beam, size = ops.shape(scores)
    blocks = -(-size // _BLOCK)
    if blocks <= 2 * k:
        values, places = ops.top_k(scores, min(k, size))
        return values, ops.cast(places, "int32")
    filler = ops.full((batch, beam, blocks * _BLOCK - size), _IMPOSSIBLE, "float32")
    rows = ops.reshape(ops.concatenate([scores, filler], axis=2), (batch * beam * blocks, _BLOCK))
    best = ops.cast(ops.top_k(ops.reshape(ops.max(rows, axis=1), (-1, blocks)), k)[1], "int32")
    kept = ops.take(rows, best + ops.arange(batch * beam, dtype="int32")[:, None] * blocks, axis=0)
    values, places = ops.top_k(ops.reshape(kept, (-1, k * _BLOCK)), k)
    places = ops.cast(places, "int32")
    places = ops.take_along_axis(best, places // _BLOCK, axis=1) * _BLOCK + places % _BLOCK
    return ops.reshape(values, (batch, beam, k)), ops.reshape(places, (batch, beam, k))


def beam_search(
    step: Step,
    states: Tensors,
    limits: Tensor,
    width: Tensor,
    beam_size: int = 1,
    length_penalty: float = 1.0,
) -> Found:
    """Keep each row's `beam_size` most probable sequences until all have ended.

    A sequence that ends stays in the beam while its probability earns it a place, so a beam of one
    is greedy search. The winner has the best `log probability / length ** length_penalty`, where
    the length counts the end token.

    Args:
        step: The model.
        states: Its first states, each `(batch, ...)`.
        limits: `(batch,)`, the most tokens for each row. After that many, the end token follows.
        width: The width of the result, at least the largest limit.
        beam_size: How many sequences to keep.
        length_penalty: 0 ranks by probability alone, which favours short sequences.
    """
    batch = ops.shape(limits)[0]
    rows = ops.arange(batch, dtype="int32")[:, None] * beam_size
    places = ops.arange(width, dtype="int32")

    def chosen(x: Tensor, beams: Tensor) -> Tensor:
        return ops.take(ops.reshape(x, (batch * beam_size, *ops.shape(x)[2:])), rows + beams, 0)

    def advance(time: Tensor, *loop: Tensor) -> Tensors:
        tokens, scores, ended, ids, *states = loop
        logits, states = step(tokens, states)  # type: ignore[assignment]
        logits = ops.cast(logits, "float32")
        log_z = ops.logsumexp(logits, axis=2)[..., None]
        # Each sequence offers the end token, and its best few words if it may go on.
        reserved = np.isin(np.arange(logits.shape[2]), (PAD, START, END))
        gains, words = _top_k(ops.add(logits, np.float32(_IMPOSSIBLE) * reserved), beam_size)
        stops = ops.logical_or(ended, (time >= limits)[:, None])[..., None]
        ending = ops.where(ended[..., None], 0.0, logits[..., END : END + 1] - log_z)
        gains = ops.concatenate([ending, ops.where(stops, _IMPOSSIBLE, gains - log_z)], axis=2)
        words = ops.concatenate([ops.full_like(words[..., :1], END), words], axis=2)
        size = gains.shape[2]
        candidates = ops.reshape(scores[..., None] + gains, (batch, beam_size * size))
        scores, best = ops.top_k(candidates, beam_size)
        beams = ops.cast(best, "int32") // size
        tokens = ops.take_along_axis(ops.reshape(words, (batch, beam_size * size)), best, axis=1)
        broken = ops.isnan(ops.sum(candidates, axis=1, keepdims=True))
        scores = ops.where(broken, np.float32("nan"), scores)
        ended = ops.logical_or(ops.equal(tokens, END), ops.logical_not(scores > _IMPOSSIBLE / 2))
        written = ops.where(ended, PAD, tokens)[..., None]
        ids = ops.where(ops.equal(places, time), written, chosen(ids, beams))
        return time + 1, tokens, scores, ended, ids, *(chosen(state, beams) for state in states)

    zeros = ops.zeros((batch, beam_size), "int32")
    only_first = np.where(np.arange(beam_size) == 0, 0, _IMPOSSIBLE).astype("float32")
    _, _, scores, _, ids, *_ = while_loop(
        lambda time, tokens, scores, ended, *_: ops.logical_not(ops.all(ended)),
        advance,
        (
            ops.zeros((), "int32"),
            zeros + START,
            ops.cast(zeros, "float32") + ops.convert_to_tensor(only_first),
            ops.cast(zeros, "bool"),
            zeros[..., None] * places,
            *(ops.repeat(state[:, None], beam_size, axis=1) for state in states),
        ),
    )
    lengths = ops.sum(ops.cast(ids > 0, "float32"), axis=2) + 1
    winner = ops.argmax(scores / ops.power(lengths, length_penalty), axis=1)[:, None]
    scores = chosen(scores, winner)
    return Found(ops.where(ops.isnan(scores), -1, chosen(ids, winner)[:, 0]), scores[:, 0])
