"""`rnnzoo.export`."""

from pathlib import Path
from typing import Any

from rnnzoo import backend
from rnnzoo.errors import UserError
from rnnzoo.exporting.onnx_runtime import require_onnx
from rnnzoo.loading import load
from rnnzoo.models.base import FORMAT_VERSION
from rnnzoo.pipelines.base import Pipeline


def export(source: Any, out: str | Path, *, int8: bool = False, overwrite: bool = False) -> None:
    """Write a model for serving. It is compared with its source first, and a mismatch is an error.

    Args:
        source: A pipeline, a model from `build`, or the path of either.
        out: A name that ends in `.onnx`, or a folder for a SavedModel.
        int8: Whether to store an ONNX model's LSTMs and word tables in 8 bits.
        overwrite: Whether to replace an earlier export.
    """
    source = load(source) if isinstance(source, str | Path) else source
    is_pipeline = isinstance(source, Pipeline)
    model, out = source.model if is_pipeline else source, Path(out).expanduser()
    if not hasattr(model, "layers"):
        raise UserError("Export the model.keras, not an earlier export.")
    as_onnx = out.suffix.lower() == ".onnx"
    if out.exists() and not (out.is_dir() and not as_onnx and not any(out.iterdir())):
        if not (out.is_file() if as_onnx else (out / "saved_model.pb").exists()):
            raise UserError(f"{out} exists, and is no earlier export. Choose another name.")
        if not overwrite:
            raise UserError(f"{out} exists. Choose another name, or pass --overwrite.")
    metadata = {"format_version": FORMAT_VERSION, **(source.to_json() if is_pipeline else {})}
    out.parent.mkdir(parents=True, exist_ok=True)
    if as_onnx:
        require_onnx()
        from rnnzoo.exporting.onnx_file import write_onnx

        write_onnx(model, metadata, out, int8)
    elif int8:
        raise UserError("int8 is for ONNX. Give a name that ends in .onnx.")
    elif backend.NAME != "tensorflow":
        raise UserError("A SavedModel needs KERAS_BACKEND=tensorflow.")
    else:
        from rnnzoo.exporting.saved_model import write_saved_model

        write_saved_model(model, metadata, out)
