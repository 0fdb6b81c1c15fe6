"""A KerasTuner search in TensorBoard: runs named by model, and a table of HParams to read."""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams_api
from tensorboard.plugins.hparams.api_pb2 import HParamInfo
from tensorboard.plugins.hparams.summary import experiment_pb

_EMPTY_EVENT_BYTES = 128
_SHOWN_COLUMNS = 5


def with_named_runs(callbacks: list[Any], model: keras.Model, asked: Collection[str]) -> list[Any]:
    """A trial's callbacks, with each TensorBoard callback writing to `MODEL_TRIAL`.

    KerasTuner's own record is replaced. It has no name, and a column for each name's every value.
    `asked` names the hyperparameters that the user gave.
    """
    search = next((each for each in callbacks if hasattr(each, "trial")), None)
    boards = [each for each in callbacks if type(each).__name__ == "TensorBoard"]
    if search is None or not boards:
        return callbacks
    kept = [each for each in callbacks if not isinstance(each, hparams_api.KerasCallback)]
    for board in boards:
        folder, name = Path(board.log_dir), f"{model.recipe.name}_{search.trial.trial_id}"
        if folder.parent.name == search.trial.trial_id and folder.name.startswith("execution"):
            _remove_if_unused(folder)
            repeat = int(folder.name.removeprefix("execution"))
            folder, name = folder.parent.parent, f"{name}_{repeat}" if repeat else name
        board.log_dir = str(folder / name)
        kept.append(_Record(board.log_dir, search, asked))
    return kept


def _remove_if_unused(folder: Path) -> None:
    """KerasTuner has opened an event file there, which would show as an empty run."""
    for file in folder.glob(f"events.out.tfevents.*.{os.getpid()}.*"):
        if file.stat().st_size <= _EMPTY_EVENT_BYTES:
            file.unlink()
    with suppress(OSError):
        folder.rmdir()
        folder.parent.rmdir()


class _Record(keras.callbacks.Callback):
    """A trial's row of HParams, and the table's columns. The first epoch shows its metrics."""

    def __init__(self, folder: str, search: Any, asked: Collection[str]) -> None:
        super().__init__()
        self._folder, self._asked, self._is_written = folder, asked, False
        self._hp, self._objective = search.trial.hyperparameters, search.tuner.oracle.objective.name

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._is_written:
            return
        recipe, self._is_written = self.model.recipe, True
        own = {name.removeprefix(f"{recipe.name}/"): x for name, x in self._hp.values.items()}
        counts = Counter(each.name.rpartition("/")[2] for each in self._hp.space)
        # The values that all names have leave no cell empty. Of those, the user's own ranges lead.
        ranked = sorted(counts, key=lambda key: (-counts[key], key not in self._asked))
        columns = list(dict.fromkeys(["model", *ranked, *own]))
        values = {**own, **recipe.hparams, "model": recipe.name}
        names = sorted(logs, key=lambda name: (name != self._objective, name[:4] != "val_"))
        # TensorBoard sorts the columns by name, but puts those that it takes to differ first.
        infos = [HParamInfo(name=key, differs=key in columns[:_SHOWN_COLUMNS]) for key in columns]
        table = experiment_pb(infos, list(map(_metric, names)))
        writer = tf.summary.create_file_writer(self._folder)
        with closing(writer), writer.as_default(step=0):
            tf.summary.experimental.write_raw_pb(table.SerializeToString())
            row = {key: values[key] for key in columns if key in values}
            hparams_api.hparams(row, trial_id=Path(self._folder).name)


def _metric(name: str) -> Any:
    group = "validation" if name.startswith("val_") else "train"
    tag = f"epoch_{name.removeprefix('val_')}"
    return hparams_api.Metric(tag, group, display_name=name).as_proto()
