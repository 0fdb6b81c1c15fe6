"""The registry's contract for each option that changes a model's layers or inputs."""

from functools import partial

import keras
import keras_tuner
import numpy as np
import pytest
from keras import tree
from scipy.special import softmax

import rnnzoo
from tests.keras_support import BACKEND, array, scattered, slow
from tests.models.toys import VOCAB, Toy
from tests.support import FORMAT_2

FEATURES = {"num_features": 2}
OPTIONS = [
    ("bigru", "classification", {"pooling": "attention", "layer_norm": True}),
    ("mlp", "classification", {"pooling": "attention", "sequence_length": None, **FEATURES}),
    slow(("lstm", "classification", {"recurrent_dropout": 0.1, "weight_decay": 0.01, **FEATURES})),
    slow(("bilstm_crf", "tagging", {"layer_norm": True, **FEATURES})),
]


@pytest.fixture(scope="module", params=OPTIONS, ids=lambda case: case[0])
def case(request):
    name, task, options = request.param
    keras.utils.set_random_seed(0)
    model = (toy := Toy(name, task)).build(**options)
    model.fit(*data(toy, options, 1024), epochs=10, verbose=0)
    return toy, options, model


def data(toy, options, count, seed=0, lengths=None):
    """With features, a price near 5,000 swaps the labels 0 and 1. Neither input tells alone."""
    x, y = toy.data(count, seed, lengths)
    if "num_features" not in options:
        return x, y
    rng = np.random.default_rng(seed)
    swaps = rng.random(count) < 0.5
    features = np.stack([5000 + 20 * swaps + rng.normal(size=count), rng.random(count) / 99], 1)
    swaps = swaps.reshape(-1, *[1] * (y.ndim - 1)) & (y < 2)
    return {"tokens": x, "features": features}, np.where(swaps, 1 - y, y)


@pytest.mark.xdist_group("options")
class TestEachOption:
    def test_it_learns(self, case):
        toy, options, model = case
        assert model.evaluate(*data(toy, options, 128, seed=1), verbose=0)[1] > 0.9

    def test_padding_and_neighbours_change_nothing(self, case):
        toy, options, model = case
        x, _ = data(toy, options, 8, seed=2, lengths=[0, 1, 2, 3, 4, 5, 5, 2])
        real, ids = scattered(
            np.random.default_rng(0), 9, x["tokens"] if isinstance(x, dict) else x
        )
        wide = x | {"tokens": ids} if isinstance(x, dict) else ids
        wanted, found = model.embed(x), model.embed(wide)
        found = found[real].reshape(wanted.shape) if toy.task == "tagging" else found
        np.testing.assert_allclose(found, wanted, atol=1e-5)
        alone = model.embed(tree.map_structure(lambda part: part[3:4], x))
        np.testing.assert_allclose(alone, wanted[3:4], atol=1e-5)

    def test_it_reloads_and_exports(self, case, tmp_path):
        toy, options, model = case
        x, _ = data(toy, options, 6, seed=3, lengths=[0, 1, 2, 3, 4, 5])
        wanted = model.predict(x, verbose=0)
        model.save(tmp_path / "m.keras")
        loaded = keras.saving.load_model(tmp_path / "m.keras")
        np.testing.assert_allclose(loaded.predict(x, verbose=0), wanted, atol=1e-6)
        rnnzoo.export(loaded, tmp_path / "m.onnx")
        np.testing.assert_allclose(rnnzoo.load(tmp_path / "m.onnx").predict(x), wanted, atol=1e-4)


def test_the_options_can_be_searched():
    ranges = {"layer_norm": [True, False], "pooling": ["attention", "mean"]}
    ranges |= {"recurrent_dropout": rnnzoo.Search(0.1, 0.3), "weight_decay": [0.1, 0.2]}
    models = rnnzoo.HyperModel("gru", vocab_size=9, num_classes=2, num_features=1, **ranges)
    hp = keras_tuner.HyperParameters()
    hp.values["layer_norm"] = True
    built = models.build(hp).recipe.hparams
    assert ranges.keys() <= hp.values.keys()
    assert [built[key] for key in ranges] == [True, "attention", 0.1, 0.1]


