"""Nothing of the user's is lost, and a write that fails names its path."""

import errno
import resource
import signal
from contextlib import contextmanager
from unittest import mock

import pytest

import rnnzoo
from rnnzoo.cli.main import run
from tests.corpora import examples
from tests.support import FORMAT_1, files_in

pytestmark = pytest.mark.usefixtures("fake_step")

QUICK = {
    "train": examples("classification", 60),
    "epochs": 2,
    "embedding_dim": 4,
    "characters": False,
    "ngrams": False,
    "verbose": False,
}


def test_runs_and_searches_replace_only_their_own_files(save, tmp_path):
    names = [
        "logs/train.csv",
        "search/trial_0/notes.txt",
        ".lock",
        ".partial-1-model.keras",
        "trials.txt",
    ]
    mine = {save(name, name): name.encode() for name in names}
    rnnzoo.tune("slp", **QUICK, out=".", trials=2, tensorboard="scalars")
    save("logs/trial_0/mine.png", "later")
    rnnzoo.train("slp", **QUICK, out=".", overwrite=True)
    rnnzoo.train("slp", **QUICK, out=".", overwrite=True, tensorboard="off")
    left = {k: v for k, v in files_in(tmp_path).items() if not k.startswith(".rnnzoo")}
    assert left.keys() - mine.keys() == {
        "model.keras",
        "config.yaml",
        "metrics.json",
        "logs/trial_0/mine.png",
    }
    assert mine.items() <= left.items()


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "name", ["config.yaml", "model.keras", "logs/words.tsv", "search/oracle.json"]
)
def test_a_users_file_of_one_of_our_names_stops_the_run(save, tmp_path, name, overwrite):
    save(name, "mine")
    function = rnnzoo.tune if "search" in name else rnnzoo.train
    with pytest.raises(rnnzoo.UserError, match=f"{name} is in the way"):
        function("slp", **QUICK, out=".", overwrite=overwrite)
    assert (tmp_path / name).read_text() == "mine"


def test_the_old_model_stays_until_the_new_one_is_finished(tmp_path, fake_step):
    settings = QUICK | {"out": tmp_path, "tensorboard": "off", "refit": False}
    rnnzoo.train("slp", **settings)
    results = ("model.keras", "config.yaml", "metrics.json")
    old, fake_step.calls, fake_step.interrupt_at = files_in(tmp_path), 0, {3}
    with pytest.raises(KeyboardInterrupt):
        rnnzoo.train("mlp", **settings, overwrite=True)
    assert all(files_in(tmp_path)[name] == old[name] for name in results)
    rnnzoo.train("mlp", **settings)
    assert fake_step.calls == 5 and all(files_in(tmp_path)[name] != old[name] for name in results)
    with pytest.raises(rnnzoo.UserError, match="finished run"):
        rnnzoo.train("mlp", **settings)


def test_a_ledger_reaches_nothing_outside(save, tmp_path):
    save("run/logs/mine.txt", "{}")
    settings = QUICK | {"out": "run", "tensorboard": "off"}
    rnnzoo.train("slp", **settings)
    with (tmp_path / "run" / ".rnnzoo-files").open("a") as ledger:
        ledger.write(f"../{save('outside', 'mine')}\n{tmp_path / 'outside'}\n")
    rnnzoo.train("slp", **settings, overwrite=True)
    assert (
        list(files_in(tmp_path / "run" / "logs")) == ["mine.txt"]
        and (tmp_path / "outside").exists()
    )


@contextmanager
def files_limited_to(size):
    """The nearest to a full disk that needs no privileges."""
    handler, limits = (
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # A cut .pyc would break later imports.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("out", ["m.onnx", "served"])
def test_a_failed_export_is_one_line_that_names_the_path(out, save, tmp_path, capsys, monkeypatch):
    model = rnnzoo.load(FORMAT_1 / "tagging.keras")
    rnnzoo.export(model, tmp_path / "warm.onnx")  # Numba writes the kernels that it compiles.
    (tmp_path / "warm.onnx").unlink()
    monkeypatch.setattr("rnnzoo.exporting.run.load", lambda _: model)
    with files_limited_to(8000):
        assert run(["export", str(FORMAT_1 / "tagging.keras"), out]) == 2
    assert capsys.readouterr().err == f"Error: {out}: File too large.\n" and not files_in(tmp_path)


@pytest.mark.parametrize(("size", "name"), [(3000, "model.keras"), (60_000, "logs")])
def test_a_run_that_cannot_write_names_the_path(size, name, tmp_path):
    rnnzoo.train("slp", **QUICK, refit=False)  # Numba writes the kernels that it compiles.
    with files_limited_to(size), pytest.raises(OSError) as failure:
        rnnzoo.train("slp", **QUICK | {"epochs": 100}, out=tmp_path)
    assert (failure.value.errno, failure.value.filename) == (errno.EFBIG, str(tmp_path / name))
