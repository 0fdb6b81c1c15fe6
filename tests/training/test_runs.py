import json
import math

import numpy as np
import pandas as pd
import pytest

import rnnzoo
from rnnzoo.nn.steps import TrainStep
from rnnzoo.text.schemes import encode, repair, spans
from tests.corpora import SMALL, examples
from tests.support import network_score

QUICK = {"verbose": False, "tensorboard": "off", "embedding_dim": 8, "characters": False}
QUICK |= {"refit": False}
LABELLED = examples("classification", 60)


def same_weights(one, other):
    pairs = zip(one.model.get_weights(), other.model.get_weights(), strict=True)
    return all(np.array_equal(*pair) for pair in pairs)


@pytest.mark.xdist_group("runs")
def test_the_run_folder_and_its_config_repeat_the_run(runs, tmp_path):
    pipeline, folder = runs("tagging")
    visible = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    assert visible == {"model.keras", "config.yaml", "metrics.json", "logs"}
    assert json.loads((folder / "metrics.json").read_text()) == pipeline.metrics
    again = rnnzoo.train(folder / "config.yaml", verbose=False)
    assert same_weights(again, rnnzoo.load(folder))


def test_another_seed_gives_another_model():
    one, other = (
        rnnzoo.train("slp", train=LABELLED, dev=LABELLED, epochs=1, seed=s, **QUICK) for s in (1, 2)
    )
    assert not same_weights(one, other)


@pytest.mark.usefixtures("fake_step")
def test_nothing_is_overwritten_unasked(tmp_path, monkeypatch):
    def train(**more):
        return rnnzoo.train(
            "slp", **{"train": LABELLED, "out": tmp_path, "epochs": 3} | QUICK | more
        )

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "rnnzoo.training.run._metrics", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        train(overwrite=True)
    with pytest.raises(rnnzoo.UserError, match="other learning_rate"):
        train(learning_rate=0.5)
    with pytest.raises(rnnzoo.UserError, match="other train data"):
        train(train=LABELLED[1:])
    (tmp_path / "notes.txt").write_text("mine")
    assert len(train().metrics["history"]) == 3
    with pytest.raises(rnnzoo.UserError, match="finished run"):
        train()
    with pytest.raises(rnnzoo.UserError, match="dropout"):
        train(overwrite=True, dropout=2)
    assert rnnzoo.load(tmp_path).labels and (tmp_path / "notes.txt").exists()


def test_a_nan_loss_stops_the_run_and_keeps_the_best_model(tmp_path, monkeypatch):
    real, calls = TrainStep.__call__, []

    def step(self, x, y, weights, rate):
        calls.append(rate)
        return real(self, x, y, weights, math.nan if len(calls) == 5 else rate)

    monkeypatch.setattr(TrainStep, "__call__", step)
    pipeline = rnnzoo.train("slp", train=LABELLED, epochs=9, out=tmp_path, **QUICK)
    assert pipeline.metrics["stopped"] == "nan" and len(pipeline.metrics["history"]) == 2
    assert all(np.isfinite(weights).all() for weights in rnnzoo.load(tmp_path).model.get_weights())


def test_it_stops_early_and_keeps_the_best_epoch():
    labels = sorted({label for _, label in LABELLED})
    wrong = [(text, labels[labels.index(label) - 1]) for text, label in LABELLED]
    pipeline = rnnzoo.train(
        "slp",
        train=LABELLED,
        dev=wrong,
        ngrams=False,
        epochs=60,
        patience=20,
        learning_rate=0.05,
        **QUICK,
    )
    scores = [epoch["accuracy"] for epoch in pipeline.metrics["history"]]
    assert pipeline.metrics["stopped"] == "patience" and len(scores) == np.argmax(scores) + 21
    assert pipeline.metrics["dev"]["accuracy"] == max(scores) > scores[-1]


