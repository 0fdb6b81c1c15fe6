"""`rnnzoo.export`."""

import os
import re
from pathlib import Path
from typing import Any

from rnnzoo import atomic
from rnnzoo.data.files import expanded
from rnnzoo.errors import UserError, needs_full_install, shown
from rnnzoo.format_version import FORMAT_VERSION
from rnnzoo.loading import load, model_file
from rnnzoo.pipeline.pipeline import Pipeline


def export(source: Any, out: str | Path, *, int8: bool = False, overwrite: bool = False) -> None:
    """Write a model for serving. It is compared with its source first, and a mismatch is an error.

    Args:
        source: A pipeline, a model from `build`, or the path of either.
        out: A name that ends in `.onnx`, or a folder for a SavedModel.
        int8: Whether to store an ONNX model's LSTMs, transformer and large tables in 8 bits.
        overwrite: Whether to replace an earlier export. Nothing else is ever replaced.
    """
    path = Path(expanded(out))
    as_onnx = path.suffix.lower() == ".onnx"
    is_folder = path.is_dir() or os.fspath(out).endswith(("/", os.sep))
    if not as_onnx and not is_folder and not re.fullmatch(r"(\.v?[0-9]+\w?)?", path.suffix):
        raise UserError(
            f"{path}: rnnzoo writes no {shown(path.suffix)} files. Give a name that ends in .onnx, "
            "or a folder for a SavedModel, without an extension or with a final /."
        )
    if int8 and not as_onnx:
        raise UserError("int8 is for ONNX. Give a name that ends in .onnx.")
    if isinstance(source, str | Path):
        _refuse_to_lose(model_file(source), path)
    with needs_full_install("Exporting"):
        from rnnzoo.exporting import checking

        if as_onnx:
            from rnnzoo.exporting.onnx.file import is_export, write_onnx
        else:
            from rnnzoo.exporting.saved_model import is_export, write_saved_model

    atomic.clear_abandoned(path)  # A folder with nothing else is empty.
    if path.exists() and (as_onnx or not path.is_dir() or any(path.iterdir())):
        if not is_export(path):
            raise UserError(f"{path} exists, and is no earlier export. Choose another name.")
        if not overwrite:
            raise UserError(f"{path} exists. Choose another name, or pass --overwrite.")
    source = load(source) if isinstance(source, str | Path) else source
    is_pipeline = isinstance(source, Pipeline)
    model = source.model if is_pipeline else source
    if not hasattr(model, "layers"):
        raise UserError("Export the model.keras, not an earlier export.")
    metadata = {"format_version": FORMAT_VERSION, **(source.to_json() if is_pipeline else {})}
    probes = checking.text_probes(source) if is_pipeline else checking.id_probes(model)
    if as_onnx:
        write_onnx(model, metadata, path, probes, int8)
    else:
        write_saved_model(model, metadata, path, probes)


def _refuse_to_lose(source: Path, out: Path) -> None:
    """Refuse an export that would replace or remove the file that it reads."""
    if source.exists() and out.exists() and source.samefile(out):
        raise UserError(f"{out} is the model that is being exported. Choose another name.")
    if any(map(atomic.is_scratch_folder, source.resolve().parents)):
        raise UserError(
            f"{source} is in a command's scratch folder, which the next write clears. Move it out."
        )
