"""Running an exported file with ONNX Runtime."""

import importlib.util
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.backend import control
from rnnzoo.errors import UserError
from rnnzoo.models.base import check_format
from rnnzoo.pipelines.tasks import pipeline_from_json

METADATA_KEY = "rnnzoo"
_CONSTANT = ("transitions", "start", "end")


def require_onnx() -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime"))):
        raise UserError("ONNX needs rnnzoo's `onnx` extra: pip install onnx onnxruntime")


class OnnxModel:
    """An exported model, on ids. It is also the network of a pipeline that was exported."""

    def __init__(self, data: bytes) -> None:
        require_onnx()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        try:
            # Given as bytes, a model cannot name other files to read.
            self.session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
            self.metadata = json.loads(
                self.session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            )
            version = self.metadata["format_version"]
        except Exception:  # ONNX Runtime's errors have no base class of their own.
            raise UserError("This file is damaged, or `rnnzoo export` did not write it.") from None
        check_format(version)
        self._functions: dict[Any, Callable[..., Any]] = {}

    def outputs(self, x: Any) -> dict[str, np.ndarray]:
        """All outputs by name. The first is what the Keras model's `predict` gives."""
        names = [symbol.name for symbol in self.session.get_inputs()]
        arrays = x if isinstance(x, dict) else {names[0]: x}
        feed = {n: np.asarray(arrays[n], "float32" if n == "readings" else "int32") for n in names}
        found = self.session.run(None, feed)
        return {symbol.name: y for symbol, y in zip(self.session.get_outputs(), found, strict=True)}

    def predict(self, x: Any) -> np.ndarray:
        return next(iter(self.outputs(x).values()))

    def run(self, key: Any, finish: Callable[..., Any], x: Any, *more: Any) -> Any:
        outputs = self.outputs(x)
        if "probabilities" in outputs:
            return finish(outputs["probabilities"], *more)
        moves = {name: outputs.pop(name) for name in _CONSTANT if name in outputs}
        if key not in self._functions:
            self._functions[key] = control.compiled(lambda own, *more: finish(own | moves, *more))
        return self._functions[key](outputs, *more)


def load_onnx(path: Path) -> Any:
    """A pipeline, or an `OnnxModel` if the file holds a plain model."""
    network = OnnxModel(path.read_bytes())
    if "task" not in network.metadata:
        return network
    pipeline = pipeline_from_json(network.metadata)
    pipeline.network = network
    return pipeline
