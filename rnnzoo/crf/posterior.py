"""The forward-backward algorithm."""

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from rnnzoo.crf.chain import FORBIDDEN, Chain
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import Tensors, scan
from rnnzoo.nn.packing import masked, time_major


class Posterior(NamedTuple):
    """What the forward and backward passes find, for packed steps."""

    log_alphas: Tensor  # (batch, time, tags): log P(tag at t | steps up to t)
    normalisers: Tensor  # (batch, time): each step's part of the log partition function
    marginals: Tensor  # (batch, time, tags): P(tag at t), zero under padding
    by_transitions: Callable[[Tensor], Tensor]
    """Maps the transitions to `(batch,)` zeros, whose gradient is how often each is expected."""


def posterior(chain: Chain) -> Posterior:
    """Run both passes. Each step is normalised, so precision does not fall with length."""
    emissions, has_next = time_major(chain.emissions), time_major(chain.has_next)

    def log_space() -> Tensors:
        return _log_space(emissions, chain.transitions, has_next)

    if backend.fast_path(emissions.dtype):
        from rnnzoo.nn.tf_crf import forward_backward

        found, attach = forward_backward(
            emissions, chain.transitions, has_next, FORBIDDEN, log_space
        )
    else:
        *found, pairs = log_space()

        def attach(transitions: Tensor) -> Tensor:
            zeros = transitions - ops.stop_gradient(transitions)
            return ops.sum(ops.stop_gradient(pairs) * zeros, axis=(1, 2))

    log_alphas, normalisers, marginals = map(time_major, found)
    return Posterior(log_alphas, normalisers, masked(marginals, chain.packing.mask), attach)


def _log_space(emissions: Tensor, transitions: Tensor, has_next: Tensor) -> Tensors:
    """Only one step's `(batch, tags, tags)` scores exist at a time."""

    def forward(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
        joint = carry[0] + now[0]
        normaliser = ops.logsumexp(joint, axis=1)
        log_alpha = joint - normaliser[:, None]
        predicted = ops.logsumexp(log_alpha[:, :, None] + transitions, axis=1)
        return [predicted], [log_alpha, normaliser]

    def backward(carry: Tensors, now: Tensors) -> tuple[Tensors, Tensors]:
        (following, pairs), (log_alpha, goes_on) = carry, now
        given_next = ops.softmax(log_alpha[:, :, None] + transitions, axis=1)
        pair = given_next * masked(following, goes_on)[:, None, :]
        marginal = ops.where(goes_on[:, None], ops.sum(pair, axis=2), ops.exp(log_alpha))
        marginal = marginal / ops.sum(marginal, axis=1, keepdims=True)
        return [marginal, pairs + pair], [marginal]

    zeros = ops.zeros_like(emissions[0])
    _, (log_alphas, normalisers) = scan(forward, [zeros], [emissions])
    no_pairs = zeros[:, :, None] + zeros[:, None, :]
    (_, pairs), (marginals,) = scan(backward, [zeros, no_pairs], [log_alphas, has_next], True)
    return [log_alphas, normalisers, marginals, pairs]


def step_normalisers(chain: Chain) -> Tensor:
    """Return `Posterior.normalisers`, whose row sums have the log partition function's gradient.

    That gradient is the marginals and the expected pairs. Attaching them to terms that are zero
    spares the backend from keeping every step's `(batch, tags, tags)` scores to differentiate.
    """
    emissions, transitions = map(ops.stop_gradient, (chain.emissions, chain.transitions))
    found = posterior(Chain(emissions, transitions, chain.packing))
    by_emissions = ops.sum(
        ops.stop_gradient(found.marginals) * (chain.emissions - emissions), axis=2
    )
    by_transitions = masked(found.by_transitions(chain.transitions)[:, None], chain.packing.is_last)
    return ops.stop_gradient(found.normalisers) + by_emissions + by_transitions
