"""The CRF's forward, backward and Viterbi passes.

Scores are `(steps, tags)`. Row r has `lengths[r]` of the steps, from `starts[r]`.

Summing over the previous tag is a matrix product of probabilities, in float64. A sum that is small
enough to have lost terms by underflow is done again in log space, so every result is exact.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rnnzoo.nn.kernels.jit import kernel, subroutine
from rnnzoo.nn.kernels.products import Array, add_product, panels_of, weight_gradient, zeros
from rnnzoo.nn.kernels.schedule import schedule_of
from rnnzoo.nn.kernels.threads import parallel_map, split_rows, useful_threads

_LOG_NEGLIGIBLE = -340.0  # A factor below this counts as 0, so no product of two is subnormal.
_EXACT_ABOVE = 1e-130  # Such factors are then below the rounding of the sum.


def _map_over_rows(
    function: Callable[[Array], Any], scores: Array, lengths: Array, threads: int
) -> list[Any]:
    steps, tags = scores.shape
    threads = useful_threads(steps * tags * (4 * tags + 1000), threads)  # 1000 is for exp and log.
    return parallel_map(function, split_rows(lengths, threads), threads)


def _factors(transitions: Array) -> tuple[Array, Array]:
    """`exp(transitions)`, divided by each column's largest, and the logs of those."""
    maxima = transitions.max(axis=0).astype("float64")
    with np.errstate(invalid="ignore"):  # A model that has diverged gets NaN, as on the other path.
        gaps = transitions - maxima
    return np.exp(gaps, out=np.zeros_like(gaps), where=~(gaps < _LOG_NEGLIGIBLE)), maxima


@subroutine
def _exp(x: float) -> float:
    return 0.0 if x < _LOG_NEGLIGIBLE else math.exp(x)


@subroutine
def _softmax(scores: Array) -> float:
    """Turn scores into probabilities, in place. Return their log-sum-exp."""
    top, total = -math.inf, 0.0
    for tag in range(len(scores)):
        top = scores[tag] if scores[tag] > top else top
    for tag in range(len(scores)):
        scores[tag] = _exp(scores[tag] - top)
        total += scores[tag]
    for tag in range(len(scores)):
        scores[tag] /= total
    return top + math.log(total)


@subroutine
def _incoming_score(shares: Array, log_alpha: Array, transitions: Array, to: int) -> float:
    """In log space: the score of reaching a tag, and in `shares` each previous tag's share."""
    for tag in range(len(shares)):
        shares[tag] = log_alpha[tag] + transitions[tag, to]
    return _softmax(shares)


def forward(
    emissions: Array, transitions: Array, starts: Array, lengths: Array, threads: int
) -> tuple[Array, Array]:
    """Each step's log P(tag | steps so far), and its part of the log partition function."""
    log_alphas, normalisers = zeros(*emissions.shape, dtype=np.float64), zeros(len(emissions))
    factors, maxima = _factors(transitions)
    moves = transitions, panels_of(factors), maxima

    def run(rows: Array) -> None:
        scratch = zeros(2, len(rows), len(maxima), dtype=np.float64)
        schedule = schedule_of(starts[rows], lengths[rows])
        _forward(*schedule, emissions, *moves, *scratch, log_alphas, normalisers)

    _map_over_rows(run, emissions, lengths, threads)
    return log_alphas, normalisers


@kernel
def _forward(
    positions: Array,
    bounds: Array,
    emissions: Array,
    transitions: Array,
    panels: Array,
    maxima: Array,
    alphas: Array,
    sums: Array,
    log_alphas: Array,
    normalisers: Array,
) -> None:
    for time in range(len(bounds) - 1):
        begin, rows = bounds[time], bounds[time + 1] - bounds[time]
        add_product(sums[:rows], alphas[:rows], panels)
        for row in range(rows):
            position, alpha = positions[begin + row], alphas[row]
            for tag in range(len(alpha)):
                reached = 0.0
                if time and sums[row, tag] > _EXACT_ABOVE:
                    reached = math.log(sums[row, tag]) + maxima[tag]
                elif time:
                    reached = _incoming_score(alpha, log_alphas[position - 1], transitions, tag)
                log_alphas[position, tag], sums[row, tag] = reached + emissions[position, tag], 0.0
            for tag in range(len(alpha)):
                alpha[tag] = log_alphas[position, tag]
            normalisers[position] = normaliser = _softmax(alpha)
            for tag in range(len(alpha)):
                log_alphas[position, tag] -= normaliser


