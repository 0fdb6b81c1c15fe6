import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import rnnzoo
from rnnzoo.exporting import onnx_recurrent
from tests.corpora import NAMES, examples
from tests.models.toys import TOYS, Toy
from tests.support import array, scattered

onnx = pytest.importorskip("onnx")

RNG = np.random.default_rng(0)


def randomized(model):
    model.set_weights([RNG.normal(size=w.shape) * 0.3 for w in model.get_weights()])
    return model


def answers(model, x):
    return model.decode(x) if isinstance(model, rnnzoo.Tagger) else array(model(x))


@pytest.mark.parametrize("toy", [toy for toy in TOYS if "seq2seq" not in toy.id])
def test_every_classifier_and_tagger_in_onnx(toy, tmp_path):
    model, path = randomized(toy.build()), tmp_path / "m.onnx"
    rnnzoo.export(model, path)
    x = scattered(RNG, 31, toy.data(7, lengths=[0, 1, 2, 3, 4, 5, 5])[0])[1]
    exported = rnnzoo.load(path)
    np.testing.assert_allclose(exported.predict(x), answers(model, x), atol=1e-5)
    assert len(exported.predict(x[:, :0])) == 7
    with pytest.raises(Exception, match="out of data bounds"):
        exported.predict([[-1]])
    onnx.checker.check_model(path)
    operators = {node.op_type for node in onnx.load(path).graph.node}
    assert (
        model.recipe.hparams.get("cell", "").upper() in operators | {""} and "Loop" not in operators
    )


@pytest.mark.parametrize(
    ("name", "hparams"),
    [
        (
            "stacked_birnn",
            {
                "activation": "prelu",
                "transition_layers": 2,
                "learn_initial_state": True,
                "num_tags": 3,
            },
        ),
        ("birnn", {"activation": "leaky_relu", "num_classes": 2, "pooling": "last"}),
        (
            "bigru",
            {"reset_after": True, "learn_initial_state": True, "num_outputs": 2, "pooling": "mean"},
        ),
        (
            "bilstm",
            {
                "learn_initial_state": True,
                "num_classes": 3,
                "multi_label": True,
                "mask_value": -1.0,
            },
        ),
        ("lstm", {"num_tags": 3, "constraints": ["O", "B-X", "I-X"], "mask_value": float("nan")}),
    ],
)
def test_every_option_on_readings_in_onnx(name, hparams, tmp_path):
    model = randomized(rnnzoo.build(name, input_dim=3, units=4, **hparams))
    rnnzoo.export(model, tmp_path / "m.onnx")
    x = RNG.normal(size=(4, 5, 3)).astype("float32")
    x = scattered(RNG, 9, x, fills=[hparams.get("mask_value", 0)])[1]
    np.testing.assert_allclose(
        rnnzoo.load(tmp_path / "m.onnx").predict(x), answers(model, x), atol=1e-5
    )


@pytest.mark.xdist_group("runs")
@pytest.mark.parametrize("task", ["tagging", "classification"])
def test_a_pipeline_gives_the_same_results_from_onnx(runs, task, tmp_path):
    pipeline, folder = runs(task)
    texts = [text for text, _ in examples(task, 20, seed=5)] + ["", "Quite unseen wörds"]
    rnnzoo.export(folder / "model.keras", tmp_path / "m.onnx")
    found, wanted = rnnzoo.load(tmp_path / "m.onnx").predict(texts), pipeline.predict(texts)
    for ours, theirs in zip(found, wanted, strict=True):
        plain = [keras.tree.flatten(json.loads(json.dumps(x))) for x in (ours, theirs)]
        assert plain[0] == pytest.approx(plain[1], abs=1e-4)


@pytest.mark.xdist_group("runs")
def test_int8_keeps_the_score(runs, tmp_path):
    pipeline, folder = runs("tagging")
    rnnzoo.export(pipeline, tmp_path / "m.onnx", int8=True)
    assert "DynamicQuantizeLSTM" in {
        node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node
    }
    scores = rnnzoo.load(tmp_path / "m.onnx").evaluate(folder.parent / "test.tsv")
    assert scores["f1"] == pytest.approx(pipeline.metrics["test"]["f1"], abs=0.3)


@pytest.mark.xdist_group("runs")
@pytest.mark.parametrize("task", NAMES)
def test_a_saved_model_serves_any_batch_and_length(runs, task, tmp_path):
    pipeline = runs(task)[0]
    rnnzoo.export(pipeline, tmp_path / "served")
    sentences = [pipeline.split(text, "") for text, _ in examples(task, 5, seed=6)]
    x = pipeline.encode(sentences)
    served = tf.saved_model.load(str(tmp_path / "served"))
    found = served.signatures["serving_default"](**x if isinstance(x, dict) else {"source": x})
    if task == "seq2seq":
        texts = ["".join(pipeline.targets.decode(ids)) for ids in found["ids"].numpy()]
        assert texts == [result.text for result in pipeline.predict(sentences)]
    else:
        np.testing.assert_allclose(*found.values(), answers(pipeline.model, x), atol=1e-5)


def test_a_mismatch_fails_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(onnx_recurrent._ONNX_GATES, "lstm", (0, 1, 2, 3))
    with pytest.raises(rnnzoo.UserError, match="does not give the source model's outputs"):
        rnnzoo.export(randomized(Toy("bilstm_crf", "tagging").build()), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_refusals(tmp_path):
    model = Toy("slp", "classification").build()
    (tmp_path / "mine.onnx").write_text("not a model")
    with pytest.raises(rnnzoo.UserError, match="--overwrite"):
        rnnzoo.export(model, tmp_path / "mine.onnx")
    with pytest.raises(rnnzoo.UserError, match="no earlier export"):
        rnnzoo.export(model, tmp_path, overwrite=True)
    with pytest.raises(rnnzoo.UserError, match="damaged"):
        rnnzoo.load(tmp_path / "mine.onnx")
    with pytest.raises(rnnzoo.UserError, match="SavedModel"):
        rnnzoo.export(Toy("seq2seq", "seq2seq").build(), tmp_path / "m.onnx")
