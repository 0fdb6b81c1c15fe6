import pytest

import rnnzoo
from rnnzoo.config.yaml_files import read_config
from rnnzoo.data.named import NAMES
from tests.corpora import examples
from tests.models.toys import tasks_of
from tests.support import ROOT

FOLDER = ROOT / "zoo_configs"
CONFIGS = [FOLDER / f"{name}.yaml" for name in rnnzoo.list_models() if tasks_of(name)]


@pytest.mark.parametrize("path", [*CONFIGS, *sorted(FOLDER.glob("*/*.yaml"))], ids=lambda p: p.stem)
def test_a_config_reaches_the_training_loop_with_its_values(path, tmp_path, monkeypatch):
    def settings_in_use(plan, data, workspace):
        model = rnnzoo.build(plan.entry.name, **plan.hparams)
        return plan.settings.flat | plan.config | model.recipe.hparams

    monkeypatch.setattr("rnnzoo.training.run.train", settings_in_use)
    config = read_config(path)
    assert config["data"] in NAMES and path.stem in (config["model"], config["data"])
    task = tasks_of(config["model"])[0]
    changes = {"train": examples(task, 20), "task": task, "verbose": False}
    if "vectors" in config:
        changes["vectors"] = tmp_path / "vectors.txt"
        changes["vectors"].write_text("the 1 0\nada 0 1\n")
    used = rnnzoo.train(path, **changes)
    wanted = {key: value for key, value in config.items() if key not in ("data", *changes)}
    assert {key: used.get(key) for key in wanted} == wanted
