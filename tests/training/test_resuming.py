"""A run that is really killed resumes to the very model that an unbroken run gives."""

import signal
import subprocess

import numpy as np
import pytest

import rnnzoo
from rnnzoo.training import loop
from tests.corpora import examples, written
from tests.support import COMMAND, environment
from tests.training.events import events

SETTINGS = {"epochs": 12, "units": 8, "embedding_dim": 8, "tensorboard": "scalars", "patience": 9}
SETTINGS |= {"refit": False}


def assert_same_run(one, other):
    for pair in zip(one.model.get_weights(), other.model.get_weights(), strict=True):
        assert np.array_equal(*pair)
    histories = [
        [(e["loss"], e["learning_rate"]) for e in p.metrics["history"]] for p in (one, other)
    ]
    assert histories[0] == histories[1] and one.metrics["best_epoch"] == other.metrics["best_epoch"]


def test_after_ctrl_c_and_kill_9(tmp_path):
    data, out = written(tmp_path / "train.tsv", "tagging", 600), tmp_path / "run"
    command = [*COMMAND, "train", "bilstm_crf", "--train", data, "--out", out]
    command += [word for key, value in SETTINGS.items() for word in ("--set", f"{key}={value}")]
    for sent, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as run:
            epochs = (line for line in run.stderr if line.startswith("epoch "))
            first = next(epochs)
            with pytest.raises(rnnzoo.UserError, match="in use"):
                run.send_signal(signal.SIGSTOP)
                rnnzoo.train("bilstm_crf", train=data, out=out, verbose=False, **SETTINGS)
            run.send_signal(signal.SIGCONT)
            run.send_signal(sent)
            rest = run.stderr.read()
            assert "Traceback" not in rest and run.wait() == status
            assert ("Stopped. The same command resumes." in rest) == (sent == signal.SIGINT)
        assert first.startswith("epoch 1/") == (sent == signal.SIGINT)
    assert not (out / "metrics.json").exists()
    resumed = rnnzoo.train("bilstm_crf", train=data, out=out, verbose=False, **SETTINGS)
    assert_same_run(resumed, rnnzoo.train("bilstm_crf", train=data, verbose=False, **SETTINGS))
    steps = [step for step, _ in events(out / "logs")["train/loss"]]
    assert steps == sorted(set(steps)) and len(steps) >= 8


@pytest.mark.parametrize("stop", [8, 14], ids=["first fit", "refit"])
def test_within_an_epoch(stop, tmp_path, fake_step, monkeypatch):
    settings = {"train": examples("classification"), "verbose": False, **SETTINGS}
    settings |= {"epochs": 2, "refit": True}
    whole = rnnzoo.train("mlp", **settings)
    fake_step.calls, fake_step.interrupt_at = 0, {stop}
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        rnnzoo.train("mlp", out=tmp_path, **settings)
    assert_same_run(rnnzoo.train("mlp", out=tmp_path, **settings), whole)
    assert fake_step.calls == 21  # Ten steps, ten more to refit, and the one that was interrupted.
