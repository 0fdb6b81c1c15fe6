"""The interface of a finishing step."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.training.data import RunData


class FinishingStep(ABC):
    """From a pipeline to a better one. A refit gets the step as it was tuned for the first model.

    Attributes:
        changes_answers: If it does not, it comes last, after the run is scored.
    """

    changes_answers: ClassVar[bool] = True

    def tuned(self, pipeline: Pipeline, data: RunData) -> Self:
        """The step with any values that it learns from the dev data."""
        return self

    @abstractmethod
    def __call__(self, pipeline: Pipeline, data: RunData) -> Pipeline:
        """Where the step does not apply, the pipeline as it is."""

    def metrics(self) -> dict[str, Any]:
        """What it adds to `metrics.json`."""
        return {}