@pytest.mark.usefixtures("fake_step")
def test_patience_does_not_run_out_while_the_score_is_zero():
    dev = [("a spy", "never seen")]
    pipeline = rnnzoo.train("slp", train=LABELLED, dev=dev, epochs=4, patience=1, **QUICK)
    assert pipeline.metrics["stopped"] == "epochs"


def test_vocabularies_come_from_training_data_and_the_unknown_word_is_trained():
    settings = {
        "train": LABELLED,
        "dev": [("unseen", "NA")],
        "epochs": 1,
        "word_dropout": 0.5,
    } | QUICK
    slow, quick = (rnnzoo.train("slp", learning_rate=rate, **settings) for rate in (1e-9, 0.1))
    assert "unseen" not in quick.input.features[0].vocabulary
    unknown = [each.model.get_layer("embedding").get_weights()[0][1] for each in (slow, quick)]
    assert not np.allclose(*unknown, atol=1e-3)


def test_pretrained_vectors_cover_words_that_training_never_saw(tmp_path):
    rng, lines = np.random.default_rng(0), []
    for sign, kind in ((1, "hot"), (-1, "cold")):
        lines += [f"{kind}{n} {sign + rng.normal() / 9} {rng.normal() / 9}" for n in range(60)]
    (tmp_path / "v.txt").write_text("\n".join(lines))
    train = [(f"{kind}{n}", kind) for kind in ("hot", "cold") for n in range(50)]
    settings = {
        "epochs": 15,
        "learning_rate": 0.05,
        "tokenizer": "whitespace",
        "ngrams": False,
    } | QUICK
    settings |= {"dev": [(f"{kind}{n}", kind) for kind in ("hot", "cold") for n in range(50, 55)]}
    trained = rnnzoo.train(
        "slp", train=train, vectors=tmp_path / "v.txt", out=tmp_path / "run", **settings
    )
    assert network_score(trained) == 100
    (tmp_path / "v.txt").unlink()
    results = rnnzoo.load(tmp_path / "run").predict(["hot55", "cold55", "Hot58", "cold59"])
    assert [result.label for result in results] == ["hot", "cold", "hot", "cold"]


@pytest.mark.parametrize("scheme", ["IOB1", "BILOU"])
def test_a_softmax_tagger_answers_legally_in_the_files_own_scheme(scheme):
    train = [
        (tokens, encode(spans(tags, "IOB2"), len(tags), scheme))
        for tokens, tags in examples("tagging")
    ]
    tagger = rnnzoo.train("gru", train=train, epochs=8, **SMALL | QUICK)
    rng = np.random.default_rng(0)
    words = [token for tokens, _ in train for token in tokens]
    results = tagger.predict([list(rng.choice(words, 6)) for _ in range(50)])
    assert tagger.task.scheme == scheme and any(result.entities for result in results)
    assert all(repair(result.tags, scheme)[1] == 0 for result in results)


def test_partial_labels_and_tag_weights_come_through_from_files():
    rng = np.random.default_rng(0)
    train = [
        (tokens, [rng.choice([tag, tag, "?", f"{tag}|B-PER"]) for tag in tags])
        for tokens, tags in examples("tagging", 320)
    ]
    settings = {"epochs": 5, "tag_weights": {"LOC": 2}, "test": examples("tagging", 30, seed=1)}
    tagger = rnnzoo.train("bilstm_crf", train=train, **SMALL | QUICK | settings)
    assert tagger.labels == ["O", "B-LOC", "B-PER", "I-LOC", "I-PER"]
    assert list(tagger.model.get_layer("head").tag_weights) == [1, 2, 1, 2, 1]
    assert tagger.metrics["test"]["f1"] > 90


def test_a_data_frame_or_an_array_trains_as_its_rows_do(fake_step):
    frame = pd.DataFrame(LABELLED, columns=["text", "label"])
    sources = LABELLED, frame, np.array(LABELLED)
    wanted, *others = (rnnzoo.train("slp", train=x, dev=x, epochs=1, **QUICK) for x in sources)
    assert all(same_weights(wanted, other) for other in others)
