"""The interface of what follows a run, such as the progress bar or TensorBoard."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rnnzoo.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from rnnzoo.training.loop import Loop


@dataclass(frozen=True)
class Epoch:
    """What an epoch gave."""

    record: dict[str, float]  # Its row of the history.
    scores: dict[str, Any]
    answers: list[Any]
    is_best: bool


class Observer:
    def on_built(self, model: Any) -> None:
        """The model exists, and nothing is written yet."""

    def on_start(self, loop: "Loop") -> None:
        """Training is about to begin, or to resume."""

    def on_batch(self, loop: "Loop", batches: int) -> None:
        """A step is done, of `batches` in this epoch."""

    def on_epoch(self, loop: "Loop", epoch: Epoch) -> None:
        """An epoch is scored and saved."""

    def on_end(
        self, loop: "Loop", pipeline: Pipeline, metrics: dict[str, Any], answers: list[Any]
    ) -> None:
        """Training is over. `answers` are those of `pipeline`, the best model, for the dev data."""

    def close(self) -> None:
        """The run is over, whatever the cause."""