@pytest.mark.all_backends
def test_attention_is_a_softmax_of_learned_scores_over_the_real_steps():
    rng, toy = np.random.default_rng(0), Toy("bilstm", "classification")
    model = toy.build(pooling="attention")
    model.set_weights([rng.normal(size=w.shape) * 0.4 for w in model.get_weights()])
    real, x = scattered(rng, 8, rng.integers(1, VOCAB, (3, 4)))
    states = array(keras.Model(model.input, model.get_layer("encoder").output)(x))
    kernel, bias, query = model.get_layer("pooling").get_weights()
    scores = (np.tanh(states @ kernel + bias) @ query)[..., 0]
    wanted = softmax(np.where(real, scores, -np.inf), axis=1)
    x[0], wanted[0] = 0, 0
    np.testing.assert_allclose(model.attention_weights(x), wanted, atol=1e-5)
    np.testing.assert_allclose(model.embed(x), np.einsum("bt,btw->bw", wanted, states), atol=1e-5)
    with pytest.raises(rnnzoo.UserError, match="pooling='attention'"):
        toy.build().attention_weights(x)


@pytest.mark.parametrize(
    ("name", "task"), [("mlp", "classification"), ("bigru", "classification"), ("gru", "tagging")]
)
def test_embed_gives_what_the_head_reads(name, task):
    model = (toy := Toy(name, task)).build(dropout=0.5)
    x, _ = toy.data(70)
    vectors, (kernel, bias) = model.embed(x.tolist()), model.get_layer("head").get_weights()
    wanted = model.marginals(x) if task == "tagging" else model.predict(x, verbose=0)
    real = x > 0 if task == "tagging" else np.ones(len(x), bool)
    np.testing.assert_allclose(softmax(vectors @ kernel + bias, -1)[real], wanted[real], atol=1e-5)
    assert not vectors[~real].any()


def test_features_and_a_regressions_targets_are_scaled_by_the_training_rows():
    rng = np.random.default_rng(0)
    x = {"readings": rng.normal(size=(400, 3, 2)), "features": rng.normal(900, 50, (400, 1))}
    y = 3e5 + 100 * x["features"][:, 0]
    model = rnnzoo.build("gru", input_dim=2, num_features=1, num_outputs=1, units=4)
    model.fit(x, y, epochs=20, validation_split=0.25, verbose=0)
    scaling = model.get_layer("feature_scaling").get_weights()
    np.testing.assert_allclose(scaling, [[f(x["features"][:300])] for f in (np.mean, np.std)], 1e-5)
    assert np.abs(model.predict(x, verbose=0)[:, 0] - y).mean() < 0.1 * y.std()
    x["features"][3] = np.nan
    with pytest.raises(Exception, match="number in features is NaN"):
        model.predict(x, verbose=0)


NEW_LAYERS = {
    "gru": {"num_classes": 2, "pooling": "attention", "recurrent_dropout": 0.2, **FEATURES},
    "slstm": {"num_tags": 3, "weight_decay": 0.1, **FEATURES},
    "language_model": {"cell": "mingru", "tie_embeddings": True},
}


@pytest.mark.all_backends
@pytest.mark.parametrize(
    ("name", "policy"),
    [("gru", "mixed_float16"), ("slstm", "mixed_bfloat16"), ("language_model", "mixed_bfloat16")],
)
def test_mixed_precision_is_close_to_float32_and_exports_as_it(
    name, policy, mixed_precision, tmp_path
):
    sizes = {"vocab_size": VOCAB, "units": 6, "embedding_dim": 4, "layer_norm": True}
    exact = rnnzoo.build(name, **sizes, **NEW_LAYERS[name])
    mixed_precision(policy)
    model = rnnzoo.build(name, **sizes, **NEW_LAYERS[name])
    model.run_eagerly = BACKEND != "jax"
    x, y = data(Toy(name, "classification" if name == "gru" else "tagging"), NEW_LAYERS[name], 4)
    x = x | {"features": x["features"] % 1} if isinstance(x, dict) else x
    assert np.isfinite(model.train_on_batch(x, y)[0])
    exact.set_weights(model.get_weights())
    np.testing.assert_allclose(model.embed(x), exact.embed(x), atol=0.1)
    rnnzoo.export(model, tmp_path / "m.onnx")
    found, wanted = rnnzoo.load(tmp_path / "m.onnx").step(x), exact.step(x)
    tree.map_structure(partial(np.testing.assert_allclose, atol=1e-4), found, wanted)


def test_embed_and_step_say_what_they_cannot_take():
    model, ids = Toy("gru", "classification").build(**FEATURES), np.ones((1, 2))
    for call, x in ((model.embed, ids), (model.step, {"tokens": ids})):
        with pytest.raises(rnnzoo.UserError, match="keys features, tokens"):
            call(x)
    pipeline = rnnzoo.load(FORMAT_2 / "encoder.keras")
    with pytest.raises(rnnzoo.UserError, match="has an encoder"):
        pipeline.model.embed(pipeline.encode(["Ada flew"]))
