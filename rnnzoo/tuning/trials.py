"""Running one trial, and the record that it leaves."""

import gc
import json
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
from keras_tuner import HyperParameters

from rnnzoo import atomic
from rnnzoo.config.settings import SETTINGS
from rnnzoo.errors import UserError
from rnnzoo.nn.replicas import Replicas
from rnnzoo.registry import Entry
from rnnzoo.training.data import RunData
from rnnzoo.training.folder.run_folder import CHECKPOINT, LOGS, METRICS, SEARCH, RunFolder
from rnnzoo.training.loop import Loop
from rnnzoo.training.observer import Observer
from rnnzoo.training.plan import Plan, scheduled, with_decided_hparams
from rnnzoo.training.run import train
from rnnzoo.training.workspace import Workspace
from rnnzoo.tuning.settings import SearchSettings
from rnnzoo.tuning.space import Space, sample

Record = dict[str, Any]
"""A trial's `trial`, `model`, `values` and `status`, and its `score` or `message`."""

RECORD = "record.json"


class _TooLargeError(Exception):
    pass


@dataclass(frozen=True)
class _Budget(Observer):
    max_parameters: int | None
    deadline: float

    def on_built(self, model: Any) -> None:
        if self.max_parameters and model.count_params() > self.max_parameters:
            raise _TooLargeError(f"It has {model.count_params():,} parameters.")

    def on_batch(self, loop: Loop, batches: int) -> None:
        if time.time() > self.deadline:
            raise TimeoutError


@dataclass(frozen=True)
class Trials:
    """What all of a search's trials share. A trial is an ordinary run, in its own folder."""

    data: RunData
    space: Space
    run_ranges: Mapping[str, Any]
    settings: SearchSettings
    folder: RunFolder
    replicas: Replicas
    deadline: float

    @property
    def implied(self) -> dict[str, dict[str, Any]]:
        """For each name, the hyperparameters that the data decides."""
        given = self.space.given
        return {
            entry.name: {
                k: v
                for k, v in with_decided_hparams(entry, given, self.data).items()
                if k not in given
            }
            for entry in self.space.entries
        }

    def draw(self, hp: HyperParameters) -> tuple[Entry, dict[str, Any], dict[str, Any]]:
        """The model, its hyperparameters and the run settings that `hp` selects."""
        entry, hparams = self.space.draw(hp, self.implied)
        defaults = scheduled(self.data).flat
        changes = {
            k: sample(hp, k, s, SETTINGS[k], defaults[k]) for k, s in self.run_ranges.items()
        }
        return entry, hparams, changes

    def folder_of(self, trial: str) -> RunFolder:
        return self.folder.inner(f"{SEARCH}/trial_{trial}")

    def records(self) -> list[Record]:
        """The trials that have ended, best first."""
        paths = (self.folder.path / SEARCH).glob(f"trial_*/{RECORD}")
        found = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
        sign = -self.data.direction
        return sorted(
            found, key=lambda r: (sign * r.get("score", sign * math.inf), int(r["trial"]))
        )

    def run(self, trial: str, hp: HyperParameters, share: float) -> Record:
        """Train for `share` of the epochs, or go on from where a killed process left off."""
        folder = self.folder_of(trial)
        if folder.has(RECORD):
            return json.loads(folder.read(RECORD))
        entry, hparams, changes = self.draw(hp)
        if share < 1:
            changes["epochs"] = math.ceil(scheduled(self.data, **changes).flat["epochs"] * share)
        searched = {key.rpartition("/")[2] for key in hp.values}
        values = {key: value for key, value in hparams.items() if key in searched} | changes
        record = {"trial": trial, "model": entry.name, "values": values}
        try:
            record |= self._outcome(trial, entry, hparams, changes)
        except _TooLargeError as error:
            record |= {"status": "skipped", "message": str(error)}
        except TimeoutError:
            record |= {"status": "stopped", "message": "The time budget ran out."}
        except OSError:  # A full disk is no fault of this trial's, and would fail them all.
            raise
        except Exception as error:  # Whatever one trial's values lead to, the search goes on.
            named = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            record |= {"status": "failed", "message": f"{named}{error}"[:500]}
        atomic.write_json(folder.file(RECORD), record)
        folder.discard(CHECKPOINT)
        keras.backend.clear_session()
        gc.collect()
        return record

    def _outcome(
        self, trial: str, entry: Entry, hparams: dict[str, Any], changes: dict[str, Any]
    ) -> Record:
        folder = self.folder_of(trial)
        if not folder.has(METRICS):
            plan = Plan.of(entry, hparams, self.data, **changes, overwrite=False, refit=False)
            is_first = not any(record["status"] == "done" for record in self.records())
            budget = _Budget(self.settings.max_parameters, math.inf if is_first else self.deadline)
            logs = self.folder.inner(f"{LOGS}/{folder.path.name}")
            train(plan, self.data, Workspace(self.replicas, folder, [budget], logs))
        metrics = json.loads(folder.read(METRICS))
        kept = {key: metrics[key] for key in ("parameters", "seconds")}
        return {"status": "done", "score": metrics["dev"][metrics["objective"]], **kept}
