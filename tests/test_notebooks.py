"""The notebooks run offline, and show what they say that they show."""

import json
import os
import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.support import ROOT


@pytest.fixture
def outputs_of(tmp_path, monkeypatch):
    pytest.importorskip("nbclient")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "no_cache").touch()  # A download into a file fails before it asks any server.
    monkeypatch.setenv("RNNZOO_DATA", str(tmp_path / "no_cache"))
    executed = runpy.run_path(ROOT / "docs" / "run_notebooks.py")["executed"]

    def outputs(name):
        cells = executed(ROOT / "notebooks" / f"{name}.ipynb", tmp_path).cells
        return str([cell.get("outputs") for cell in cells])

    return outputs


def numbers(pattern, outputs):
    return list(map(float, re.findall(pattern.replace("N", r"(\d[\d.e+-]*)"), outputs)))


@pytest.mark.parametrize(
    ("name", "score", "least", "shown"),
    [
        ("1_tour", "N% of rows", 60, "stacked_bilstm_crf"),
        ("2_entities", "Dev F1: N", 50, "<mark style"),
        ("3_translation", "Dev BLEU: N", 60, "rgba("),
        ("4_tuning", "dev f1 N", 25, "<iframe"),
    ],
)
@pytest.mark.slow
def test_a_notebook(name, score, least, shown, outputs_of):
    outputs = outputs_of(name)
    assert max(numbers(score, outputs)) > least and shown in outputs


@pytest.mark.slow
def test_the_vanilla_rnn_forgets_where_the_gated_cells_do_not(outputs_of):
    outputs = outputs_of("5_vanishing_gradients")
    rnn, *gated = numbers("squared error N", outputs)
    assert rnn > 0.1 > max(gated)
    rnn, *gated = numbers(": N of the gradient", outputs)
    assert rnn < 0.01 * min(gated)


@pytest.mark.slow
def test_the_forecast_beats_the_last_value(outputs_of):
    outputs = outputs_of("6_sensors")
    ours, baseline = numbers("mean error N", outputs)
    assert ours < baseline
    assert numbers("by step N", outputs) == pytest.approx(numbers("at once N", outputs), abs=0.02)


@pytest.mark.slow
def test_the_language_model_learns_its_text(outputs_of):
    (perplexity,) = numbers("Dev perplexity N", outputs_of("7_language_model"))
    assert 1 < perplexity < 4


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_is_committed_run_small_and_without_paths(path):
    text = path.read_text("utf-8")
    cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    assert all(cell["execution_count"] for cell in cells) and len(text) < 100_000
    outputs = str([cell["outputs"] for cell in cells])
    assert len(outputs) > 200 and not re.search(r"[\s'\"]/(home|root|tmp|usr|work|Users)/", outputs)
