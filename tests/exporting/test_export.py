import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf

import rnnzoo
from rnnzoo import atomic
from rnnzoo.layers.cells.base import OnnxOperator
from rnnzoo.layers.cells.lstm import LSTM
from tests.corpora import NAMES, examples
from tests.keras_support import array, scattered, slow
from tests.models.toys import TOYS, Toy
from tests.support import FORMAT_2, assert_holds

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
    graph = onnx.load(path).graph
    nodes = [*graph.node, *(n for node in graph.node for a in node.attribute for n in a.g.node)]
    read = {name for node in nodes for name in node.input} | {out.name for out in graph.output}
    assert all(read.intersection(node.output) for node in graph.node)
    operators = {node.op_type for node in graph.node}
    cell = model.recipe.hparams.get("cell", "")
    wanted = "Scan" if cell in ("mingru", "slstm") else cell.upper()
    assert wanted in operators | {""} and "Loop" not in operators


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
@pytest.mark.parametrize(
    "task", ["tagging", "classification", slow("multi_label"), slow("regression")]
)
def test_a_pipeline_gives_the_same_results_from_onnx(runs, task, tmp_path):
    pipeline, folder = runs(task)
    texts = [text for text, _ in examples(task, 20, seed=5)] + ["", "Quite unseen wörds"]
    rnnzoo.export(folder / "model.keras", tmp_path / "m.onnx")
    exported, forced = rnnzoo.load(tmp_path / "m.onnx"), [{0: ["O", "B-LOC"]}] * 20 + [None] * 2
    for options in [{}, *[{"nbest": 3, "allowed": forced}] * (task == "tagging")]:
        found, wanted = exported.predict(texts, **options), pipeline.predict(texts, **options)
        assert_holds(found, wanted)
    by_hand = exported.runner.session.run(None, exported.encode(texts))[0]
    np.testing.assert_allclose(by_hand, answers(pipeline.model, pipeline.encode(texts)), atol=1e-5)


@pytest.mark.parametrize(
    "hparams",
    [{}, {"stacking": "interleaved", "learn_initial_state": True}],
    ids=["separate", "interleaved"],
)
def test_int8_is_close_and_neighbours_change_nothing(hparams, tmp_path):
    sizes = {
        "vocab_size": 2000,
        "char_vocab_size": 30,
        "num_tags": 5,
        "units": 24,
        "embedding_dim": 16,
    }
    model = rnnzoo.build("stacked_bilstm_crf", **sizes, char_filters=8, **hparams)
    model.set_weights([RNG.normal(size=w.shape) * 0.2 for w in model.get_weights()])
    rnnzoo.export(model, tmp_path / "m.onnx", int8=True)
    operators = [node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node]
    assert operators.count("DynamicQuantizeLSTM") == 4 and "LSTM" not in operators
    lengths = [1, 3, 12, 40, 40, 7]
    tokens = RNG.integers(1, 2000, (6, 40)) * (np.arange(40) < np.array(lengths)[:, None])
    x = {"tokens": tokens, "chars": RNG.integers(1, 30, (6, 40, 4)) * (tokens > 0)[..., None]}
    exported = rnnzoo.load(tmp_path / "m.onnx")
    together, exact = exported.outputs(x)["emissions"], array(model(x)["emissions"])
    error = np.abs(together - exact)[tokens > 0].mean() / exact[tokens > 0].std()
    assert 1e-4 < error < 0.03
    for row, length in enumerate(lengths):
        alone = exported.outputs({key: ids[row : row + 1, :length] for key, ids in x.items()})
        np.testing.assert_allclose(alone["emissions"][0], together[row, :length], atol=2e-6)


@pytest.mark.parametrize("padding", ["same", "causal"])
def test_a_users_model_with_the_usual_keras_layers_in_onnx(padding, tmp_path):
    layers, ids = keras.layers, keras.Input((None,), dtype="int32")
    mask, vectors = keras.ops.not_equal(ids, 0), layers.Embedding(9, 6)(ids)
    states = rnnzoo.layers.StackedBiLSTM(3, 1)(vectors, mask=mask)
    normal = layers.LayerNormalization()(layers.Dense(6)(layers.Dropout(0.1)(states)))
    local = layers.Conv1D(6, 4, padding=padding, dilation_rate=3, groups=2, activation="relu")(
        normal
    )
    joined = layers.Concatenate()([layers.Add()([local, vectors, states]), states])
    pooled = rnnzoo.layers.Pooling("mean")(joined, mask=mask)
    model = randomized(keras.Model(ids, layers.Dense(2, "softmax")(pooled)))
    rnnzoo.export(model, tmp_path / "m.onnx")
    x = scattered(RNG, 17, RNG.integers(1, 9, (4, 11)))[1]
    np.testing.assert_allclose(rnnzoo.load(tmp_path / "m.onnx").predict(x), model(x), atol=1e-5)


def test_layers_are_exported_by_their_type_whatever_their_names(tmp_path):
    ids = keras.Input((None,), dtype="int32", name="words")
    vectors = keras.layers.Dense(5, "tanh", name="head")(
        keras.layers.Embedding(9, 4, name="encoder")(ids)
    )
    head = rnnzoo.layers.StackedBiLSTMCRF(3, units=4, name="embedding")
    model = randomized(rnnzoo.Tagger(ids, head(vectors, mask=keras.ops.not_equal(ids, 0))))
    rnnzoo.export(model, tmp_path / "m.onnx")
    x = RNG.integers(0, 9, (5, 8))
    assert np.array_equal(rnnzoo.load(tmp_path / "m.onnx").predict(x), model.decode(x))


