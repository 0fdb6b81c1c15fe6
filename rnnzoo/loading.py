"""Loading any saved or exported model."""

import hashlib
from pathlib import Path
from typing import Any

from rnnzoo.data.files import expanded
from rnnzoo.errors import UserError, needs_full_install, prefixed
from rnnzoo.pipeline.saved import pipeline_from_json


def load(path: str | Path) -> Any:
    """Open a `model.keras`, a run folder or an exported `.onnx` file. No code in it is run.

    Returns:
        A pipeline. If the file holds a plain model from `rnnzoo.build`, that model.
    """
    path = model_file(path)
    if not path.is_file():
        raise UserError(f"{path}: there is no such file. Give the model.keras of a run.")
    with prefixed(path):
        return _from_onnx(path) if path.suffix.lower() == ".onnx" else _from_keras(path)


def model_file(path: str | Path) -> Path:
    """The path of a model file. For a run folder, that is its `model.keras`."""
    path = Path(expanded(path))
    return path / "model.keras" if path.is_dir() else path


def model_fingerprint(path: str | Path) -> str:
    """A hash of a saved model, to tell whether a run that uses it is the same run."""
    with model_file(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_onnx(path: Path) -> Any:
    from rnnzoo.pipeline.onnx_runner import OnnxRunner

    runner = OnnxRunner(path.read_bytes())
    return pipeline_from_json(runner.metadata, runner) if "task" in runner.metadata else runner


def _from_keras(path: Path) -> Any:
    with needs_full_install("A model that is not exported to .onnx"):
        from rnnzoo.models import archive, runner

    runner.refuse_forked_process()
    model, saved = archive.read(path)
    return model if saved is None else pipeline_from_json(saved, runner.KerasRunner(model))
