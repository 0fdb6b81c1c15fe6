"""No run removes or replaces a file that it reads."""

import shutil
from pathlib import Path

import pytest

import rnnzoo
from tests.corpora import written
from tests.support import files_in

QUICK = {"epochs": 1, "verbose": False, "tensorboard": "off", "refit": False}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A search's folder, whose ledger also has a teacher and some data, as older runs left them."""
    root = tmp_path_factory.mktemp("earlier")
    data, out = written(root / "train.tsv", "classification", 30), root / "run"
    rnnzoo.tune("slp", train=data, out=out, trials=1, embedding_dim=4, characters=False, **QUICK)
    (out / "teacher").mkdir()
    shutil.copy(out / "model.keras", out / "teacher")
    shutil.copy(data, out / "teacher" / "taught.tsv")
    (out / "teacher" / "words.txt").write_text("spy 1 0\ngood 0 1\n")
    with (out / ".rnnzoo-files").open("a") as ledger:
        ledger.write("teacher/model.keras\nteacher/taught.tsv\nteacher/words.txt\n")
    return root


@pytest.fixture
def out(earlier, tmp_path, monkeypatch):
    shutil.copytree(earlier, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("linked.keras").symlink_to("run/teacher/model.keras")
    Path("linked_run").symlink_to("run")
    return Path("run")


RAW = {"unlabelled": ["a new text"]}


@pytest.mark.parametrize(
    ("verb", "model", "settings", "role"),
    [
        ("train", "run", {}, "starting model"),
        ("train", "run/teacher/model.keras", {}, "starting model"),
        ("train", "run/search/trial_0000", {}, "starting model"),
        ("train", "linked.keras", {}, "starting model"),
        ("train", "slp", {"teacher": "run", **RAW}, "`teacher`"),
        ("train", "slp", {"teacher": "run/teacher", "out": "linked_run", **RAW}, "`teacher`"),
        ("train", "slp", {"unlabelled": "run/*/words.*"}, "`unlabelled`"),
        ("train", "slp", {"dev": "linked_run/teacher/taught.tsv"}, "`dev`"),
        ("train", "slp", {"vectors": "run/teacher/words.txt"}, "`vectors`"),
        (
            "train",
            "slp",
            {
                "label_names": "run/teacher/words.txt",
                "multi_label": False,
                "train": [("a", 0), ("b", 1)] * 2,
                "dev": [("a", 0)],
            },
            "`label_names`",
        ),
        ("train", "run/search/trial_0000/config.yaml", {}, "config"),
        ("train", "run/config.yaml", {"seed": 5}, "config"),
        ("tune", "slp", {"train": "run/teacher/taught.tsv"}, "`train`"),
        ("tune", "run/config.yaml", {}, "config"),
    ],
)
def test_a_run_stops_before_it_touches_its_input(verb, model, settings, role, out):
    if role == "`unlabelled`":
        settings = settings | {"teacher": shutil.copy(out / "model.keras", "copy.keras")}
    before = files_in(out)
    settings = QUICK | {"train": "train.tsv", "out": out, "overwrite": True} | settings
    with pytest.raises(rnnzoo.UserError, match=f"is this run's {role}"):
        getattr(rnnzoo, verb)(model, **settings)
    assert files_in(out) == before


@pytest.mark.usefixtures("fake_step")
def test_a_folders_own_config_repeats_the_run_and_stays_as_it_is(out):
    config = out / "config.yaml"
    config.write_text(edited := config.read_text().replace("epochs: 1", "epochs: 2  # mine"))
    (out / "model.keras").unlink()
    pipeline = rnnzoo.train(config, out=out, overwrite=True, verbose=False)
    assert len(pipeline.metrics["history"]) == 2 and config.read_text() == edited
    assert rnnzoo.load(out).labels == pipeline.labels and not (out / "search").exists()
