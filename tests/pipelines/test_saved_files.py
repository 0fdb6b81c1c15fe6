"""Saved models open in every later release, and anything else gets a clear message."""

import json
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

import rnnzoo
from tests.corpora import NAMES

SAVED = Path(__file__).parent / "format_1"
ANSWERS = json.loads((SAVED / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("task", NAMES)
def test_a_model_of_format_1_gives_its_old_answers(task):
    texts, wanted = zip(*ANSWERS[task].items(), strict=True)
    found = json.loads(json.dumps(rnnzoo.load(SAVED / f"{task}.keras").predict(texts)))
    assert keras.tree.flatten(found) == pytest.approx(keras.tree.flatten(list(wanted)), abs=1e-4)


def test_a_plain_model_of_format_1_gives_its_old_answers():
    model = rnnzoo.load(SAVED / "plain.keras")
    np.testing.assert_allclose(model.marginals([[3, 0, 5]]), ANSWERS["plain"], atol=1e-5)
    assert model.optimizer.iterations.numpy() == 1


def rewritten(source, target, member, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return target


@pytest.mark.parametrize(("file", "member"), [("tagging", "rnnzoo.json"), ("plain", "config.json")])
def test_a_newer_format_asks_for_an_upgrade(file, member, tmp_path):
    def newer(data):
        return data.replace(b'"format_version": 1', b'"format_version": 2')

    with pytest.raises(rnnzoo.UserError, match="version 2.*Upgrade"):
        rnnzoo.load(rewritten(SAVED / f"{file}.keras", tmp_path / "new.keras", member, newer))


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_file_gets_a_message(seed, tmp_path):
    data, path = bytearray((SAVED / "tagging.keras").read_bytes()), tmp_path / "bad.keras"
    with zipfile.ZipFile(SAVED / "tagging.keras") as file:
        member = file.infolist()[seed % 4]
    data[member.header_offset + 60 + seed] ^= 0xFF
    path.write_bytes(data if seed < 4 else data[: len(data) // 2 * (seed - 4)])
    with pytest.raises(rnnzoo.UserError, match="bad.keras: .*damaged"):
        rnnzoo.load(path)


def test_foreign_models_are_refused_and_their_code_is_not_run(tmp_path):
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]).save(tmp_path / "other.keras")
    with pytest.raises(rnnzoo.UserError, match="did not write"):
        rnnzoo.load(tmp_path / "other.keras")
    mark = str(tmp_path / "ran")
    code = keras.layers.Lambda(lambda x, mark=mark: (open(mark, "w").close(), x)[1])  # noqa: PTH123, SIM115
    keras.Sequential([keras.Input((2,)), code]).save(tmp_path / "code.keras")
    Path(mark).unlink()
    with pytest.raises(rnnzoo.UserError, match="safely"):
        rnnzoo.load(tmp_path / "code.keras")
    assert not Path(mark).exists()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    pipeline, path = rnnzoo.load(SAVED / "classification.keras"), tmp_path / "model.keras"
    pipeline.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(pipeline, "to_json", lambda: {"labels": object()})
    with pytest.raises(TypeError):
        pipeline.save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
