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
    best_score: float | None = None
    stopped: str = ""
    history: list[dict[str, float]] = field(default_factory=list)


def values_of(variables: Sequence[Any]) -> list[np.ndarray]:
    return [np.array(variable.numpy()) for variable in variables]


def assign(variables: Sequence[Any], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


def _state(model: keras.Model) -> list[Any]:
    """The weights, the seeds of dropout, and the optimizer's moments and step count."""
    return [*model.variables, *model.optimizer.variables]


def save(path: Path, model: keras.Model, progress: Progress, best: Sequence[np.ndarray]) -> None:
    with replacing(path) as partial:
        arrays = [*values_of(_state(model)), *best]
        np.savez(partial, *arrays, progress=json.dumps(asdict(progress)))


def restore(data: bytes, model: keras.Model) -> tuple[Progress, list[np.ndarray]]:
    """Set the model's state, and return the progress and the best weights so far."""
    variables = _state(model)
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            arrays = [file[f"arr_{number}"] for number in range(len(file.files) - 1)]
            assign(variables, arrays[: len(variables)])
            return Progress(**json.loads(str(file["progress"]))), arrays[len(variables) :]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise UserError("The run's checkpoint is damaged. Start again with --overwrite.") from None
