"""The zoo's models inside scikit-learn, and inside other Keras models."""

import keras
import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import rnnzoo
from rnnzoo.models.assembly import with_ngram_ensemble
from tests.keras_support import tensorflow_only

X = np.random.default_rng(0).normal(100, 20, (200, 2))
FIT = {"epochs": 15, "verbose": 0}


def test_cross_validation_of_a_classifier_and_a_regressor():
    model = rnnzoo.build("slp", input_dim=2, num_classes=2, learning_rate=0.1, label_smoothing=0.3)
    labels = np.where(X[:, 0] > X[:, 1], "up", "down")
    classifier = keras.wrappers.SKLearnClassifier(model)
    assert cross_val_score(classifier, X, labels, cv=2, params=FIT).min() > 0.9
    clone = keras.models.clone_model(model)
    assert (clone.label_smoothing, clone.recipe) == (0.3, model.recipe)
    model.compile("sgd", loss=model.loss)

    def regressor(X, y):  # noqa: N803
        return rnnzoo.build("slp", input_dim=X.shape[1], num_outputs=1, learning_rate=0.1)

    wrapped = keras.wrappers.SKLearnRegressor(regressor).fit(X, X @ [3, -2], **FIT)
    assert wrapped.score(X, X @ [3, -2]) > 0.99


@tensorflow_only
def test_a_tagger_behind_text_vectorization_gives_tags(tmp_path):
    import tensorflow as tf

    vectorize = keras.layers.TextVectorization(vocabulary=["ada", "flew", "home"])
    tagger = rnnzoo.build("bilstm_crf", vocab_size=5, num_tags=3, units=4)
    text = keras.Input((), dtype="string")
    model = keras.Model(text, rnnzoo.layers.BestTags()(tagger(vectorize(text))))
    model.save(tmp_path / "m.keras")
    texts = tf.constant(["Ada flew home", "Linus flew"])
    found = keras.saving.load_model(tmp_path / "m.keras").predict(texts, verbose=0)
    assert np.array_equal(found, tagger.decode([[2, 3, 4], [1, 3, 0]]))


@pytest.mark.all_backends
@pytest.mark.parametrize("multi_label", [False, True])
def test_a_confidently_wrong_output_has_its_full_loss_and_gradient(multi_label):
    model = rnnzoo.build("slp", input_dim=1, num_classes=2, multi_label=multi_label)
    model.compile(keras.optimizers.SGD(1.0))
    model.label_smoothing, bias = 0.0, model.get_layer("head").bias
    bias.assign([120.0, -120.0])
    loss, _ = model.train_on_batch(np.zeros((1, 1)), np.array([[0.0, 1.0]]))
    step = 0.5 if multi_label else 1.0
    assert loss == pytest.approx(240 * step)
    np.testing.assert_allclose(bias.numpy(), [120 - step, step - 120])


@pytest.mark.parametrize(("link", "step"), [("softmax", 1.0), ("sigmoid", 0.5)])
def test_so_it_has_behind_a_blend_with_ngrams(link, step):
    network = rnnzoo.build("slp", vocab_size=3, num_classes=2, pooling="mean")
    ngrams = [np.array([[3, -3]], "int8"), np.ones(1)]
    model = with_ngram_ensemble(network, link, 0.5, np.zeros(2), ngrams, None)
    model.compile(keras.optimizers.SGD(1.0))
    model.label_smoothing, bias = 0.0, model.get_layer("head").bias
    bias.assign([240.0, -240.0])
    x = {"tokens": np.zeros((1, 1)), "ngrams": np.zeros((1, 1)), "ngram_weights": np.ones((1, 1))}
    loss, _ = model.train_on_batch(x, np.array([[0.0, 1.0]]))
    assert loss == pytest.approx(246 * step)
    np.testing.assert_allclose(bias.numpy(), [240 - step / 2, step / 2 - 240])


@pytest.mark.parametrize("head", [rnnzoo.layers.CRF, rnnzoo.layers.TagSoftmax])
def test_a_tag_weight_moves_the_answer_as_a_class_weight_does(head):
    x = keras.Input((None, 1))
    model = rnnzoo.Tagger(x, head(2, padded=False, tag_weights=[1, 3])(x))
    model.compile(keras.optimizers.SGD(0.3), metrics=[])
    y = (np.arange(10) < 3).astype(int)[:, None]
    model.fit(np.zeros((600, 1, 1)), np.tile(y, (60, 1)), batch_size=10, shuffle=False, verbose=0)
    assert model.marginals(np.zeros((1, 1, 1)))[0, 0, 1] == pytest.approx(0.9 / 1.6, abs=0.01)
