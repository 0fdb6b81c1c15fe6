"""A transformer as `vectors` or `encoder`, from the settings to an exported file."""

import shutil

import pytest

import rnnzoo
from rnnzoo.config.yaml_files import read_config
from rnnzoo.tasks.network import Network
from rnnzoo.training import frozen_encoder
from tests.corpora import NAMES, SMALL, splits
from tests.support import MINILM, assert_holds, needs_hub, network_score

QUICK = SMALL | {"epochs": 4, "tensorboard": "off", "char_dim": 4, "char_filters": 6}
TEXTS = ["Ada flew to Oslo .", "", "a spy film", "Zoë \u200b 😀 [SEP]", "Grace left Kyoto . " * 20]


@pytest.mark.parametrize(
    ("setting", "task"),
    [
        *(("vectors", task) for task in ("tagging", "classification")),
        *(("encoder", task) for task in ("tagging", "classification")),
    ],
)
def test_the_saved_and_exported_files_are_whole(setting, task, bert, tmp_path):
    given = splits(task)
    pipeline = rnnzoo.train(NAMES[task], **given, **QUICK, out=tmp_path / "run", **{setting: bert})
    shutil.rmtree(bert)
    objective, wanted = pipeline.metrics["objective"], pipeline.predict(TEXTS)
    loaded = rnnzoo.load(tmp_path / "run")
    assert_holds(loaded.predict(TEXTS), wanted, 1e-6)
    assert_holds([loaded.predict([text])[0] for text in TEXTS], wanted)
    assert loaded.evaluate(given["dev"])[objective] == pytest.approx(
        pipeline.metrics["dev"][objective], rel=0.01
    )
    rnnzoo.export(loaded, tmp_path / "m.onnx")
    assert_holds(rnnzoo.load(tmp_path / "m.onnx").predict(TEXTS), wanted)
    if task == "classification":  # It has the most kinds of layers.
        rnnzoo.export(loaded, tmp_path / "saved_model")


@pytest.mark.parametrize("setting", ["vectors", "encoder"])
def test_the_transformer_alone_carries_the_signal(setting, bert):
    """No word is known, and there is no other feature."""
    blind = {
        "characters": False,
        "ngrams": False,
        "min_count": 10**6,
        "epochs": 8,
        "tensorboard": "off",
        "verbose": False,
    }
    scores = [
        network_score(rnnzoo.train("gru", **splits("classification"), **blind, **more))
        for more in ({}, {setting: bert})
    ]
    assert scores[0] < 60 and scores[1] > 90


@pytest.mark.usefixtures("fake_step")
def test_a_search_encodes_each_text_once(bert, monkeypatch, tmp_path):
    encoded, real = [], Network.outputs

    def outputs(self, sentences, *more):
        if frozen_encoder.NO_WORDS in self.input.features:
            encoded.extend(sentences)
        return real(self, sentences, *more)

    monkeypatch.setattr(Network, "outputs", outputs)
    settings = {"epochs": 2, "encoder": bert, "trials": 2, "verbose": False, "tensorboard": "off"}
    rnnzoo.tune("gru", **splits("classification"), **settings, out=tmp_path / "run")
    assert 100 < len(encoded) == len(set(encoded))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher": "BERT"}, "`vectors`.*`encoder`"),
        ({"unlabelled": ["a"]}, "only with teacher"),
        ({"teacher": "BERT", "unlabelled": ["a"], "train": None, "dev": None}, "no fine-tuned"),
        ({"encoder": "BERT", "encoder_layers": 3}, "has 2"),
        ({"encoder_layers": 1}, "no effect"),
        ({"vectors": "BERT", "max_vectors": 5}, "kept whole"),
    ],
)
def test_refusals(settings, message, bert):
    settings = {key: bert if value == "BERT" else value for key, value in settings.items()}
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.train("gru", **splits("classification") | settings)


@needs_hub
def test_minilm_knows_words_that_training_never_saw(tmp_path):
    kinds = {
        "animal": ("dog cat horse cow sheep goat pig mouse", "rabbit lion wolf"),
        "fruit": ("apple pear banana cherry grape lemon peach plum", "mango apricot strawberry"),
    }
    train, test = (
        [(f"I saw a {word}", kind) for kind, words in kinds.items() for word in words[n].split()]
        for n in (0, 1)
    )
    settings = {"train": train, "dev": train, "test": test, "out": tmp_path, "encoder": MINILM}
    assert rnnzoo.train("gru", **QUICK, **settings).metrics["test"]["accuracy"] == 100
    assert read_config(tmp_path / "config.yaml")["encoder"].startswith(f"{MINILM}@")
