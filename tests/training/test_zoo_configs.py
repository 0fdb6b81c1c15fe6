import pytest

import rnnzoo
from rnnzoo.data.named import NAMES
from rnnzoo.registry import entry_of
from rnnzoo.training.config_file import read_config
from tests.corpora import examples
from tests.support import ROOT

FOLDER = ROOT / "zoo_configs"
CONFIGS = [FOLDER / f"{name}.yaml" for name in rnnzoo.list_models()]


@pytest.mark.parametrize("path", [*CONFIGS, *sorted(FOLDER.glob("*/*.yaml"))], ids=lambda p: p.stem)
def test_a_config_reaches_the_training_loop_with_its_values(path, tmp_path, monkeypatch):
    monkeypatch.setattr("rnnzoo.training.run.run", lambda prepared, pipeline, *_: pipeline)
    config = read_config(path)
    assert config["data"] in NAMES and path.stem in (config["model"], config["data"])
    task = entry_of(config["model"]).tasks[0]
    changes = {"train": examples(task, 20), "task": task, "verbose": False}
    if "vectors" in config:
        changes["vectors"] = tmp_path / "vectors.txt"
        changes["vectors"].write_text("the 1 0\nada 0 1\n")
    hparams = rnnzoo.train(path, **changes).model.recipe.hparams
    assert all(hparams[key] == config[key] for key in hparams.keys() & config.keys())
