import html
import re

import numpy as np
import pytest
from tensorboard.plugin_util import markdown_to_safe_html
from tensorboard.plugins.hparams import api as hparams_api

import rnnzoo
from rnnzoo.training.board import markup, pictures
from tests.corpora import NAMES, examples
from tests.training.events import events, hparams_records

VIEWS = {
    "tagging": {
        "dev/f1",
        "types_dev_f1/PER",
        "views/confusion",
        "views/transitions",
        "views/transitions/table",
    },
    "classification": {"dev/accuracy", "dev/macro_f1", "views/confusion", "views/confusion/table"},
    "multi_label": {"dev/macro_f1", "dev/micro_f1"},
    "regression": {"dev/mae", "dev/r2"},
    "seq2seq": {"dev/chrf", "views/attention/1", "views/attention/1/table"},
}


@pytest.mark.xdist_group("runs")
@pytest.mark.parametrize("task", NAMES)
def test_one_folder_shows_the_run(runs, task):
    pipeline, folder = runs(task)
    logs, history = folder / "logs", pipeline.metrics["history"]
    found = events(logs)
    common = {"dev_worst_examples", "weights/embedding/embeddings"}
    assert (
        VIEWS[task] | common | {"weights_gradients/embedding/embeddings", "__run_graph__"}
        <= found.keys()
    )
    for key in ("loss", "learning_rate", "tokens_per_second"):
        assert [value for _, value in found[f"train/{key}"]] == pytest.approx(
            [e[key] for e in history]
        )
    assert task == "regression" or found["views/gradient_flow"][0][1][2].startswith(b"\x89PNG")
    groups = sorted({tag.partition("/")[0] for tag in found if "/" in tag})
    assert groups[:2] == ["dev", "train"]
    (record,) = hparams_records(logs)
    assert (record["model"], record["units"]) == (NAMES[task], 16)
    words = [
        line.split("\t")[0] for line in (logs / "words.tsv").read_text("utf-8").splitlines()[1:]
    ]
    table = pipeline.model.get_layer("embedding").get_weights()[0]
    wanted = table[pipeline.input.features[0].vocabulary.encode(words)]
    np.testing.assert_allclose(np.loadtxt(logs / "vectors.tsv"), wanted, atol=1e-4)


@pytest.mark.parametrize(("level", "pictures_drawn"), [("scalars", 0), ("full", 3)])
def test_the_levels_and_the_worst_examples(level, pictures_drawn, tmp_path):
    train = examples("classification")
    settings = {"epochs": 3, "learning_rate": 0.1, "verbose": False, "tensorboard": level}
    rnnzoo.train("slp", train=train, dev=[*train[:9], ("spy spy", "NA")], out=tmp_path, **settings)
    found = events(tmp_path / "logs")
    assert len(found.get("views/confusion", [])) == pictures_drawn and len(found["train/loss"]) == 3
    if pictures_drawn:
        assert b"| spy spy | NA | 007 |" in found["dev_worst_examples"][-1][1].item()


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x>",
        "![a](b.png) [c](d)",
        "a | b",
        "*x* `y` _z_ \\",
        "&amp; <b>中文</b>",
        "http://a.b",
    ],
)
def test_users_text_stays_text(text):
    page = markdown_to_safe_html(markup.table(["head"], [[text]]))
    (cell,) = re.findall("<td>(.*?)</td>", page)
    assert "<" not in cell and html.unescape(cell) == text


@pytest.mark.filterwarnings("error")
def test_labels_are_drawn_as_text_in_a_font_that_has_them_or_numbered():
    figure = pictures.heat_map(
        np.eye(3), ["$\\broken{$", "中文", "\U000f0001"], list("abc"), ("x", "y")
    )
    pictures.png(figure)
    drawn = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert drawn == ["$\\broken{$", "#2" if pictures.fonts_for("中文")[1] else "中文", "#3"]


