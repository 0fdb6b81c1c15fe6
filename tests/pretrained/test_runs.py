"""`vectors`, `encoder` and `teacher`, from settings to an exported file."""

import functools
import shutil

import numpy as np
import pytest

import rnnzoo
from rnnzoo.config.yaml_files import read_config
from rnnzoo.data.examples import Example, text_key
from rnnzoo.distilling import cache
from rnnzoo.distilling.teachers import neighbour_smoothing
from rnnzoo.features.inputs import Inputs
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.subword_vectors import SubwordVectors
from rnnzoo.nn.steps import TrainStep
from rnnzoo.tasks.classification.task import ClassificationTask
from rnnzoo.tasks.network import Network
from rnnzoo.training import frozen_encoder
from rnnzoo.training.data import TrainingSet
from tests.corpora import NAMES, SMALL, examples
from tests.support import MINILM, assert_holds, needs_hub
from tests.tiny_transformer import tiny_bert

QUICK = SMALL | {"epochs": 4, "tensorboard": "off", "char_dim": 4, "char_filters": 6}
TEXTS = ["Ada flew to Oslo .", "", "a spy film", "Zoë \u200b 😀 [SEP]", "Grace left Kyoto . " * 20]


@pytest.fixture
def bert(tmp_path):
    return tiny_bert(tmp_path / "bert")


def data(task):
    rows = {"train": examples(task, 120), "dev": examples(task, 30, seed=1)}
    return rows | {"task": task}


def raw(task, count=200):
    texts = [text for text, _ in examples(task, count, seed=2)]
    return [text if isinstance(text, str) else " ".join(text) for text in texts]


@pytest.mark.parametrize(
    ("setting", "task"),
    [
        *(("vectors", task) for task in ("tagging", "classification")),
        *(("encoder", task) for task in ("tagging", "classification")),
    ],
)
def test_the_saved_and_exported_files_are_whole(setting, task, bert, tmp_path):
    given = data(task)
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
        "verbose": False,
    }
    scores = [
        rnnzoo.train("gru", **data("classification"), **blind, **more).metrics["dev"]["accuracy"]
        for more in ({}, {setting: bert})
    ]
    assert scores[0] < 60 and scores[1] > 90


def test_a_search_encodes_each_text_once(bert, monkeypatch, tmp_path):
    encoded, real = [], Network.outputs

    def outputs(self, sentences, *more):
        if frozen_encoder.NO_WORDS in self.input.features:
            encoded.extend(sentences)
        return real(self, sentences, *more)

    monkeypatch.setattr(Network, "outputs", outputs)
    settings = {"epochs": 2, "encoder": bert, "trials": 2, "verbose": False, "tensorboard": "off"}
    rnnzoo.tune("gru", **data("classification"), **settings, out=tmp_path / "run")
    assert 100 < len(encoded) == len(set(encoded))


@pytest.mark.parametrize("task", ["tagging", "multi_label"])
def test_a_student_is_small_and_never_sees_dev_or_test_texts(task, bert, tmp_path, monkeypatch):
    given, seen, real = data(task), [], TrainingSet.fit.__func__
    given |= {"train": given["train"][:12], "dev": given["dev"][:4], "test": given["dev"][4:7]}
    held = [text for text, _ in given["dev"] + given["test"]]
    held = [text if isinstance(text, str) else " ".join(text) for text in held]
    texts = [*raw(task), *(f" {text.upper()}?" for text in held), "a new text"]

    def training_of(cls, corpus, *more):
        seen[:] = corpus.examples[12:]
        return real(cls, corpus, *more)

    monkeypatch.setattr(TrainingSet, "fit", classmethod(training_of))
    student = rnnzoo.train(
        NAMES[task],
        **given,
        **QUICK,
        teacher=bert,
        unlabelled=texts,
        teacher_epochs=2,
        out=tmp_path / "run",
    )
    assert seen and not set(map(text_key, seen)) & {
        text_key(Example(text, None, "")) for text in held
    }
    assert "subwords" in student.model.input and "pieces" not in student.model.input
    sides = student.metrics["teacher"], student.metrics["student"]
    assert "test" in sides[0] and sides[0]["megabytes"] > sides[1]["megabytes"] > 0
    assert read_config(tmp_path / "run" / "config.yaml")["teacher"] == str(bert)
    rnnzoo.export(student, tmp_path / "m.onnx")


