"""The forward-backward algorithm."""

from typing import NamedTuple

from keras import ops

from rnnzoo.crf.chain import Chain
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.control import scan
from rnnzoo.nn.packing import masked, time_major


class Posterior(NamedTuple):
    """The results of the forward and backward passes, for packed steps."""

    log_alphas: Tensor  # (batch, time, tags): log P(tag at t | steps up to t)
    normalisers: Tensor  # (batch, time): each step's part of the log partition function
    marginals: Tensor  # (batch, time, tags): P(tag at t), zero under padding


def posterior(chain: Chain) -> Posterior:
    """Run both passes, on a right-padded chain. Normalising each step keeps long rows exact."""
    arguments = chain.emissions, chain.transitions, chain.packing.mask
    if not backend.uses_kernels(chain.emissions.dtype):
        return _portable_posterior(*arguments)
    from rnnzoo.nn.tf import crf

    return Posterior(*crf.posterior(*arguments, _portable_posterior))


def _portable_posterior(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Posterior:
    return _log_space(emissions, transitions, mask)[0]


def _log_space(emissions: Tensor, transitions: Tensor, mask: Tensor) -> tuple[Posterior, Tensor]:
    """The posterior, and each row's expected count of each transition.

    Only one step's `(batch, tags, tags)` scores exist at a time.
    """
    emissions = time_major(emissions)
    has_next = ops.concatenate([mask[:, 1:], ops.zeros_like(mask[:, :1])], axis=1)

    def forward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        joint = carry[0] + slices[0]
        normaliser = ops.logsumexp(joint, axis=1)
        log_alpha = joint - normaliser[:, None]
        predicted = ops.logsumexp(log_alpha[:, :, None] + transitions, axis=1)
        return [predicted], [log_alpha, normaliser]

    def backward(carry: Tensors, slices: Tensors) -> tuple[Tensors, Tensors]:
        (following, pairs), (log_alpha, continues) = carry, slices
        given_next = ops.softmax(log_alpha[:, :, None] + transitions, axis=1)
        pair = given_next * masked(following, continues)[:, None, :]
        marginal = ops.where(continues[:, None], ops.sum(pair, axis=2), ops.exp(log_alpha))
        marginal = marginal / ops.sum(marginal, axis=1, keepdims=True)
        return [marginal, pairs + pair], [marginal]

    zeros = ops.zeros_like(emissions[0])
    _, (log_alphas, normalisers) = scan(forward, [zeros], [emissions])
    no_pairs = zeros[:, :, None] + zeros[:, None, :]
    inputs = [log_alphas, time_major(has_next)]
    (_, pairs), (marginals,) = scan(backward, [zeros, no_pairs], inputs, reverse=True)
    log_alphas, normalisers, marginals = map(time_major, (log_alphas, normalisers, marginals))
    return Posterior(log_alphas, normalisers, masked(marginals, mask)), pairs


def step_normalisers(chain: Chain) -> Tensor:
    """Return `Posterior.normalisers`, whose row sums have the log partition function's gradient.

    That gradient is the marginals and expected transitions. Attaching them to terms that are zero
    spares the backend from keeping every step's `(batch, tags, tags)` scores to differentiate.
    """
    if chain.packing.is_flat:
        from rnnzoo.nn.tf import crf

        return crf.step_normalisers(chain.emissions, chain.transitions, chain.packing)
    emissions, transitions = map(ops.stop_gradient, (chain.emissions, chain.transitions))
    found, pairs = _log_space(emissions, transitions, chain.packing.mask)
    by_emissions = ops.sum(found.marginals * (chain.emissions - emissions), axis=2)
    by_transitions = ops.sum(pairs * (chain.transitions - transitions), axis=(1, 2))
    return found.normalisers + by_emissions + masked(by_transitions[:, None], chain.packing.is_last)
