from dataclasses import replace

import numpy as np
import pytest
from keras import ops
from scipy.special import logsumexp

from rnnzoo import crf
from rnnzoo.text.schemes import spans
from tests.crf.enumeration import BATCH, NAMES, TAGS, problem
from tests.keras_support import BACKEND, array, gradient_of, in_graph, slow, tensors

pytestmark = pytest.mark.all_backends

CASES = [
    (seed, scale, scheme)
    for seed, scheme in enumerate([None, "IOB2", "IOB1", "BIOES", "matrix"])
    for scale in (1.0, 30.0, 400.0)
]
if BACKEND == "jax":  # It compiles each call, so it takes each scheme at one of the scales.
    CASES = [CASES[3 * scheme + scheme % 3] for scheme in range(5)]
CASES = [slow(*case) if case[1] == 30 else case for case in CASES]
cases = pytest.mark.parametrize(("seed", "scale", "scheme"), CASES)


def close(found, wanted, scale):
    np.testing.assert_allclose(array(found), wanted, rtol=1e-5, atol=3e-6 * scale + 1e-5)


def one_hot(tags):
    return tags[..., None] == np.arange(TAGS)


@cases
def test_likelihood_of_paths_sets_and_weighted_tags(seed, scale, scheme):
    case, rng = problem(seed, scale, scheme), np.random.default_rng(seed)
    tags = case.some_tags(rng)
    sets = one_hot(tags) | (rng.random(case.allowed.shape) < 0.3)
    weights = rng.uniform(0.5, 4, TAGS)
    for labels, fits in ((tags, one_hot(tags)), (sets, sets)):
        for chosen in (None, weights):
            found = crf.log_likelihood(tags=labels, tag_weights=chosen, **case.arguments)
            close(found, case.log_likelihood(fits, chosen), scale)
    plain = array(crf.log_likelihood(tags=tags, **case.arguments))
    unit = crf.log_likelihood(tags=tags, tag_weights=np.ones(TAGS), **case.arguments)
    assert np.array_equal(array(unit), plain)


@cases
def test_partition_and_marginals(seed, scale, scheme):
    case = problem(seed, scale, scheme)
    wanted = np.zeros(case.allowed.shape)
    for row in range(BATCH):
        paths, chances = case.chances(row)
        wanted[row, case.mask[row]] = np.tensordot(chances, one_hot(paths), 1)
    close(crf.marginals(**case.arguments), wanted, scale)
    sums = [logsumexp(case.paths(row)[1]) for row in range(BATCH)]
    close(crf.log_partition(**case.arguments), sums, scale)


@cases
def test_viterbi_and_nbest(seed, scale, scheme):
    case, n = problem(seed, scale, scheme), 6
    tags, scores = array(crf.viterbi(**case.arguments))
    best, found = array(crf.nbest(n=n, **case.arguments))
    assert (tags[~case.mask] == -1).all()
    for row, real in enumerate(case.mask):
        paths, path_scores = case.paths(row)
        order = np.argsort(-path_scores)[:n]
        assert tags[row, real].tolist() == paths[order[0]].tolist()
        close(scores[row], path_scores[order[0]], scale)
        assert best[row][: len(order), real].tolist() == paths[order].tolist()
        assert (best[row, len(order) :] == -1).all() and (best[row][:, ~real] == -1).all()
        close(found[row], np.pad(case.chances(row)[1][order], (0, n - len(order))), scale)


@pytest.mark.parametrize("scheme", NAMES)
@pytest.mark.parametrize(("scale", "constrained"), [(1.0, True), (1.0, False), (400.0, True)])
def test_entity_probabilities(scheme, scale, constrained):
    case, names = problem(3, scale, scheme if constrained else None), NAMES[scheme]
    count = 0
    for tags in (case.some_tags(np.random.default_rng(0)), array(crf.viterbi(**case.arguments)[0])):
        found = crf.entity_probabilities(
            tags=tags, tag_names=names, scheme=scheme, **case.arguments
        )
        for row, real in enumerate(case.mask):
            paths, chances = case.chances(row)
            held = [spans([names[tag] for tag in path], scheme) for path in paths]
            for span in spans([names[tag] for tag in tags[row, real]], scheme):
                wanted = chances[[span in each for each in held]].sum()
                close(array(found)[row, real][span.start], wanted, scale)
                count += 1
    assert count > 8


@pytest.mark.parametrize(
    ("scale", "scheme", "partial", "compiled"),
    [
        (1.0, None, False, False),
        (1.0, "BIOES", False, True),
        (1.0, "IOB2", True, True),
        (300.0, "matrix", True, False),
        (300.0, "IOB2", False, True),
    ],
)
def test_gradients_equal_finite_differences(scale, scheme, partial, compiled):
    case, rng = problem(5, scale, scheme), np.random.default_rng(5)
    tags = case.some_tags(rng)
    fits = one_hot(tags) | (partial & (rng.random(case.allowed.shape) < 0.3))
    by_row, weights = rng.uniform(0.5, 2, BATCH).astype("float32"), rng.uniform(0.5, 3, TAGS)
    keys = ("emissions", "transitions", "start", "end")

    def loss(*scores):
        arguments = case.arguments | dict(zip(keys, scores, strict=True))
        found = crf.log_likelihood(tags=fits if partial else tags, tag_weights=weights, **arguments)
        return ops.sum(ops.multiply(found, by_row))

    function = in_graph(gradient_of(loss)) if compiled else gradient_of(loss)
    gradients = function(*tensors([getattr(case, key) for key in keys]))
    for key, gradient in zip(keys, gradients, strict=True):
        values = getattr(case, key).astype("float64")
        for _ in range(3):
            step = rng.normal(size=values.shape) * 1e-5
            up, down = (
                replace(case, **{key: moved}).log_likelihood(fits, weights) @ by_row
                for moved in (values + step, values - step)
            )
            slope = np.sum(array(gradient) * step) / 1e-5
            assert slope == pytest.approx((up - down) / 2e-5, abs=2e-3)
