"""A new kind of input, task and teacher, each added as one class and one row."""

from dataclasses import dataclass, replace

import keras
import numpy as np
import pytest

import rnnzoo
from rnnzoo import registry
from rnnzoo.config.settings import Settings
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.layout import Layout
from rnnzoo.distilling.teachers.base import Teacher
from rnnzoo.features.input_kind import InputKind
from rnnzoo.nn.replicas import Replicas
from rnnzoo.tasks import TASKS
from rnnzoo.tasks.base import Task
from rnnzoo.tasks.batches import Targets
from rnnzoo.tasks.results import Result
from rnnzoo.training.data import RunData, TrainingSet
from rnnzoo.training.folder.run_folder import RunFolder
from rnnzoo.training.plan import Plan
from rnnzoo.training.run import train
from rnnzoo.training.splits import with_dev_held_out
from rnnzoo.training.workspace import Workspace
from tests.corpora import examples


@dataclass(frozen=True)
class Numbers(InputKind):
    """Three numbers, less the training data's mean."""

    hparam = "width"
    mean: float

    @classmethod
    def fit(cls, corpus, options, notes, start):
        fitted = cls(float(np.mean([example.text for example in corpus.examples])))
        return fitted, fitted.parse_all(corpus.examples)

    def parse(self, value, place):
        return np.array(value, "float32") - np.float32(self.mean)

    def encoded(self, parsed):
        return EncodedNumbers(np.array(parsed))

    def hparams(self):
        return {"width": 3}

    def to_json(self):
        return {"mean": self.mean}

    @classmethod
    def from_json(cls, saved):
        return cls(saved["mean"])

    def __str__(self):
        return "Three numbers"


@dataclass
class EncodedNumbers:
    values: np.ndarray

    def sizes(self):
        return np.full(len(self.values), 3)

    def batch(self, rows, rng=None, dropout=0.0):
        return {"numbers": self.values[rows]}


class SumAndGap(Task):
    """Two heads, and the last examples as dev data."""

    name, head_hparam, input_kind = "sum_and_gap", "width", Numbers
    objectives = property(lambda _: {"error": -1})

    @classmethod
    def hold_out(cls, examples, count, seed):
        return examples[:-count], examples[-count:]

    @classmethod
    def fit(cls, data, options):
        return cls()

    def hparams(self, model_input, options):
        return {}

    def targets(self, examples, parsed):
        sums, gaps = np.array([example.answer for example in examples], "float32").T[..., None]
        return Targets(lambda rows, _: ({"sum": sums[rows], "gap": gaps[rows]}, {}))

    def answers(self, network, parsed):
        return np.hstack([network.rows_of(parsed, head, 1) for head in ("sum", "gap")]).tolist()

    def score(self, examples, answers):
        return {"error": float(np.abs(np.subtract([e.answer for e in examples], answers)).mean())}

    def results(self, network, texts, parsed, options):
        return [Result(sum=total, gap=gap) for total, gap in self.answers(network, parsed)]


def two_heads(width: int):
    numbers = keras.Input((width,), name="numbers")
    model = keras.Model(numbers, {head: keras.layers.Dense(1)(numbers) for head in ("sum", "gap")})
    model.compile(keras.optimizers.Adam(0.2), dict.fromkeys(("sum", "gap"), "mse"))
    return model


def test_a_task_with_its_own_input_two_heads_and_its_own_dev_data(monkeypatch, tmp_path):
    monkeypatch.setitem(TASKS, SumAndGap.name, SumAndGap)
    monkeypatch.setattr(registry, "_ENTRIES", dict(registry._ENTRIES))
    rnnzoo.register("two_heads")(two_heads)
    rows = np.random.default_rng(0).normal(size=(200, 3)).tolist()
    whole = [Example(row, (sum(row), row[0] - row[2]), "") for row in rows]
    corpus = Corpus(SumAndGap.name, whole, Layout())
    corpus, dev, settings = with_dev_held_out(corpus, False, Settings.of({"epochs": 20}))
    assert dev == whole[-20:] and settings.training.refit
    data = RunData(settings, TrainingSet.fit(corpus, settings, None, []), dev, [], [])
    plan = Plan.of(registry.entry_of("two_heads"), {}, data)
    assert (
        train(plan, data, Workspace(Replicas(), RunFolder(tmp_path))).metrics["dev"]["error"] < 0.05
    )
    (result,) = rnnzoo.load(tmp_path).predict([(1, 2, 0)])
    assert [result.sum, result.gap] == pytest.approx([3, 1], abs=0.1)


class Keywords(Teacher):
    """A rule, with no model."""

    @classmethod
    def of(cls, job):
        return cls(job.labelled.train.pipeline)

    def fingerprint(self):
        return "keywords"

    def label(self, examples):
        return [replace(e, answer="007" if "agent" in e.text else "NA") for e in examples]


def test_a_teacher_that_is_no_model(monkeypatch, tmp_path):
    monkeypatch.setattr("rnnzoo.distilling.run.TEACHERS", [Keywords])
    raw = [f"{word} {n}" for n in range(40) for word in ("agent", "lost")]
    data = {"train": examples("classification", 30), "dev": examples("classification", 9, seed=1)}
    student = rnnzoo.train("slp", **data, teacher="rule", unlabelled=raw, epochs=3, out=tmp_path)
    assert [result.label for result in student.predict(["agent", "lost"])] == ["007", "NA"]
    assert student.metrics["teacher"]["dev"]["accuracy"] < 100