def backward(
    log_alphas: Array,
    transitions: Array,
    starts: Array,
    lengths: Array,
    weights: Array,
    threads: int,
) -> tuple[Array, Array]:
    """Each step's tag marginals, and the expected count of each transition over all steps.

    A row is weighted by the `(steps,)` weight of its last step. That makes these the gradients of
    the weighted log partition functions.
    """
    marginals, (factors, _) = zeros(*log_alphas.shape), _factors(transitions)
    moves, tags = (transitions, panels_of(factors), panels_of(factors.T)), len(factors)

    def run(rows: Array) -> Array:
        schedule = schedule_of(starts[rows], lengths[rows])
        alphas, ratios = zeros(2, len(schedule.positions), tags, dtype=np.float64)
        later, sums = zeros(2, len(rows), tags, dtype=np.float64)
        pairs, scratch = np.zeros((tags, tags)), (alphas, ratios, later, sums, np.zeros(tags))
        _backward(*schedule, log_alphas, *moves, weights, *scratch, marginals, pairs)
        return pairs + factors * weight_gradient(alphas, ratios)

    pairs = np.sum(_map_over_rows(run, log_alphas, lengths, threads), axis=0)
    return marginals, pairs.astype("float32")


@kernel
def _backward(
    positions: Array,
    bounds: Array,
    log_alphas: Array,
    transitions: Array,
    panels: Array,
    transposed: Array,
    weights: Array,
    alphas: Array,
    ratios: Array,
    later: Array,
    sums: Array,
    shares: Array,
    marginals: Array,
    pairs: Array,
) -> None:
    """P(i, then j) is `alpha[i] * factors[i, j] * ratio[j]`. `pairs` gets those from log space."""
    tags, continuing = len(shares), 0
    for time in range(len(bounds) - 2, -1, -1):
        begin, rows = bounds[time], bounds[time + 1] - bounds[time]
        alpha, ratio = alphas[begin : begin + rows], ratios[begin : begin + rows]
        for row in range(rows):
            for tag in range(tags):
                alpha[row, tag], sums[row, tag] = _exp(log_alphas[positions[begin + row], tag]), 0.0
        add_product(sums[:continuing], alpha[:continuing], panels)
        for row in range(continuing):
            for tag in range(tags):
                if sums[row, tag] > _EXACT_ABOVE:
                    ratio[row, tag], later[row, tag] = later[row, tag] / sums[row, tag], 0.0
                sums[row, tag] = 0.0
        add_product(sums[:continuing], ratio[:continuing], transposed)
        for row in range(rows):
            position, marginal = positions[begin + row], sums[row]
            for tag in range(tags):
                onward = marginal[tag] if row < continuing else weights[position]
                marginal[tag] = alpha[row, tag] * onward
            for to in range(tags):
                if later[row, to] != 0:
                    _incoming_score(shares, log_alphas[position], transitions, to)
                    for tag in range(tags):
                        marginal[tag] += shares[tag] * later[row, to]
                        pairs[tag, to] += shares[tag] * later[row, to]
            for tag in range(tags):
                marginals[position, tag] = later[row, tag] = marginal[tag]
        continuing = rows


def viterbi(
    emissions: Array, transitions: Array, starts: Array, lengths: Array, threads: int
) -> Array:
    """Each step's best tag."""
    tags, bests = zeros(len(emissions), dtype=np.int32), zeros(*emissions.shape)

    def run(rows: Array) -> None:
        _viterbi(emissions, transitions, starts[rows], lengths[rows], bests, tags)

    _map_over_rows(run, emissions, lengths, threads)
    return tags


@kernel
def _viterbi(
    emissions: Array, transitions: Array, starts: Array, lengths: Array, bests: Array, tags: Array
) -> None:
    count, lowest = len(transitions), np.float32(-np.inf)
    for row in range(len(starts)):
        start, end = starts[row], starts[row] + lengths[row]
        for position in range(start, end):
            best, top = bests[position], lowest
            for before in range(count if position > start else 0):
                score = bests[position - 1, before]
                for tag in range(count):
                    arrival = score + transitions[before, tag]
                    best[tag] = best[tag] if before and best[tag] >= arrival else arrival
            for tag in range(count):
                best[tag] += emissions[position, tag]
                top = best[tag] if best[tag] > top else top
            for tag in range(count):
                best[tag] -= top
        # Only the chosen tag's predecessor is needed, so it is found here and no pointers are kept.
        for position in range(end - 1, start - 1, -1):
            top = lowest
            for tag in range(count):
                score = bests[position, tag]
                if position + 1 < end:
                    score += transitions[tag, tags[position + 1]]
                if score > top:
                    top, tags[position] = score, tag
