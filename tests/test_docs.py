"""The examples in the README, the docs and the docstrings run, and the pages are up to date.

Blocks marked `python` or `bash` are run. Those marked `py` or `sh` need another process or host.
"""

import doctest
import importlib
import re
import runpy
import shlex
import shutil

import numpy as np
import pytest

import rnnzoo
from rnnzoo.cli.main import run
from tests.corpora import examples, written
from tests.support import DEMO, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted((ROOT / "rnnzoo").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


def blocks(page):
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """The files that the examples name. Runs are cut to two epochs, and do not refit."""
    for name, source in {"train": "train", "dev": "dev", "test": "dev"}.items():
        shutil.copy(DEMO / f"{source}.conll", tmp_path / f"{name}.conll")
    shutil.copytree(ROOT / "zoo_configs", tmp_path / "zoo_configs")
    rows = ["text,label", *map(",".join, examples("classification"))]
    (tmp_path / "intents.csv").write_text("\n".join(rows), encoding="utf-8")
    (tmp_path / "texts.txt").write_text("Ada flew to Lisbon.\n")
    written(tmp_path / "pairs.tsv", "seq2seq")
    np.savez(tmp_path / "crf.npz", *map(np.ones, [(5, 5), 5, 5, (16, 5), 5]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rnnzoo.tasks.base.Schedule.epochs_for", lambda *_: 2)
    monkeypatch.setattr("rnnzoo.training.splits.MAX_HELD_OUT", 8)
    monkeypatch.setattr("rnnzoo.registry._ENTRIES", dict(rnnzoo.registry._ENTRIES))


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, users_folder, request):
    if page.name != "README.md":  # Its commands train each kind of model for real.
        request.getfixturevalue("fake_step")
    names = {"__name__": "example"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in code.splitlines():
                assert run(shlex.split(line.removeprefix("rnnzoo "), comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    assert runpy.run_path(ROOT / "docs" / "write_tables.py")["updated"](text) == text, "make docs"
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [title.lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_a_docstrings_examples(module):
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert tried and not failed