def test_a_text_takes_the_class_of_those_around_it(monkeypatch):
    monkeypatch.setattr(neighbour_smoothing, "POOL", 150)
    rng, labels = np.random.default_rng(0), ["a", "b", "c"] * 100
    vectors = np.eye(3)[np.arange(300) % 3] + rng.normal(0, 0.05, (300, 3))
    taught = [(("b", 0.6), ("a", 0.4)), *(((x, 0.9), ("d", 0.1)) for x in labels[1:])]
    found = neighbour_smoothing.smoothed(taught, vectors / np.linalg.norm(vectors, axis=1)[:, None])
    assert [each[0][0] for each in found] == labels
    assert found[0] == (("a", 0.65), ("b", 0.3))


def test_a_words_vector_is_that_of_its_best_known_case(bert):
    feature = SubwordVectors.fit([], FeatureOptions(vectors=str(bert)), [])
    ids = Inputs([feature], [["Alan", "ALAN", "alan"]]).batch(np.arange(1))["subwords"][0]
    assert (ids == ids[0]).all() and len(feature.subwords.ids(["ALAN"])[0]) > ids.shape[1]


def test_distillation_resumes_at_each_stage(bert, tmp_path, monkeypatch):
    (bert / "modules.json").write_text("[]")  # As a model from sentence-transformers has.
    train = functools.partial(
        rnnzoo.train,
        "mlp",
        **data("classification"),
        epochs=2,
        teacher_epochs=2,
        verbose=False,
        tensorboard="off",
        teacher=bert,
        unlabelled=raw("classification"),
    )
    monkeypatch.setattr(cache, "CHUNK_TEXTS", 50)
    monkeypatch.setattr("rnnzoo.training.loop.CHECKPOINT_SECONDS", 0)
    calls = {"step": 0, "label": 0}
    stops = set()

    def counted(name, real):
        def call(*arguments):
            calls[name] += 1
            if (name, calls[name]) in stops:
                raise KeyboardInterrupt
            return real(*arguments)

        return call

    monkeypatch.setattr(TrainStep, "__call__", counted("step", TrainStep.__call__))
    monkeypatch.setattr(
        ClassificationTask, "pseudo_labelled", counted("label", ClassificationTask.pseudo_labelled)
    )
    whole, needed = train(), dict(calls)
    calls.update(step=0, label=0)
    stops |= {("step", 3), ("label", 2), ("step", 14)}  # The teacher takes 8 steps.
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            train(out=tmp_path / "run")
        with pytest.raises(rnnzoo.UserError, match="other unlabelled data"):
            train(out=tmp_path / "run", unlabelled=raw("classification")[::-1])
    resumed = train(out=tmp_path / "run")
    left = {path.name for path in (tmp_path / "run" / "teacher").glob("[!.]*")}
    assert left == {"model.keras", "config.yaml", "metrics.json"}
    assert calls == {"step": needed["step"] + 2, "label": needed["label"] + 1}
    for pair in zip(whole.model.get_weights(), resumed.model.get_weights(), strict=True):
        np.testing.assert_array_equal(*pair)


@pytest.mark.xdist_group("runs")
@pytest.mark.parametrize("task", ["tagging", "classification"])
def test_a_saved_model_teaches_with_no_labelled_file(task, runs):
    settings = QUICK | {"teacher": runs(task)[1], "unlabelled": raw(task, 400), "epochs": 10}
    settings["soft_targets"] = True
    student = rnnzoo.train(NAMES[task], **settings, test=examples(task, 10, seed=5))
    assert student.metrics["test"][student.metrics["objective"]] > 90


def test_a_fine_tuned_tagger_teaches_legal_tags_with_no_labelled_file(tmp_path):
    bert = tiny_bert(tmp_path / "bert", ["O", "B-X", "I-X"])
    settings = QUICK | {"teacher": bert, "unlabelled": raw("tagging"), "out": tmp_path / "run"}
    student = rnnzoo.train("bilstm_crf", **settings)
    assert set(student.labels) == {"O", "B-X", "I-X"}
    assert any("agreement" in note for note in student.metrics["notes"])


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
        rnnzoo.train("gru", **data("classification") | settings)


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
