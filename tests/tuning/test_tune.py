import gc
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import weakref
from pathlib import Path

import numpy as np
import pytest

import rnnzoo
from rnnzoo.cli.main import run
from rnnzoo.tuning import trials
from tests.corpora import examples, written
from tests.support import COMMAND, environment
from tests.training.events import hparams_records

QUICK = {"epochs": 3, "characters": False, "verbose": False, "tensorboard": "scalars"}
PLAIN = QUICK | {"ngrams": False, "refit": False, "tensorboard": "off"}
LABELLED = examples("classification", 80)


def by_number(pipeline):
    return sorted(pipeline.metrics["trials"], key=lambda record: int(record["trial"]))


@pytest.mark.parametrize(
    ("tuner", "count", "trains"),
    [("random", 3, True), ("hyperband", 5, False), ("bayesian", 5, False)],
)
def test_the_defaults_come_first_and_the_best_config_repeats(
    tuner, count, trains, tmp_path, request
):
    if not trains:
        request.getfixturevalue("fake_step")
    # A third of the labels are wrong, so that no trial can tie with another at 100.
    rng, data, out = np.random.default_rng(0), tmp_path / "train.tsv", tmp_path / "run"
    rows = [
        (f"{text} {rng.integers(40)}", label if rng.random() < 0.67 else rng.choice(["007", "NA"]))
        for text, label in examples("classification", 300)
    ]
    data.write_text("".join(f"{text}\t{label}\n" for text, label in rows), encoding="utf-8")
    settings = QUICK | {"train": data, "dev_share": 0.5, "objective": "macro_f1", "ngrams": trains}
    best = rnnzoo.tune(
        "mlp",
        test=data,
        out=out,
        tuner=tuner,
        trials=count,
        batch_size=[32, 16],
        **settings,
    )
    records = by_number(best)
    assert len(records) == len(hparams_records(out / "logs")) == count
    assert records[0]["score"] == rnnzoo.train("mlp", **settings).metrics["dev"]["macro_f1"]
    scores = [record["score"] for record in records]
    assert best.metrics["dev"]["macro_f1"] == max(scores) < 90 and len(set(scores)) >= 3
    again = rnnzoo.train(out / "config.yaml", verbose=False)
    assert again.metrics["test"] == best.metrics["test"]
    assert all(map(np.array_equal, again.model.get_weights(), best.model.get_weights()))


@pytest.mark.usefixtures("fake_step")
def test_a_search_can_minimise():
    best = rnnzoo.tune("slp", train=examples("regression"), task="regression", trials=3, **PLAIN)
    errors = [record["score"] for record in best.metrics["trials"]]
    assert errors == sorted(set(errors)) and best.metrics["dev"]["mae"] == errors[0]


def test_failed_and_oversized_trials_are_recorded_and_the_search_goes_on():
    ranges = {"learning_rate": [0.004, 1e30], "embedding_dim": [8, 4000], "dropout": [0.0, 0.1]}
    best = rnnzoo.tune("slp", train=LABELLED, trials=4, max_parameters=2000, **ranges, **PLAIN)
    for record in by_number(best):
        values = record["values"]
        wanted = (
            "skipped"
            if values["embedding_dim"] > 8
            else "failed"
            if values["learning_rate"] > 1
            else "done"
        )
        assert record["status"] == wanted
    assert {record["status"] for record in by_number(best)} == {"done", "failed", "skipped"}


@pytest.mark.usefixtures("fake_step")
def test_a_time_budget_still_finishes_the_first_trial():
    best = rnnzoo.tune(["slp", "mlp"], train=LABELLED, minutes=1e-6, **PLAIN)
    assert [record["status"] for record in by_number(best)] == ["done"]


@pytest.mark.parametrize(
    "mistake",
    [{"objective": "bleu"}, {"dropout": [0.1, 2.0]}, {"batch_size": [0, 8]}, {"tuner": "grid"}],
)
def test_a_wrong_objective_or_range_fails_before_any_trial(mistake, tmp_path):
    with pytest.raises(rnnzoo.UserError):
        rnnzoo.tune("slp", train=LABELLED, out=tmp_path / "run", **mistake)
    assert not (tmp_path / "run").exists()


