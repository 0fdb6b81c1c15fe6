"""Real-valued input, the heads, pretrained vectors and Keras's usual arguments."""

import keras
import numpy as np
import pytest

import rnnzoo
from tests.keras_support import array, scattered, tensorflow_only

RNG = np.random.default_rng(0)
READINGS = RNG.normal(size=(256, 4, 3)).astype("float32")
IDS = RNG.integers(1, 9, (16, 4))


def test_regression_learns_from_readings():
    model = rnnzoo.build(
        "gru", input_dim=3, num_outputs=1, units=16, pooling="last", learning_rate=0.02
    )
    y = READINGS[:, :, 0].sum(1)
    model.fit(READINGS, y, epochs=25, verbose=0)
    assert np.abs(model.predict(READINGS, verbose=0)[:, 0] - y).mean() < 0.2


def test_multi_label_learns_and_counts_every_column():
    model = rnnzoo.build("mlp", input_dim=3, num_classes=3, multi_label=True, learning_rate=0.02)
    model.compile(model.optimizer, metrics=["accuracy"])
    x, y = READINGS[:, 0], READINGS[:, 0] > 0
    model.fit(x, y, epochs=8, verbose=0)
    right = ((model.predict(x, verbose=0) > 0.5) == y).mean()
    assert model.evaluate(x, y, verbose=0)[1] == pytest.approx(right) and right > 0.95


@pytest.mark.parametrize("pad", [-1.0, float("nan")])
def test_zero_is_a_reading_unless_mask_value_says_otherwise(pad, tmp_path):
    model = rnnzoo.build("bilstm", input_dim=3, num_classes=2, units=4, mask_value=pad)
    model.save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    x = READINGS[:4]
    padded, zeros = (scattered(RNG, 7, x, fills=[fill])[1] for fill in (pad, 0))
    np.testing.assert_allclose(array(model(padded)), array(model(x)), atol=1e-6)
    assert not np.allclose(array(model(zeros)), array(model(x)))
    assert rnnzoo.build("rnn", input_dim=3, num_tags=2).decode(np.zeros((1, 3, 3))).min() >= 0


@pytest.mark.parametrize("frozen", [False, True])
def test_pretrained_vectors_are_weights_not_settings(frozen, tmp_path):
    table = RNG.normal(size=(9, 5)).astype("float32")
    model = rnnzoo.build(
        "slp",
        vocab_size=9,
        num_classes=2,
        pooling="mean",
        embeddings=table,
        freeze_embeddings=frozen,
    )
    assert np.array_equal(model.get_layer("embedding").get_weights()[0], table)
    model.save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    model.fit(IDS, IDS[:, :1] % 2, verbose=0)
    assert np.array_equal(model.get_layer("embedding").get_weights()[0], table) == frozen
    assert "embeddings" not in model.recipe.hparams and str(table[1, 0])[:7] not in model.to_json()


def test_the_classifiers_loss_is_keras_cross_entropy():
    model = rnnzoo.build("slp", vocab_size=9, num_classes=3, pooling="max", label_smoothing=0.2)
    y, chances = IDS[:, 0] % 3, model.predict(IDS, verbose=0)
    wanted = keras.losses.CategoricalCrossentropy(label_smoothing=0.2)(np.eye(3)[y], chances)
    for labels in (y, y[:, None], np.eye(3)[y]):
        assert float(model.compute_loss(y=labels, y_pred=chances)) == pytest.approx(float(wanted))
    model.compile("sgd", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
    loss, accuracy = model.evaluate(IDS, y, verbose=0)
    assert loss == pytest.approx(-np.log(chances[np.arange(16), y]).mean(), rel=1e-5)
    assert accuracy == (chances.argmax(1) == y).mean()
    with pytest.raises(Exception, match="Class labels"):
        model.evaluate(IDS, y - 1, verbose=0)
    with pytest.raises(rnnzoo.UserError, match="probabilities"):
        model.compile(loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))


def test_class_weight_is_a_weight_for_each_example():
    model = rnnzoo.build("slp", input_dim=3, num_classes=2, standardise=False)
    x, y = READINGS[:16, 0], IDS[:, 0] % 2
    wanted = model.evaluate(x, y, sample_weight=1 + 4.0 * y, verbose=0)[0]
    found = model.fit(x, y, class_weight={0: 1, 1: 5}, verbose=0).history["loss"][0]
    assert found == pytest.approx(wanted, rel=1e-5)


@tensorflow_only
def test_predict_pads_batches_of_different_lengths():
    import tensorflow as tf

    model = rnnzoo.build("gru", vocab_size=9, num_tags=2, units=4)
    spec = tf.TensorSpec((None, None), "int32")
    dataset = tf.data.Dataset.from_generator(lambda: [IDS[:2, :2], IDS[:3]], output_signature=spec)
    tags = model.predict(dataset, verbose=0)
    assert tags.shape == (5, 4) and (tags[:2, 2:] == -1).all() and tags[2:].min() >= 0
