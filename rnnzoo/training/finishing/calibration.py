"""Calibration: the temperature or threshold that a task learns from the dev data."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.training.data import RunData
from rnnzoo.training.finishing.base import FinishingStep


@dataclass(frozen=True)
class Calibration(FinishingStep):
    values: dict[str, Any] = field(default_factory=dict)

    def tuned(self, pipeline: Pipeline, data: RunData) -> Self:
        before = pipeline.task
        task = before.calibrated(pipeline.network, data.dev, pipeline.input.parse_all(data.dev))
        return replace(self, values={key: x for key, x in task if x != getattr(before, key)})

    def __call__(self, pipeline: Pipeline, data: RunData) -> Pipeline:
        return replace(pipeline, task=pipeline.task.model_copy(update=self.values))
