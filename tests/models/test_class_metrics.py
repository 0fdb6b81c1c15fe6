"""Keras's metrics on a softmax, against scikit-learn."""

import keras
import numpy as np
import pytest
from keras import metrics
from sklearn import metrics as oracle

import rnnzoo
from tests.keras_support import slow

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3)).astype("float32")
Y = (X[:, 0] + RNG.normal(size=200) > 1).astype(int)


@pytest.mark.all_backends
@pytest.mark.parametrize("labels", [Y, slow(np.eye(2)[Y])], ids=["ids", "one-hot"])
def test_two_classes_are_scored_by_the_second(labels, tmp_path):
    model = rnnzoo.build("slp", input_dim=3, num_classes=2, standardise=False)
    model.get_layer("head").kernel.assign([[0, 1.5], [0, 0.3], [0, 0]])
    asked = ["recall", metrics.Precision(name="precision"), metrics.AUC(2000, name="auc")]
    asked += [metrics.Recall(class_id=0, name="other"), metrics.F1Score("macro", name="f1")]
    asked += [metrics.CategoricalAccuracy("hot"), metrics.SparseCategoricalAccuracy("sparse")]
    model.compile(metrics=asked, weighted_metrics=[metrics.Recall(name="weighted")])
    chances, weights = model.predict(X, verbose=0)[:, 1], RNG.random(200)
    wanted = {
        "recall": oracle.recall_score(Y, chances > 0.5),
        "precision": oracle.precision_score(Y, chances > 0.5),
        "auc": oracle.roc_auc_score(Y, chances),
        "other": oracle.recall_score(Y, chances > 0.5, pos_label=0),
        "f1": oracle.f1_score(Y, chances > 0.5, average="macro"),
        "weighted": oracle.recall_score(Y, chances > 0.5, sample_weight=weights),
    } | dict.fromkeys(["hot", "sparse"], oracle.accuracy_score(Y, chances > 0.5))
    model.save(tmp_path / "m.keras")
    for each in (model, keras.saving.load_model(tmp_path / "m.keras")):
        found = each.evaluate(X, labels, 100, 0, weights, return_dict=True)
        assert {name: found[name] for name in wanted} == pytest.approx(wanted, abs=1e-3)


@pytest.mark.all_backends
@pytest.mark.parametrize("loss", [None, slow("binary_crossentropy")])
def test_one_sigmoid(loss, tmp_path):
    model = rnnzoo.build("slp", input_dim=3, num_classes=1, standardise=False)
    model.get_layer("head").kernel.assign([[1.5], [0.3], [0]])
    asked = ["accuracy", "recall", "precision", metrics.AUC(2000, name="auc")]
    model.compile(loss=loss, metrics=[*asked, metrics.F1Score("macro", 0.5, name="f1")])
    model.save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    (chances,) = model.predict(X, verbose=0).T
    scores = {name: getattr(oracle, f"{name}_score") for name in (*asked[:3], "f1")}
    wanted = {name: score(Y, chances > 0.5) for name, score in scores.items()}
    wanted |= {"auc": oracle.roc_auc_score(Y, chances), "loss": oracle.log_loss(Y, chances)}
    for labels in (Y, Y[:, None]):
        assert model.evaluate(X, labels, 100, 0, return_dict=True) == pytest.approx(
            wanted, abs=1e-3
        )
    weighted = model.fit(X, Y, 200, verbose=0, class_weight={0: 1, 1: 5}).history["loss"][0]
    summed = oracle.log_loss(Y, chances, sample_weight=1 + 4 * Y, normalize=False)
    assert weighted == pytest.approx(summed / len(Y), rel=1e-4)


def test_one_sigmoid_smooths_labels_if_asked_and_refuses_what_needs_two_columns():
    model = rnnzoo.build("slp", input_dim=3, num_classes=1, label_smoothing=0.2)
    wanted = keras.losses.BinaryCrossentropy(label_smoothing=0.2)(Y[:, None], model(X))
    assert model.evaluate(X, Y, verbose=0)[0] == pytest.approx(float(wanted), rel=1e-5)
    with pytest.raises(Exception, match="whole numbers from 0 to 1"):
        model.evaluate(X, Y + 1, verbose=0)
    with pytest.raises(rnnzoo.UserError, match="one sigmoid"):
        model.compile(loss="sparse_categorical_crossentropy")
