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

Arrays = list[np.ndarray]


@dataclass
class Progress:
    """Where a run stands. The batches and the learning rate follow from this and the seed."""

    epoch: int = 0  # Epochs that are done.
    batch: int = 0  # Batches that are done in the current epoch.
    step: int = 0
    averaged_step: int = 0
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


def save(path: Path, model: keras.Model, progress: Progress, best: Arrays, average: Arrays) -> None:
    groups = {"state": values_of(_state(model)), "best": best, "average": average}
    named: dict[str, Any] = {
        f"{group}_{number}": array
        for group, arrays in groups.items()
        for number, array in enumerate(arrays)
    }
    with replacing(path) as partial:
        np.savez(partial, **named, progress=json.dumps(asdict(progress)))


def restore(data: bytes, model: keras.Model) -> tuple[Progress, Arrays, Arrays]:
    """Set the model's state. Return the progress, the best weights so far and their average."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            state, best, average = (
                [file[name] for name in file.files if name.startswith(group)]
                for group in ("state", "best", "average")
            )
            assign(_state(model), state)
            return Progress(**json.loads(str(file["progress"]))), best, average
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise UserError("The run's checkpoint is damaged. Start again with --overwrite.") from None
