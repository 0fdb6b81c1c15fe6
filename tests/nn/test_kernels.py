"""The Numba kernels' arithmetic against NumPy, and on any number of threads."""

import numpy as np
import pytest
from keras import tree
from scipy.special import expit

from rnnzoo.layers.cells import cell_named
from rnnzoo.nn.kernels import crf, threads
from rnnzoo.nn.kernels.activations import sigmoid, tanh
from rnnzoo.nn.kernels.jit import kernel
from rnnzoo.nn.kernels.products import product, weight_gradient
from rnnzoo.nn.kernels.recurrent import LayerPass
from rnnzoo.nn.kernels.vectors import LANES, load, store

RNG = np.random.default_rng(0)
LENGTHS = RNG.integers(0, 9, 19).astype("int32")


def normal(*shape):
    return RNG.normal(size=shape).astype("float32")


@pytest.mark.parametrize("sizes", [(0, 3, 2), (1, 1, 1), (5, 7, 64), (131, 130, 129)])
def test_products(sizes):
    rows, inner, columns = sizes
    left, right, other = normal(rows, inner), normal(inner, columns), normal(rows, columns)
    for matrix in (right, np.asfortranarray(right)):
        np.testing.assert_allclose(product(left, matrix), left @ right, atol=1e-4)
    np.testing.assert_allclose(weight_gradient(left, other), left.T @ other, atol=1e-4)


def test_activations_are_accurate_and_bounded_and_keep_nan():
    def activate(rows):
        for u in range(0, rows.shape[1], LANES):
            store(rows, 0, u, tanh(load(rows, 0, u)))
            store(rows, 1, u, sigmoid(load(rows, 1, u)))

    x = np.append(np.linspace(-30, 30, 100_001), [np.nan, np.inf, -np.inf, 1e30]).astype("float32")
    found = np.full((2, len(x) + 1), 7, "float32")
    found[:, :-1] = x
    kernel(activate)(found[:, :-1])
    np.testing.assert_allclose(found[:, :-1], [np.tanh(x), expit(x)], atol=5e-7, rtol=0)
    assert np.nanmax(np.abs(found[0, :-1])) == 1 and np.nanmin(found[1]) == 0
    assert (found[:, -1] == 7).all()


@pytest.mark.parametrize("ways", [1, 2])
def test_threads_change_no_output_and_only_the_rounding_of_sums(ways, monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_FLOPS", 1)
    x, first = normal(LENGTHS.sum(), 1, 3), normal(len(LENGTHS), 2, ways, 5)
    weights = [[normal(3, 20), normal(20), normal(0, 1), normal(5, 20)] for _ in range(ways)]
    chain = normal(3, 3), (LENGTHS.cumsum() - LENGTHS).astype("int32"), LENGTHS

    def results(count):
        layer = LayerPass(cell_named("lstm"), x, LENGTHS, first, normal(0, ways, 5), weights, count)
        outputs, last, tasks = layer.forward(keep_records=True)
        assert len(tasks) == max(count, ways)
        d_x, d_first, *d_weights = layer.backward(tasks, outputs, last)
        log_alphas, normalisers = crf.forward(x[:, 0], *chain, count)
        marginals, pairs = crf.backward(log_alphas, *chain, np.ones_like(normalisers), count)
        tags = crf.viterbi(x[:, 0], *chain, count)
        return [outputs, last, d_x, d_first, normalisers, marginals, tags], [d_weights, pairs]

    (exact, sums), (same, close) = results(1), results(4)
    tree.map_structure(np.testing.assert_array_equal, exact, same)
    tree.map_structure(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-4), sums, close)


def test_a_full_disk_does_not_stop_a_kernel(monkeypatch):
    def count(total):
        total += 1

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.Cache.save_overload", full)
    kernel(count)(total := np.zeros(1))
    assert total[0] == 1