def test_no_trial_keeps_its_model_or_its_graph_alive(monkeypatch):
    alive = []

    def on_built(_, model):
        alive.extend(map(weakref.ref, (model, model.weights[0].value)))

    monkeypatch.setattr(trials._Budget, "on_built", on_built)
    rnnzoo.tune(
        "bilstm_crf", train=examples("tagging", 40), trials=2, units=4, **QUICK | {"epochs": 1}
    )
    gc.collect()
    assert [reference() for reference in alive] == [None] * 4


def started(tmp_path, *more, **variables):
    if not (data := tmp_path / "train.tsv").exists():
        written(data, "classification", 600)
    command = [*COMMAND, "tune", "slp", "--train", data, "--out", tmp_path / "run", "--trials", "4"]
    command += ["--set", "epochs=8", "--set", "tensorboard=off", *more]
    return subprocess.Popen(
        command, env=environment(**variables), stdout=subprocess.PIPE, text=True
    )


def wait_for(process, find):
    while not (found := find()):
        assert process.poll() is None
        time.sleep(0.02)
    return found


def test_a_killed_search_resumes(tmp_path, fake_step, capsys):
    """A copy of the folder in the middle of a trial is what `kill -9` would leave."""
    live, left = tmp_path / "live", tmp_path / "left"
    command = ["tune", "slp", "--train", str(written(tmp_path / "train.tsv", "classification", 60))]
    command += ["--trials", "4", "--set", "epochs=2", "--set", "tensorboard=off"]
    command += ["--set", "ngrams=false", "--set", "characters=false"]

    def copy_and_stop():
        if list(live.glob("search/trial_*1/checkpoint.npz")):
            shutil.copytree(live, left)
            raise KeyboardInterrupt

    fake_step.on_call = copy_and_stop
    with pytest.raises(KeyboardInterrupt):
        run([*command, "--out", str(live)])
    fake_step.on_call = lambda: None
    (first,) = left.glob("search/trial_*0/model.keras")
    written_at = first.stat().st_mtime_ns
    assert run([*command, "--out", str(left)]) == 0 and "rank" in capsys.readouterr().out
    records = json.loads((left / "trials.json").read_text())
    assert [record["status"] for record in records] == ["done"] * 4
    assert first.stat().st_mtime_ns == written_at


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_workers_survive_a_killed_worker(tmp_path):
    with started(tmp_path, "--workers", "2") as search:
        wait_for(search, lambda: list((tmp_path / "run").glob("search/*/checkpoint.npz")))
        children = Path(f"/proc/{search.pid}/task/{search.pid}/children").read_text().split()
        roles = {pid: Path(f"/proc/{pid}/environ").read_bytes() for pid in children}
        workers = [pid for pid, variables in roles.items() if b"TUNER_ID=worker" in variables]
        assert len(workers) == 2
        os.kill(int(workers[0]), signal.SIGKILL)
        assert search.stdout.read().split()[:2] == ["trials", "rank"] and search.wait() == 0
    records = json.loads((tmp_path / "run" / "trials.json").read_text())
    assert [record["status"] for record in records] == ["done"] * 4
    assert rnnzoo.load(tmp_path / "run").labels


@pytest.mark.slow
def test_a_chief_by_any_such_name_writes_the_result(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    oracle = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": port}
    oracle |= {"no_grpc_proxy": "127.0.0.1"}
    chief, worker = (
        started(tmp_path, "--trials", "1", **oracle, KERASTUNER_TUNER_ID=name)
        for name in ("chief0", "worker0")
    )
    with chief, worker:
        assert "rank" not in worker.stdout.read() and worker.wait() == 0
        assert "rank" in chief.stdout.read() and chief.wait() == 0
    assert rnnzoo.load(tmp_path / "run").labels
