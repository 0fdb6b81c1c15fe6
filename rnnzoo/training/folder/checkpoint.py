"""Everything that a run needs to go on as if it had never stopped."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from rnnzoo.atomic import replacing
from rnnzoo.errors import UserError

Values = list[np.ndarray]

_GROUPS = ("state", "peak", "late_best", "average")


@dataclass
class Progress:
    """Where a run stands. The batches and the learning rate follow from this and the seed."""

    epoch: int = 0  # Epochs that are done.
    batch: int = 0  # Batches that are done in the current epoch.
    step: int = 0
    loss_sum: float = 0.0  # Over the current epoch, as is the next.
    step_seconds: float = 0.0
    seconds: float = 0.0
    best_epoch: int = 0
    stopped: str = ""
    history: list[dict[str, float]] = field(default_factory=list)
    part_scores: list[list[float]] = field(default_factory=list)  # A row for each epoch.


def values_of(variables: Sequence[Any]) -> list[np.ndarray]:
    return [np.array(variable.numpy()) for variable in variables]


def assign(variables: Sequence[Any], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def changing_variables(model: keras.Model) -> list[Any]:
    """The weights but for frozen layers', the seeds of dropout, and the optimizer's state."""
    frozen = {id(v) for layer in model.layers if not layer.trainable for v in layer.weights}
    return [*(v for v in model.variables if id(v) not in frozen), *model.optimizer.variables]


@dataclass
class Checkpoint:
    """The values of `changing_variables`, the weights of two epochs, and their running average."""

    progress: Progress
    state: Values
    peak: Values
    late_best: Values
    average: Values
    averaged_step: int

    def save(self, path: Path) -> None:
        named: dict[str, Any] = {
            f"{group}_{number}": array
            for group in _GROUPS
            for number, array in enumerate(getattr(self, group))
        }
        with replacing(path) as partial:
            np.savez(
                partial, **named, progress=json.dumps([asdict(self.progress), self.averaged_step])
            )

    @classmethod
    def restore(cls, data: bytes, model: keras.Model) -> "Checkpoint":
        """Read a checkpoint, and give the model its state."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as file:
                state, peak, late_best, average = (
                    [file[n] for n in file.files if n.startswith(g)] for g in _GROUPS
                )
                assign(changing_variables(model), state)
                progress, averaged_step = json.loads(str(file["progress"]))
                return cls(Progress(**progress), state, peak, late_best, average, averaged_step)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise UserError(
                "The run's checkpoint is damaged, or another release wrote it. Start again with "
                "--overwrite."
            ) from None
