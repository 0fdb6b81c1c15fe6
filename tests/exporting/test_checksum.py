"""A new export is refused wherever it is damaged."""

import numpy as np
import onnx
import pytest

import rnnzoo
from rnnzoo.pipeline.onnx_runner import OnnxRunner
from tests.support import FORMAT_2

pytestmark = pytest.mark.xdist_group("checksum")


@pytest.fixture(scope="module", params=["plain", "int8", "tagging"])
def export(request, tmp_path_factory):
    path, kind = tmp_path_factory.mktemp("checksum") / "m.onnx", request.param
    source = FORMAT_2 / ("tagging.keras" if kind == "tagging" else "plain.keras")
    rnnzoo.export(source, path, int8=kind == "int8")
    return path


def assert_refused(data):
    with pytest.raises(rnnzoo.UserError, match="damaged"):
        OnnxRunner(bytes(data))


def test_any_flipped_bit_zeroed_block_or_cut_is_refused(export):
    whole = export.read_bytes()
    version = whole.rindex(b'"format_version": ') + len('"format_version": ')
    places = [*range(0, len(whole), 97), version, *range(len(whole) - 40, len(whole))]
    for place in places:
        flipped = bytearray(whole)
        flipped[place] ^= 1  # Version 3 turns into 2.
        assert_refused(flipped)
    for place in np.linspace(0, len(whole) - 512, 20, dtype=int):
        if any(whole[place : place + 512]):
            assert_refused(whole[:place] + bytes(512) + whole[place + 512 :])
    for cut in range(1, 40):  # One of these takes off the checksum and no more.
        assert_refused(whole[:-cut])
    assert_refused(whole + b"\n")


def test_it_is_valid_onnx_and_the_onnx_package_saves_it_unchanged(export):
    onnx.checker.check_model(model := onnx.load(export))
    assert [entry.key for entry in model.metadata_props] == ["rnnzoo", "rnnzoo_crc32"]
    assert OnnxRunner(model.SerializeToString()).size == export.stat().st_size


def test_a_damaged_export_can_be_overwritten(export, tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(export.read_bytes()[:-100])
    with pytest.raises(rnnzoo.UserError, match="m.onnx: This file is damaged"):
        rnnzoo.load(path)
    rnnzoo.export(FORMAT_2 / "plain.keras", path, overwrite=True)
    assert rnnzoo.load(path).predict([[3, 4]]).shape == (1, 2)
