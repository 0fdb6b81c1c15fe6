"""Opening any file that rnnzoo wrote."""

from pathlib import Path
from typing import Any

from rnnzoo.errors import UserError
from rnnzoo.pipelines import archive
from rnnzoo.pipelines.tasks import pipeline_from_json


def load(path: str | Path) -> Any:
    """Open a `model.keras`, a run folder or an exported `.onnx` file. No code in it is run.

    Returns:
        A pipeline, or the `keras.Model` if the file holds a plain model from `rnnzoo.build`.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        path /= "model.keras"
    if not path.is_file():
        raise UserError(f"{path}: there is no such file. Give the model.keras of a run.")
    try:
        if path.suffix.lower() == ".onnx":
            from rnnzoo.exporting.onnx_runtime import load_onnx

            return load_onnx(path)
        model, text_side = archive.read(path)
        return model if text_side is None else pipeline_from_json(text_side).with_model(model)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error.__cause__
