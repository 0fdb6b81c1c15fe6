"""What tests in several folders need: paths, other processes and comparisons. No Keras."""

import json
import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rnnzoo.data import reading
from rnnzoo.data.options import ReadOptions
from rnnzoo.errors import UserError
from rnnzoo.format_version import FORMAT_VERSION
from rnnzoo.tasks import TASKS

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "rnnzoo" / "demo"
DATA = Path(os.environ.get("RNNZOO_DATA", ROOT.parent / "shared" / "data"))
FORMAT_1, FORMAT_2 = ROOT / "tests" / "format_1", ROOT / "tests" / "format_2"
FORMATS = [ROOT / "tests" / f"format_{number}" for number in range(1, FORMAT_VERSION + 1)]
COMMAND = [sys.executable, "-m", "rnnzoo"]
MINILM = "hf://sentence-transformers/all-MiniLM-L6-v2"

HUB_MARKS = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("RNNZOO_TEST_HUB"), reason="set RNNZOO_TEST_HUB=1"),
]


def needs_hub(test):
    for mark in HUB_MARKS:
        test = mark(test)
    return test


def read(source, tasks="tagging classification", saved=None, **options):
    """Read for one task, or for whichever of several the data shows."""
    schemas = [TASKS[task].data_schema for task in tasks.split()]
    return reading.read(source, schemas, ReadOptions(**options), saved)


def contents(corpus):
    return [(example.text, example.answer) for example in corpus.examples]


def assert_holds(found, wanted, tolerance=1e-4):
    """`found` has all that `wanted` has, with numbers close. Its dicts may have further fields."""
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            assert_holds(found[key], value, tolerance)
    elif isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert found == (
            pytest.approx(wanted, 1e-5, tolerance) if type(wanted) is float else wanted
        )


def environment(**more):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path, **more}


def run_python(code, *arguments, cwd=None, **variables):
    """Run code in a new process, and return what it printed."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment(**variables), timeout=900
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]
    return done.stdout


def in_forked_child(job):
    """What `job` returns in a forked process, or the message of its `UserError`."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(False)

    def run():
        try:
            sender.send(job())
        except UserError as error:
            sender.send(str(error))

    child = context.Process(target=run)
    child.start()
    try:
        assert receiver.poll(60), "The child hangs."
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def saved_answers(path):
    """What a committed model answered when it was saved."""
    return json.loads((path.parent / "answers.json").read_text(encoding="utf-8"))[path.stem]


def files_in(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def network_score(pipeline):
    """The kept epoch's dev score: the network's own, before any linear model joins it."""
    metrics = pipeline.metrics
    return metrics["history"][metrics["best_epoch"] - 1][metrics["objective"]]
