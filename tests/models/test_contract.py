"""What holds for every name in the registry.

The default run trains one name of each family. The others are built, run on padded rows and
exported in `tests/exporting/test_export.py` and `test_search.py`, and trained by `make test-all`.
"""

import warnings

import keras
import numpy as np
import pytest
from keras import tree

from tests.keras_support import BACKEND, array, scattered, tensorflow_only, tensors
from tests.models.toys import FAMILIES, LENGTH, TOYS, VOCAB


def slowed(toy):
    return pytest.param(*toy.values, id=toy.id, marks=[*toy.marks, pytest.mark.slow])


@pytest.fixture(scope="module", params=[toy if toy.id in FAMILIES else slowed(toy) for toy in TOYS])
def toy(request):
    return request.param


@pytest.fixture(scope="module")
def model(toy):
    keras.utils.set_random_seed(0)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*(mask|sparse).*")
        model = toy.build()
        model.fit(*toy.data(512), epochs=10, verbose=0)
    return model


def measured(model, x, y):
    """The loss and the accuracy, without a graph to trace."""
    model.reset_metrics()
    x, y = tensors((x, y))
    outputs = model(x)
    accuracy = model.compute_metrics(x, y, outputs)["accuracy"]
    return [float(array(model.compute_loss(x, y, outputs))), float(array(accuracy))]


def test_it_learns_from_arrays(toy, model):
    assert measured(model, *toy.data(128, seed=1))[1] > 0.9


def test_padding_and_neighbours_change_nothing(toy, model):
    rng = np.random.default_rng(0)
    x, y = toy.data(8, seed=2, lengths=[0, 1, 2, 3, 4, 5, 5, 2])  # Eight rows of eight steps.
    y = np.where(y == 1, 0, y)  # Some wrong labels, so that there is a loss to compare.
    if toy.task == "classification":
        (_, wide_x), wide_y, real = scattered(rng, 8, x), y, slice(None)
    elif toy.task == "tagging":
        real, wide_x, wide_y = scattered(rng, 8, x, y, fills=[0, -99])
    else:
        real, given, wide_y = scattered(rng, 8, x[1], y, fills=[0, 999])
        wide_x = (scattered(rng, 8, x[0])[1], given)
    wanted = model.predict(x, verbose=0)
    assert np.isfinite(wanted).all()
    found = model.predict(wide_x, verbose=0)
    np.testing.assert_allclose(found[real].reshape(wanted.shape), wanted, atol=1e-4)
    whole = measured(model, x, y)
    assert measured(model, wide_x, wide_y) == pytest.approx(whole, rel=1e-4, abs=1e-5)
    halves = [tree.map_structure(lambda a, at=at: a[at : at + 4], (x, y)) for at in (0, 4)]
    losses = [measured(model, *toy.trimmed(*half))[0] for half in halves]
    assert np.mean(losses) == pytest.approx(whole[0], rel=1e-4, abs=1e-5)
    if toy.task == "tagging":
        assert (found[wide_x == 0] == -1).all()
        np.testing.assert_allclose(model.marginals(wide_x).sum(2), wide_x > 0, atol=1e-5)


@pytest.mark.parametrize("wrong", [-1, VOCAB])
def test_ids_and_labels_out_of_range_never_pass(toy, model, wrong):
    for part in range(3 if toy.task == "seq2seq" else 2):
        batch = toy.data(32, lengths=[LENGTH] * 32)
        tree.flatten(batch)[part].flat[0] = wrong
        with pytest.raises(ValueError, match="whole numbers from 0 to"):
            measured(model, *batch)


def test_it_reloads_with_its_optimizer(toy, model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    batch = toy.data(16, seed=3)
    assert measured(loaded, *batch) == measured(model, *batch)
    assert loaded.recipe == model.recipe
    for ours, theirs in zip(model.optimizer.variables, loaded.optimizer.variables, strict=True):
        assert np.array_equal(ours.numpy(), theirs.numpy())


@tensorflow_only
@pytest.mark.parametrize(
    "toy",
    [
        toy if toy.id in ("mlp", "gru-tagging") else slowed(toy)
        for toy in TOYS
        if toy.id in FAMILIES
    ],
)
def test_it_learns_from_a_dataset_of_varying_lengths_without_a_trace_for_each(toy):
    import tensorflow as tf

    batches = [toy.trimmed(*toy.data(32, seed, [1 + seed % LENGTH] * 32)) for seed in range(20)]
    specs = tree.map_structure(lambda a: tf.TensorSpec([None] * a.ndim, a.dtype), batches[0])
    dataset = tf.data.Dataset.from_generator(lambda: batches, output_signature=specs)
    model, traces = toy.build(), []
    step = model.train_step
    model.train_step = lambda data: (traces.append(data), step(data))[1]
    history = model.fit(dataset.repeat(), steps_per_epoch=20, epochs=8, shuffle=False, verbose=0)
    assert history.history["accuracy"][-1] > 0.9
    assert len(set(map(str, traces))) == 1


def test_an_id_out_of_range_in_a_graph(toy, model):
    x, _ = toy.data(8, lengths=[LENGTH] * 8)
    tree.flatten(x)[0][0, 0] = -1
    if BACKEND != "jax":
        with pytest.raises(Exception, match="whole numbers from 0 to"):
            model.predict(x, verbose=0)
    else:
        found = model.predict(x, verbose=0)[0]
        assert (found == -1).all() if toy.task == "tagging" else np.isnan(found).any()
