"""Cancelling a running prediction from another thread."""

import copy
from typing import Any

import numpy as np
import onnxruntime

from rnnzoo.features.base import Arrays
from rnnzoo.pipeline.onnx_runner import OnnxRunner
from rnnzoo.pipeline.pipeline import Pipeline

_MAX_STEPS_PER_CALL = 30_000
"""The most `rows * beam * output tokens` in one Keras seq2seq call of several rows."""


class StoppedError(Exception):
    """The prediction was cancelled, since nobody is waiting for it."""


class StoppableRunner:
    """One request's runner. ONNX Runtime stops at its next operator, and Keras between calls."""

    def __init__(self, runner: Any) -> None:
        self._runner = runner
        self._run_options = onnxruntime.RunOptions()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runner, name)

    def stop(self) -> None:
        self._run_options.terminate = True

    def raise_if_stopped(self) -> None:
        if self._run_options.terminate:
            raise StoppedError

    def within(self, pipeline: Pipeline) -> Pipeline:
        """A copy of the pipeline that uses this runner."""
        pipeline = copy.copy(pipeline)
        pipeline.runner = self
        return pipeline

    def run(self, arrays: Arrays) -> Arrays:
        if isinstance(self._runner, OnnxRunner):
            try:
                return self._runner.run(arrays, self._run_options)
            finally:
                self.raise_if_stopped()
        outputs = []
        for part in _split_batch(arrays):
            self.raise_if_stopped()
            outputs.append(self._runner.run(part))
        self.raise_if_stopped()
        return outputs[0] if len(outputs) == 1 else _concatenate_beams(outputs)


def _split_batch(arrays: Arrays) -> list[Arrays]:
    """Split a seq2seq batch, whose beam search could take minutes, so that it can stop early."""
    if "limits" not in arrays:
        return [arrays]
    steps_per_row = int(arrays.get("beam_size", 1)) * int(arrays["limits"].max(initial=1))
    rows = max(_MAX_STEPS_PER_CALL // steps_per_row, 1)
    return [
        {name: x[first : first + rows] if x.ndim else x for name, x in arrays.items()}
        for first in range(0, len(arrays["limits"]), rows)
    ]


def _concatenate_beams(parts: list[Arrays]) -> Arrays:
    ids = [part["beam_ids"] for part in parts]
    longest = max(each.shape[2] for each in ids)
    padded = [np.pad(each, ((0, 0), (0, 0), (0, longest - each.shape[2]))) for each in ids]
    scores = [part["beam_scores"] for part in parts]
    return {"beam_ids": np.concatenate(padded), "beam_scores": np.concatenate(scores)}
