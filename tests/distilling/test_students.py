"""Distillation, from the settings to the student."""

import functools
from itertools import product

import numpy as np
import pytest

import rnnzoo
from rnnzoo.config.yaml_files import read_config
from rnnzoo.data.examples import Example, text_key
from rnnzoo.distilling import cache
from rnnzoo.nn.steps import TrainStep
from rnnzoo.tasks.classification.task import ClassificationTask
from rnnzoo.training.data import TrainingSet
from tests.corpora import DIGITS, NAMES, SMALL, examples, splits
from tests.support import FORMAT_2, network_score
from tests.tiny_transformer import tiny_bert

QUICK = SMALL | {"epochs": 4, "tensorboard": "off", "char_dim": 4, "char_filters": 6}


def raw(task, count=200):
    texts = [text for text, _ in examples(task, count, seed=2)]
    return [text if isinstance(text, str) else " ".join(text) for text in texts]


@pytest.mark.parametrize("task", ["tagging", "multi_label"])
def test_a_student_is_small_and_never_sees_dev_or_test_texts(task, bert, tmp_path, monkeypatch):
    given, seen, real = splits(task), [], TrainingSet.fit.__func__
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


def test_distillation_resumes_at_each_stage(bert, tmp_path, fake_step, monkeypatch):
    (bert / "modules.json").write_text("[]")  # As a model from sentence-transformers has.
    train = functools.partial(
        rnnzoo.train,
        "mlp",
        **splits("classification"),
        epochs=2,
        teacher_epochs=2,
        characters=False,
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
    assert network_score(student) > 90


@pytest.mark.usefixtures("fake_step")
def test_a_fine_tuned_tagger_teaches_legal_tags_with_no_labelled_file(tmp_path):
    bert = tiny_bert(tmp_path / "bert", ["O", "B-X", "I-X"])
    settings = QUICK | {"teacher": bert, "unlabelled": raw("tagging"), "out": tmp_path / "run"}
    student = rnnzoo.train("bilstm_crf", **settings)
    assert set(student.labels) == {"O", "B-X", "I-X"}
    assert any("agreement" in note for note in student.metrics["notes"])


def test_a_regressor_learns_a_value_that_only_its_teacher_knows():
    """No labelled text is dear, and no labelled value is above 5,000."""
    teacher, unseen = FORMAT_2 / "regression.onnx", "one dear van"
    labelled = [row for row in examples("regression", 60) if "dear" not in row[0]]
    texts = list(map(" ".join, product(["a", "the", "one"], ["dear"], ["car", "van"])))
    texts.remove(unseen)
    settings = SMALL | {"task": "regression", "ngrams": False, "characters": False, "epochs": 40}
    settings |= {"train": labelled, "dev": labelled[:9], "patience": 40, "tensorboard": "off"}
    student = rnnzoo.train("gru", teacher=teacher, unlabelled=texts, **settings)
    (taught,) = rnnzoo.load(teacher).predict([unseen])
    dear, cheap = student.predict([unseen, "one cheap van"])
    assert taught.value > 8000
    assert (dear.value, cheap.value) == pytest.approx((taught.value, 1000), abs=800)


@pytest.mark.xdist_group("runs")
def test_a_translator_learns_a_word_that_only_its_teacher_knows(runs):
    """No labelled pair holds "four", and no raw text is one of those that are scored."""
    texts = [" ".join(words) for n in (2, 3, 4) for words in product(DIGITS, repeat=n)]
    pairs = [(text, "".join(map(DIGITS.get, text.split()))) for text in texts]
    labelled, new = ([p for p in pairs if ("four" in p[0]) == has] for has in (False, True))
    unseen, texts = new[5::10], [text for text, _ in new]
    del texts[5::10]
    settings = SMALL | {"train": labelled, "dev": labelled[::20], "tensorboard": "off"}
    settings |= {"epochs": 25, "patience": 25, "teacher": runs("seq2seq")[1], "unlabelled": texts}
    student = rnnzoo.train(NAMES["seq2seq"], **settings)
    assert student.evaluate(unseen)["exact_match"] > 70
