"""What a run will do: the model, its hyperparameters and its settings, with nothing left unset."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rnnzoo.config.arguments import NOT_FOR_TEXT
from rnnzoo.config.settings import Settings
from rnnzoo.errors import UserError
from rnnzoo.features.batching import length_batches
from rnnzoo.registry import Entry
from rnnzoo.training.data import RunData
from rnnzoo.training.finishing import STEPS
from rnnzoo.training.finishing.base import FinishingStep

BATCH_SIZE = 32


@dataclass(frozen=True)
class Plan:
    """One model to train on some `RunData`.

    Attributes:
        given: The hyperparameters that the user gave.
        hparams: All that `build` gets: those, and what the data decides or suggests.
        config: All that `rnnzoo train` needs to repeat the run, as plain data.
    """

    entry: Entry
    given: Mapping[str, Any]
    hparams: Mapping[str, Any]
    settings: Settings
    config: Mapping[str, Any]
    finishing: Sequence[FinishingStep] = STEPS

    @classmethod
    def of(cls, entry: Entry, given: Mapping[str, Any], data: RunData, **changes: Any) -> "Plan":
        """`changes` are to settings that do not shape the data, such as `epochs`."""
        hparams = suited_hparams(entry, given, data) | with_decided_hparams(entry, given, data)
        values = entry.plain_values(entry.validate(hparams))
        settings, warm_start = scheduled(data, **changes), data.train.warm_start
        config = {
            "model": str(warm_start.path) if warm_start else entry.name,
            **{key: value for key, value in values.items() if key not in NOT_FOR_TEXT},
            **settings.to_config(),
        }
        return cls(entry, given, hparams, settings, config)


def scheduled(data: RunData, **changes: Any) -> Settings:
    """The data's settings with some changes, and with `batch_size`, `epochs` and `patience` set."""
    settings, lengths = data.settings.changed(**changes), data.train.batches.lengths
    size, epochs = settings.training.batch_size or BATCH_SIZE, settings.training.epochs
    if not epochs:
        batches = length_batches(lengths, size, settings.training.max_batch_tokens)
        epochs = data.train.pipeline.task.schedule.epochs_for(len(batches), int(lengths.sum()))
        epochs = max(epochs // 4, 2) if data.train.warm_start else epochs
    # Scores rise most as the learning rate falls, so a plateau early on means little.
    patience = settings.training.patience or max(3, math.ceil(epochs / 2))
    return settings.changed(batch_size=size, epochs=epochs, patience=patience)


def suited_hparams(entry: Entry, given: Mapping[str, Any], data: RunData) -> dict[str, Any]:
    """The defaults that suit this data, but for any that would undo a given value."""
    applying = [key for key in given if entry.takes(key) and not entry.unmet(key, given)]
    return {
        key: value
        for key, value in data.train.defaults_for([entry]).items()
        if key in entry.free and not any(entry.unmet(k, {**given, key: value}) for k in applying)
    }


def with_decided_hparams(entry: Entry, given: Mapping[str, Any], data: RunData) -> dict[str, Any]:
    """The given hyperparameters, with the sizes and tables that the data decides."""
    model_input, task = data.train.pipeline.input, data.train.pipeline.task
    decided = model_input.hparams() | task.hparams(model_input, data.settings.task_options)
    if "constraints" in decided and not entry.takes("constraints"):
        raise UserError(
            f"{entry.name} takes no `constraints`, so it could return illegal tags. Add that "
            "parameter and pass it to its CRF, or set constraints=false."
        )
    has_any_length = entry.defaults.get("pooling") == "concat" and "sequence_length" not in given
    return {**({"pooling": "mean"} if has_any_length else {}), **given, **decided}
