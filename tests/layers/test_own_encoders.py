"""The public layers and `Tagger` on a user's own model."""

import warnings

import keras
import numpy as np
import pytest

import rnnzoo
from rnnzoo.layers import CRF, StackedBiLSTM, StackedBiLSTMCRF
from tests.keras_support import array, slow

IDS = np.random.default_rng(0).integers(0, 12, (48, 6))
NAMES = ["O", "B-X", "I-X"]


def embedded(**options):
    ids = keras.Input((None,), dtype="int32")
    return ids, keras.layers.Embedding(12, 8, **options)(ids)


@pytest.mark.parametrize(
    "together", [slow(False), pytest.param(True, marks=pytest.mark.all_backends)]
)
def test_plain_compile_fit_predict_save_and_load(together, tmp_path):
    ids, x = embedded(mask_zero=True)
    if together:
        scores = StackedBiLSTMCRF(3, 8, constraints=NAMES, tag_weights=[1, 2, 2])(x)
    else:
        scores = CRF(3)(StackedBiLSTM(8, 2, "interleaved")(x))
    model = rnnzoo.Tagger(ids, scores)
    model.compile(keras.optimizers.Adam(0.05), metrics=["accuracy"])
    model.fit(IDS, IDS % 2, epochs=15, batch_size=16, verbose=0)
    model.save(tmp_path / "own.keras")
    loaded = keras.saving.load_model(tmp_path / "own.keras")
    assert np.array_equal(loaded.predict(IDS, verbose=0), np.where(IDS > 0, IDS % 2, -1))
    assert loaded.evaluate(IDS, IDS % 2, verbose=0) == model.evaluate(IDS, IDS % 2, verbose=0)
    assert all(len(value.shape) <= 3 for value in model(IDS).values())


def test_a_keras_lstm_chain_gets_the_mask_or_raises():
    _, x = embedded(mask_zero=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Keras 3.16.0 warns that its own LSTM drops the mask.
        hidden = keras.layers.Bidirectional(keras.layers.LSTM(4, return_sequences=True))(x)
        try:
            model = keras.Model(_, CRF(3)(hidden))
        except rnnzoo.UserError as error:
            assert "mask=keras.ops.not_equal(ids, 0)" in str(error)
        else:
            assert np.array_equal(array(model(IDS)["mask"]), IDS > 0)


def test_a_crf_without_a_mask_must_be_told_so():
    ids, x = embedded()
    with pytest.raises(rnnzoo.UserError, match="padded=False"):
        CRF(3)(x)
    assert rnnzoo.Tagger(ids, CRF(3, padded=False)(x)).decode(IDS).min() >= 0


def test_penalties_of_the_users_layers_count():
    ids, x = embedded(mask_zero=True, embeddings_regularizer=keras.regularizers.L2(10.0))
    model = rnnzoo.Tagger(ids, CRF(3)(x))
    model.compile()
    wanted = -array(rnnzoo.crf.log_likelihood(tags=IDS % 3, **model(IDS))).mean()
    wanted += 10 * np.sum(model.get_weights()[0] ** 2)
    assert model.evaluate(IDS, IDS % 3, verbose=0)[0] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("name", ["gru", "bilstm_crf"])
def test_sample_weights_partial_labels_and_accuracy(name):
    model = rnnzoo.build(name, vocab_size=12, num_tags=3, units=4)
    x, y = IDS[:6], IDS[6:12] % 3  # As many rows as steps, so that a wrong axis would go unnoticed.
    weights = np.arange(6, dtype="float32")
    alone = [float(model.compute_loss(y=y[[row]], y_pred=model(x[[row]]))) for row in range(6)]
    loss, accuracy = model.evaluate(x, y, sample_weight=weights, verbose=0)
    assert loss == pytest.approx(np.mean(alone * weights), rel=1e-5)
    assert accuracy == pytest.approx((model.predict(x, verbose=0) == y)[x > 0].mean())
    sets = np.eye(3)[y]
    assert float(model.compute_loss(y=sets, y_pred=model(x))) == pytest.approx(
        np.mean(alone), rel=1e-5
    )
    assert float(model.compute_loss(y=sets * 0 + 1, y_pred=model(x))) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("name", ["gru", "bilstm_crf"])
def test_constraints_and_forced_tags_hold_in_decoding(name):
    model = rnnzoo.build(name, vocab_size=12, num_tags=3, units=4, constraints=NAMES)
    model.get_layer("head").bias.assign([1.0, -5.0, 2.0])
    allowed = np.ones((1, 4, 3), bool)
    allowed[0, 2] = [False, False, True]
    assert model.predict(np.array([[3, 4, 5, 6]]), verbose=0).tolist() == [[0, 0, 0, 0]]
    assert model.decode([[3, 4, 5, 6]], allowed).tolist() == [[1, 2, 2, 2]]
    paths, chances = model.nbest([[3, 4, 5, 6]], 100, allowed)
    assert paths[0, 0].tolist() == [1, 2, 2, 2] and chances.sum() == pytest.approx(1, abs=1e-5)


def test_what_a_tagger_cannot_honour_is_refused():
    model = rnnzoo.build("bilstm_crf", vocab_size=12, num_tags=3, units=4, constraints=NAMES)
    for arguments in ({"loss": "sparse_categorical_crossentropy"}, {"metrics": ["mae"]}):
        with pytest.raises(rnnzoo.UserError):
            model.compile("adam", **arguments)
    with pytest.raises(rnnzoo.UserError, match="tag_weights"):
        model.fit(IDS, IDS % 2, class_weight={0: 1, 1: 5})
    scores = model(IDS)
    with pytest.raises(rnnzoo.UserError, match="one number for each example"):
        model.compute_loss(y=IDS % 2, y_pred=scores, sample_weight=np.ones(IDS.shape))
    with pytest.raises(ValueError, match="same batch and time"):
        model.compute_loss(y=IDS[:, :1] % 2, y_pred=scores)
    with pytest.raises(ValueError, match="break the constraints"):
        model.compute_loss(y=IDS * 0 + 2, y_pred=scores)
