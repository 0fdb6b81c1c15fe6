"""The NumPy CRF against the enumeration of all paths."""

import tracemalloc

import numpy as np
import pytest
from scipy.special import logsumexp

from rnnzoo.tasks.tagging.chain import Chain
from rnnzoo.tasks.tagging.tag_set import TagSet
from rnnzoo.text.schemes import spans
from tests.crf.enumeration import BATCH, NAMES, problem

SCALES = pytest.mark.parametrize("scale", [1.0, 30.0, 400.0])


def chain_of(case, temperature=1.0):
    """The problem as a model gives it: padded at the end, with illegal moves forbidden."""
    order = np.argsort(~case.mask, axis=1, kind="stable")[..., None]
    outputs = {"emissions": np.take_along_axis(case.emissions, order, 1)}
    for key in ("transitions", "start", "end"):
        legal = getattr(case.constraints, key) if case.constraints else True
        outputs[key] = np.where(legal, getattr(case, key), -1e30)
    return Chain(outputs, case.mask.sum(1), np.take_along_axis(case.allowed, order, 1), temperature)


@SCALES
@pytest.mark.parametrize(("seed", "scheme"), [*enumerate([None, *NAMES, "matrix"])])
def test_the_best_paths_and_their_probabilities(seed, scheme, scale):
    case = problem(seed, scale, scheme)
    chain = chain_of(case)
    for row in range(BATCH):
        paths, scores = case.paths(row)
        order = np.argsort(-scores)
        assert chain.best_tags()[row, : chain.lengths[row]].tolist() == paths[order[0]].tolist()
        assert chain.log_partition[row] == pytest.approx(logsumexp(scores))
        for n in (1, 7, 1000):
            found, logs = zip(*chain.best_paths(row, n), strict=True)
            assert list(found) == paths[order[:n]].tolist()
            np.testing.assert_allclose(logs, (scores - logsumexp(scores))[order[:n]], atol=1e-8)


@SCALES
@pytest.mark.parametrize("scheme", NAMES)
@pytest.mark.parametrize("constrained", [True, False])
def test_entity_probabilities(scheme, scale, constrained):
    case, tags = problem(3, scale, scheme if constrained else None), TagSet(NAMES[scheme], scheme)
    chain, count = chain_of(case), 0
    some = case.some_tags(np.random.default_rng(0))
    some = np.take_along_axis(some, np.argsort(~case.mask, axis=1, kind="stable"), 1).clip(0)
    for ids in (some, chain.best_tags()):
        found = tags.spans(ids, chain.lengths)
        members = tags.same_type[ids[found[:, 0], found[:, 1]]]
        chances, wanted = chain.span_probabilities(found, members, tags.continues), []
        for row in range(BATCH):
            paths, weights = case.chances(row)
            held = [spans([tags.tags[tag] for tag in path], scheme) for path in paths]
            for span in spans([tags.tags[t] for t in ids[row, : chain.lengths[row]]], scheme):
                wanted.append([row, *span[:2], weights[[span in each for each in held]].sum()])
        np.testing.assert_allclose(np.column_stack([found, chances]), wanted, atol=1e-9)
        count += len(wanted)
    assert count > 8


def test_a_temperature_changes_probabilities_but_no_rank():
    case = problem(1, 1.0, "IOB2")
    paths, scores = case.paths(3)
    found, logs = zip(*chain_of(case, 2.5).best_paths(3, 5), strict=True)
    assert list(found) == paths[np.argsort(-scores)[:5]].tolist()
    np.testing.assert_allclose(logs, np.sort(scores / 2.5)[::-1][:5] - logsumexp(scores / 2.5))


def random_chain(time, tags):
    rng = np.random.default_rng(0)
    shapes = {"emissions": (1, time, tags), "transitions": (tags, tags), "start": tags, "end": tags}
    return Chain({key: rng.normal(size=shape) for key, shape in shapes.items()}, np.array([time]))


def test_a_long_text_has_its_paths_though_their_probabilities_underflow():
    paths, logs = zip(*random_chain(6000, 4).best_paths(0, 5), strict=True)
    assert len(set(map(tuple, paths))) == 5 and list(logs) == sorted(logs, reverse=True)
    assert -np.inf < logs[-1] < -800


def test_many_tags_and_paths_need_little_memory():
    chain = random_chain(5, 2000)
    tracemalloc.start()
    assert len(chain.best_paths(0, 100)) == 100
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
