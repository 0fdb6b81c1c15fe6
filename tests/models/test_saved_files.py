"""Saved models open in every later release, and anything else gets a clear message."""

import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

import rnnzoo
from tests.support import FORMAT_1, FORMATS, assert_holds, saved_answers

SAVED = FORMAT_1
FILES = [path for folder in FORMATS for path in sorted(folder.glob("*.keras"))]
OLD_PIPELINES = [
    path
    for path in FILES
    if path.stem == "vectors" or path.parent == FORMAT_1 and path.stem != "plain"
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_gives_its_old_answers(path):
    loaded, wanted = rnnzoo.load(path), saved_answers(path)
    if path.stem == "plain":
        np.testing.assert_allclose(loaded.marginals([[3, 0, 5]]), wanted, atol=1e-5)
        assert loaded.optimizer.iterations.numpy() == 1
        return
    if path.stem == "readings":
        np.testing.assert_allclose(loaded.step(np.full((1, 2, 2), 505))[0], wanted, rtol=1e-5)
        return
    assert_holds(loaded.predict(list(wanted)), list(wanted.values()))


@pytest.mark.slow
@pytest.mark.parametrize("path", OLD_PIPELINES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_old_pipeline_can_be_saved_and_exported_again(path, tmp_path):
    loaded, wanted = rnnzoo.load(path), saved_answers(path)
    loaded.save(tmp_path / "again.keras")
    rnnzoo.export(loaded, tmp_path / "again.onnx")
    for name in ("again.keras", "again.onnx"):
        assert_holds(rnnzoo.load(tmp_path / name).predict(list(wanted)), list(wanted.values()))


def rewritten(source, target, member, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return target


@pytest.mark.parametrize(("file", "member"), [("tagging", "rnnzoo.json"), ("plain", "config.json")])
def test_a_newer_format_asks_for_an_upgrade(file, member, tmp_path):
    def newer(data):
        return data.replace(b'"format_version": 1', b'"format_version": 99')

    with pytest.raises(rnnzoo.UserError, match="version 99.*Upgrade"):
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
