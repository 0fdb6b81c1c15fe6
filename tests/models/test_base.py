"""`base`: a new head on another model's layers."""

import keras
import keras_tuner
import numpy as np
import pytest

import rnnzoo
from tests.models.toys import Toy

RNG = np.random.default_rng(0)
IDS = RNG.integers(1, 9, (32, 4))


def equal(some, others):
    return all(map(np.array_equal, some, others))


@pytest.mark.parametrize("frozen", [False, pytest.param(True, marks=pytest.mark.all_backends)])
def test_a_classifier_starts_from_a_language_model_and_leaves_it_as_it_is(frozen, tmp_path):
    sizes = {"vocab_size": 9, "units": 5, "embedding_dim": 3, "layer_norm": True}
    base = rnnzoo.build("language_model", **sizes, cell="gru")
    before, states = base.get_weights(), base.embed(IDS)
    model = rnnzoo.build("gru", base=base, num_classes=2, freeze_base=frozen)
    np.testing.assert_allclose(model.embed(IDS), states.max(1), atol=1e-6)
    model.save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    head = model.get_layer("head").get_weights()
    model.fit(IDS, IDS[:, 0] % 2, verbose=0)
    assert np.allclose(model.embed(IDS), states.max(1), atol=1e-6) == frozen
    assert not equal(head, model.get_layer("head").get_weights())
    assert equal(before, base.get_weights()) and all(layer.trainable for layer in base.layers)


def test_every_input_of_a_tagger_carries_over_and_features_can_join():
    tables = {"fixed_vectors": RNG.normal(size=(9, 2)), "subword_vectors": RNG.normal(size=(9, 3))}
    base = Toy("stacked_bilstm_crf", "tagging").build(char_vocab_size=9, num_casings=9, **tables)
    x = {name: IDS[..., None] if len(each.shape) == 3 else IDS for name, each in base.input.items()}
    options = {"num_classes": 4, "pooling": "mean", "num_features": 1, "freeze_base": True}
    model = rnnzoo.build("stacked_bilstm", base=base, **options)
    found = model.embed(x | {"features": IDS[:, :1]})
    np.testing.assert_allclose(found[:, :48], base.embed(x).mean(1), atol=1e-6)
    assert {weight.path.split("/")[0] for weight in model.trainable_weights} == {"mixing", "head"}


def test_readings_keep_their_scaling_and_new_targets_get_their_own():
    x = RNG.normal(70, 5, (64, 4, 2))
    base = rnnzoo.build("gru", input_dim=2, num_classes=2, units=4)
    base.adapt(x)
    model = rnnzoo.build("gru", base=base, num_outputs=1, freeze_base=True)
    x, y = x + 3, 1000 * x[:, -1, 0]
    model.fit(x, y, verbose=0)
    assert equal(*(each.get_layer("reading_scaling").get_weights() for each in (base, model)))
    assert np.abs(model.predict(x, verbose=0)[:, 0] - y).max() < 0.1 * y.std()


def test_a_search_leaves_the_sizes_of_its_base_alone():
    hp, base = keras_tuner.HyperParameters(), Toy("mlp", "classification").build()
    model = rnnzoo.HyperModel("mlp", base=base, num_classes=5).build(hp)
    assert hp.values.keys() == {"dropout", "learning_rate"}
    assert equal(*(each.get_layer("hidden_0").get_weights() for each in (base, model)))


@pytest.mark.parametrize(
    ("name", "hparams", "message"),
    [
        ("bilstm", {}, "but base has .*Use 'stacked_bigru'"),
        ("stacked_bigru", {"units": 7}, "units comes from base, which has 24"),
        ("stacked_bigru", {"char_vocab_size": 7}, "char_vocab_size comes from base"),
        ("stacked_bigru", {"embeddings": np.ones((10, 12))}, "embeddings comes from base"),
        ("stacked_bigru", {"base": "model.keras"}, "base must be a Keras model"),
        ("stacked_bigru", {"base": None, "vocab_size": 9, "freeze_base": True}, "only with base"),
        ("mlp", {}, "cannot use the layers of stacked_bigru"),
        ("language_model", {}, "bidirectional=True, which this model cannot have"),
    ],
)
def test_refusals(name, hparams, message):
    head = {} if name == "language_model" else {"num_classes": 2}
    base = Toy("stacked_bigru", "tagging").build()
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.build(name, **{"base": base} | head | hparams)
