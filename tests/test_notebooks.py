"""The notebooks run offline, and show what they say that they show."""

import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from tensorboard import manager

from tests.support import ROOT

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")


def outputs_of(name, folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (folder / "no_cache").touch()  # A download into a file fails before it asks any server.
    monkeypatch.setenv("RNNZOO_DATA", str(folder / "no_cache"))
    monkeypatch.setenv("TMPDIR", str(folder))  # TensorBoard lists its servers there.
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    try:
        nbclient.execute(notebook, cwd=folder, timeout=600)
    finally:
        for server in manager.get_all():
            os.kill(server.pid, signal.SIGTERM)
    return str([cell.get("outputs") for cell in notebook.cells])


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("1_tour", ["[13, 11,  9,  6,  4]"]),
        ("2_entities", ["Offline", "<mark>Ada <sub>PER"]),
        ("3_translation", ["Offline", "我现在需要水。", "<table>"]),
        ("4_tuning", ["rank", "<iframe"]),
    ],
)
def test_a_notebook(name, shown, tmp_path, monkeypatch):
    outputs = outputs_of(name, tmp_path, monkeypatch)
    assert [text for text in shown if text not in outputs] == []


def test_the_vanilla_rnn_forgets_where_the_gated_cells_do_not(tmp_path, monkeypatch):
    outputs = outputs_of("5_vanishing_gradients", tmp_path, monkeypatch)
    rnn, *gated = map(float, re.findall(r"squared error ([\d.]+)", outputs))
    assert rnn > 0.1 > max(gated)
    rnn, *gated = map(float, re.findall(r": ([\d.e+-]+) of the gradient", outputs))
    assert rnn < 0.01 * min(gated)
