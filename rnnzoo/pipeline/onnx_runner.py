"""Inference with ONNX Runtime, on an exported file."""

import json
from typing import Any

import numpy as np
import onnxruntime

from rnnzoo.cores import usable_cores
from rnnzoo.errors import UserError
from rnnzoo.features.base import Arrays
from rnnzoo.format_version import check_format
from rnnzoo.pipeline.onnx_checksum import FORMATS_WITHOUT_CHECKSUM, has_checksum, matches_checksum

METADATA_KEY = "rnnzoo"

_DTYPES = {"tensor(int32)": "int32", "tensor(int64)": "int64", "tensor(float)": "float32"}
_DAMAGED = "This file is damaged, or was changed after `rnnzoo export` wrote it. Copy it again."


class OnnxRunner:
    """An exported model, which takes arrays of ids.

    Each call stays on its own thread, and a pipeline runs several batches in parallel. A recurrent
    step is too small to split up, and a session without threads of its own survives a fork.
    """

    max_tokens = None

    def __init__(self, data: bytes) -> None:
        if has_checksum(data) and not matches_checksum(data):
            raise UserError(_DAMAGED)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for every shape that it has seen.
        try:
            # Given as bytes, a model cannot name other files to read.
            self.session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
            stored = self.session.get_modelmeta().custom_metadata_map[METADATA_KEY]
            self.metadata = json.loads(stored)
            version = self.metadata["format_version"]
            given = [*self.session.get_inputs(), *self.session.get_overridable_initializers()]
            self._inputs = {each.name: _DTYPES[each.type] for each in given}
        except Exception:  # ONNX Runtime's errors have no base class of their own.
            raise UserError("This file is damaged, or `rnnzoo export` did not write it.") from None
        check_format(version)
        if version not in FORMATS_WITHOUT_CHECKSUM and not has_checksum(data):
            raise UserError(_DAMAGED)
        self._data = data
        self._outputs = [each.name for each in self.session.get_outputs()]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxRunner, (self._data,)

    @property
    def threads(self) -> int:
        return usable_cores()

    @property
    def size(self) -> int:
        """The file's size in bytes."""
        return len(self._data)

    def run(self, arrays: Arrays, run_options: onnxruntime.RunOptions | None = None) -> Arrays:
        if "source" in self._inputs and "tokens" in arrays:  # A seq2seq model's name for them.
            arrays = {"source": arrays["tokens"], **arrays}
        feed = {k: np.asarray(x, self._inputs[k]) for k, x in arrays.items() if k in self._inputs}
        return dict(zip(self._outputs, self.session.run(None, feed, run_options), strict=True))

    def outputs(self, x: Any) -> Arrays:
        """All outputs by name, for what the Keras model takes: an array, or a dict of arrays."""
        return self.run(self._named(x))

    def _named(self, x: Any) -> Arrays:
        return x if isinstance(x, dict) else {next(iter(self._inputs)): x}

    def step(self, x: Any, state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """What the Keras model's `step` gives."""
        if "state" not in self._inputs:
            raise UserError("This model has no step. That is for one-way recurrent models.")
        outputs = self.run(self._named(x) | ({} if state is None else {"state": state}))
        return next(iter(outputs.values())), outputs["next_state"]

    def predict(self, x: Any) -> np.ndarray:
        """What the Keras model's `predict` gives."""
        return next(iter(self.outputs(x).values()))