@pytest.mark.usefixtures("fake_step")
def test_two_runs_get_two_rows_of_hyperparameters(tmp_path, monkeypatch):
    ids = []
    monkeypatch.setattr(hparams_api, "hparams", lambda values, trial_id: ids.append(trial_id))
    for name in "ab":
        settings = {"epochs": 1, "tensorboard": "scalars", "verbose": False}
        rnnzoo.train("slp", train=examples("classification"), out=tmp_path / name, **settings)
    assert len(set(ids)) == 2


def test_the_callback_logs_scalars_and_hyperparameters(tmp_path):
    model = rnnzoo.build("slp", input_dim=2, num_classes=2, learning_rate=0.25)
    model.fit(
        np.eye(2), np.arange(2), epochs=2, verbose=0, callbacks=[rnnzoo.tensorboard(tmp_path)]
    )
    assert len(events(tmp_path)["epoch_accuracy"]) == 2
    (record,) = hparams_records(tmp_path)
    assert (record["model"], record["learning_rate"]) == ("slp", 0.25)


def test_gradient_flow_of_a_linear_cell_is_a_geometric_series():
    sizes = {"input_dim": 1, "num_outputs": 1, "units": 1, "mask_value": -1.0}
    model = rnnzoo.build("rnn", **sizes, activation="relu", pooling="last")
    for value, weight in zip([1, 0.5, 0, 1, 0], model.trainable_weights, strict=True):
        weight.assign(np.reshape(value, weight.shape))
    x = np.array([[1, -1, 1, 1, -1], [-1, 1, 1, -1, 1]], "float32")[..., None]
    norms = rnnzoo.gradient_flow(model, x, np.zeros(2))
    np.testing.assert_allclose(norms, 2 * 1.75 * 0.5 ** np.arange(3), rtol=1e-6)


def test_a_saturating_rnn_forgets_sooner_than_an_lstm():
    ids = np.random.default_rng(0).integers(1, 9, (8, 30))
    kept = []
    for name, more in (("rnn", {"activation": "sigmoid"}), ("lstm", {})):
        model = rnnzoo.build(name, vocab_size=9, num_tags=2, units=16, **more)
        norms = rnnzoo.gradient_flow(model, ids, ids % 2)
        kept.append(norms[20] / norms[0])
    assert kept[0] < 1e-6 * kept[1]


@pytest.mark.usefixtures("fake_step")
def test_attention_is_shown_on_dev_texts_as_text(tmp_path):
    texts = [(f"<b>{word}</b> $x$ film {n}", word) for n in range(9) for word in ("good", "bad")]
    dev = [("good $x$ card 4111111111111111", "good"), ("film " * 200 + "bad", "bad")]
    options = {"pooling": "attention", "units": 4, "epochs": 1, "verbose": False}
    rnnzoo.train("gru", train=texts, dev=dev, out=tmp_path / "run", **options)
    found = events(tmp_path / "run" / "logs")
    table = found["views/attention/table"][0][1].item().decode()
    assert "views/attention" in found and "good &#36;" in table and "4111" not in table
    assert table.count("film") < 70 and "…" in table


def test_the_callback_shows_attention_after_each_epoch(tmp_path):
    x, words = np.array([[1, 0, 2], [2, 0, 0]]), ["", "one", "two"]
    model = rnnzoo.build("mlp", vocab_size=3, num_classes=2, pooling="attention")
    board = rnnzoo.tensorboard(tmp_path, attention=x, vocabulary=words)
    model.fit(x, x[:, 0] - 1, epochs=2, callbacks=[board], verbose=0)
    steps, tables = zip(*events(tmp_path)["views/attention/table"], strict=True)
    assert steps == (0, 1) and "| two | two 1&#46;00 |" in tables[1].item().decode()
    with pytest.raises(rnnzoo.UserError, match="pooling='attention'"):
        rnnzoo.build("gru", vocab_size=3, num_classes=2).fit(x, x[:, 0] - 1, callbacks=[board])
