"""Greedy and beam search over a step function, in operations that compile into one graph."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from keras import ops

from rnnzoo.backend import Tensor
from rnnzoo.backend.control import Tensors, while_loop

PAD, UNKNOWN, START, END = range(4)
_IMPOSSIBLE = -1e30

Step = Callable[[Tensor, Tensors], tuple[Tensor, Tensors]]
"""Maps `(batch, beam)` tokens and `(batch, beam, ...)` states to logits and new states."""


class Found(NamedTuple):
    """The best sequence of each row."""

    ids: Tensor  # (batch, width), 0-padded, without the start and end tokens
    scores: Tensor  # (batch,): its log probability, end token included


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
        size = logits.shape[-1]
        words = np.arange(size)
        gains = ops.log_softmax(ops.cast(logits, "float32"))
        gains = ops.where((words == PAD) | (words == START), _IMPOSSIBLE, gains)
        must_end = ops.logical_and((time >= limits)[:, None, None], words != END)
        gains = ops.where(must_end, _IMPOSSIBLE, gains)
        waiting = np.where(words == END, 0, _IMPOSSIBLE).astype("float32")
        gains = ops.where(ended[..., None], waiting, gains)
        candidates = ops.reshape(scores[..., None] + gains, (batch, beam_size * size))
        scores, best = ops.top_k(candidates, beam_size)
        best = ops.cast(best, "int32")
        beams, tokens = best // size, best % size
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
