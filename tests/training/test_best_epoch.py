"""A lucky early epoch is not kept, and a truly better one is."""

import numpy as np
import pytest

import rnnzoo
from rnnzoo.tasks.classification.task import ClassificationTask
from rnnzoo.tasks.network import DivergedError
from rnnzoo.training.best_epoch import EpochScores
from rnnzoo.training.loop import Loop
from tests.corpora import examples

QUICK = {"train": examples("classification", 30), "dev": examples("classification", 20, seed=1)}
QUICK |= {"embedding_dim": 4, "characters": False, "ngrams": False, "epochs": 8}
QUICK |= {"verbose": False, "tensorboard": "off"}
LUCKY, OVERFITTED = [5, 15, 13, 13, 12, 12, 14, 13], [5, 19, 13, 13, 12, 12, 12, 11]


def scores_of(right_answers, direction=1):
    """Each epoch gets the first so many of 20 dev examples right."""
    parts = [direction * (np.arange(20) < count) for count in right_answers]
    return EpochScores([float(each.mean()) for each in parts], parts, direction, planned_epochs=8)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("right_answers", "kept"),
    [(LUCKY, 7), (LUCKY[:5], 5), (OVERFITTED, 2), (OVERFITTED[:3], 2), ([9] * 8, 8)],
)
def test_the_kept_epoch(right_answers, kept, direction):
    assert scores_of(right_answers, direction).kept == kept


@pytest.mark.parametrize(
    ("right_answers", "last"), [(LUCKY, 8), (OVERFITTED, 4), ([9] * 8, 8), ([0] * 8, None)]
)
def test_when_a_patience_of_two_runs_out(right_answers, last):
    stops = (n for n in range(1, 9) if scores_of(right_answers[:n]).is_out_of(2))
    assert next(stops, None) == last


@pytest.fixture
def scripted(monkeypatch, fake_step):
    """`scripted(counts)` sets each epoch's right dev answers. It gives the weights of each."""

    def script(right_answers):
        weights = []

        def dev_answers(task, network, dev, sentences):
            weights.append(network.runner.model.get_weights())
            count = right_answers[len(weights) - 1]
            return [each.answer if n < count else "wrong" for n, each in enumerate(dev)]

        monkeypatch.setattr(ClassificationTask, "dev_answers", dev_answers)
        return weights

    return script


@pytest.mark.parametrize(
    ("right_answers", "failure", "kept"),
    [(LUCKY, KeyboardInterrupt, 7), (OVERFITTED, KeyboardInterrupt, 2), (LUCKY, DivergedError, 4)],
)
def test_a_stopped_or_diverged_run_ends_with_the_kept_epochs_weights(
    right_answers, failure, kept, scripted, monkeypatch, tmp_path
):
    weights, real = scripted(right_answers), Loop._train_epoch

    def train_epoch(loop):
        if loop.progress.epoch == 4:
            monkeypatch.setattr(Loop, "_train_epoch", real)
            raise failure
        return real(loop)

    monkeypatch.setattr(Loop, "_train_epoch", train_epoch)
    if failure is KeyboardInterrupt:
        with pytest.raises(KeyboardInterrupt):
            rnnzoo.train("slp", **QUICK, out=tmp_path)
    pipeline = rnnzoo.train("slp", **QUICK, out=tmp_path)
    assert pipeline.metrics["best_epoch"] == kept
    assert all(map(np.array_equal, pipeline.model.get_weights(), weights[kept - 1]))


@pytest.mark.parametrize(("right_answers", "epochs"), [(LUCKY, 8), (OVERFITTED, 4)])
def test_only_a_clear_early_peak_shortens_the_refit(right_answers, epochs, scripted, monkeypatch):
    lengths, real = [], Loop.run
    monkeypatch.setattr(Loop, "run", lambda loop: (lengths.append(loop.epochs), real(loop)))
    scripted(right_answers)
    rnnzoo.train("slp", **QUICK, refit=True)
    assert lengths == [8, epochs]