def test_replacing_a_saved_model_keeps_what_else_its_folder_holds(tmp_path):
    first, second = (randomized(Toy("slp", "classification").build()) for _ in range(2))
    rnnzoo.export(first, folder := tmp_path / "served")
    second.save(folder / "model.keras")
    (folder / "variables" / "notes.txt").write_text("mine")
    rnnzoo.export(folder / "model.keras", folder, overwrite=True)
    assert (folder / "model.keras").exists() and (folder / "variables" / "notes.txt").exists()
    x, served = np.array([[4, 5, 0]], "int32"), tf.saved_model.load(str(folder))
    np.testing.assert_allclose(served.serve(x)["probabilities"], second(x), atol=1e-6)


@pytest.mark.xdist_group("runs")
@pytest.mark.parametrize("task", [task if task == "tagging" else slow(task) for task in NAMES])
def test_a_saved_model_serves_any_batch_and_length(runs, task, tmp_path):
    pipeline = runs(task)[0]
    rnnzoo.export(pipeline, tmp_path / "served")
    texts = [text for text, _ in examples(task, 5, seed=6)]
    x = pipeline.encode(texts)
    served = tf.saved_model.load(str(tmp_path / "served"))
    found = served.signatures["serving_default"](**x if isinstance(x, dict) else {"source": x})
    if task == "seq2seq":
        scores = [result.score for result in pipeline.predict(texts)]
        np.testing.assert_allclose(found["scores"], scores, atol=1e-4)
    else:
        np.testing.assert_allclose(*found.values(), answers(pipeline.model, x), atol=1e-5)


@pytest.mark.slow
def test_a_saved_model_holds_no_kernel_of_one_device_and_converts_to_litert(tmp_path, monkeypatch):
    model = randomized(Toy("bilstm_crf", "tagging").build(char_vocab_size=9))
    # Keras's layer takes cuDNN's kernel wherever it sees a GPU, so it must not be called.
    monkeypatch.setattr(keras.layers.LSTM, "call", None)
    rnnzoo.export(model, tmp_path / "served")
    assert b"BlockLSTM" not in (tmp_path / "served" / "saved_model.pb").read_bytes()
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "served"))
    runner = tf.lite.Interpreter(model_content=converter.convert()).get_signature_runner()
    x = {
        "tokens": RNG.integers(0, 9, (3, 6), "int32"),
        "chars": RNG.integers(1, 9, (3, 6, 2), "i4"),
    }
    assert np.array_equal(runner(**x)["tags"], model.decode(x))


def test_a_mismatch_fails_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(LSTM, "onnx_operator", lambda _: OnnxOperator("LSTM", (0, 1, 2, 3), {}))
    with pytest.raises(rnnzoo.UserError, match="does not give the source model's outputs"):
        rnnzoo.export(randomized(Toy("bilstm_crf", "tagging").build()), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_refusals(tmp_path):
    model = Toy("slp", "classification").build()
    (tmp_path / "mine.onnx").write_text("not a model")
    with pytest.raises(rnnzoo.UserError, match="no earlier export"):
        rnnzoo.export(model, tmp_path / "mine.onnx", overwrite=True)
    rnnzoo.export(model, tmp_path / "ours.onnx")
    with pytest.raises(rnnzoo.UserError, match="--overwrite"):
        rnnzoo.export(model, tmp_path / "ours.onnx")
    with pytest.raises(rnnzoo.UserError, match="no earlier export"):
        rnnzoo.export(model, tmp_path, overwrite=True)
    with pytest.raises(rnnzoo.UserError, match="damaged"):
        rnnzoo.load(tmp_path / "mine.onnx")
    unknown = keras.Sequential([keras.Input((2,)), keras.layers.BatchNormalization()])
    with pytest.raises(rnnzoo.UserError, match="BatchNormalization.*SavedModel"):
        rnnzoo.export(unknown, tmp_path / "m.onnx")


def test_an_export_never_replaces_or_removes_its_input(tmp_path):
    saved = (FORMAT_2 / "plain.keras").read_bytes()
    abandoned = tmp_path / f"{atomic.PARTIAL_PREFIX}{'0' * 16}" / "files" / "partial.keras"
    abandoned.parent.mkdir(parents=True)
    abandoned.write_bytes(saved)
    (source := tmp_path / "model.keras").write_bytes(saved)
    (link := tmp_path / "link.onnx").symlink_to(source)
    for model, out, reason in [
        (source, link, "is being exported"),
        (tmp_path, link, "is being exported"),
        (abandoned, tmp_path / "m.onnx", "Move it out"),
    ]:
        with pytest.raises(rnnzoo.UserError, match=reason):
            rnnzoo.export(model, out, overwrite=True)
    assert link.read_bytes() == source.read_bytes() == abandoned.read_bytes() == saved


def test_a_folder_with_only_a_killed_exports_files_counts_as_empty(tmp_path):
    (tmp_path / f"{atomic.PARTIAL_PREFIX}{'0' * 16}" / "files" / "model").mkdir(parents=True)
    rnnzoo.export(Toy("slp", "classification").build(), tmp_path)
    assert (tmp_path / "saved_model.pb").exists() and not list(tmp_path.glob(".*"))
