"""Everything that a run needs to resume as if it had never stopped."""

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
    averaged_step: int = 0  # The last one in the running average.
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
    """The state of a run, which the loop keeps up to date.

    Attributes:
        state: The values of `changing_variables`.
        peak: The weights of the epoch with the best dev score.
        late_best: Those of the best epoch in the last quarter. The run keeps one of the two.
        average: The running average of the weights.
    """

    progress: Progress = field(default_factory=Progress)
    state: Values = field(default_factory=list)
    peak: Values = field(default_factory=list)
    late_best: Values = field(default_factory=list)
    average: Values = field(default_factory=list)

    def save(self, path: Path) -> None:
        arrays: Any = {f"{g}_{n}": x for g in _GROUPS for n, x in enumerate(getattr(self, g))}
        with replacing(path) as partial:
            np.savez(partial, **arrays, progress=json.dumps(asdict(self.progress)))

    @classmethod
    def restore(cls, data: bytes, model: keras.Model) -> "Checkpoint":
        """Read a checkpoint, and give the model its state."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as file:
                groups = [[file[n] for n in file.files if n.startswith(g)] for g in _GROUPS]
                assign(changing_variables(model), groups[0])
                return cls(Progress(**json.loads(str(file["progress"]))), *groups)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise UserError(
                "The run's checkpoint is damaged, or another release wrote it. Start again with "
                "--overwrite."
            ) from None
