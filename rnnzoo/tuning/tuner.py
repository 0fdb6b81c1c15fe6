"""KerasTuner's search loop around rnnzoo's trials."""

import contextlib
import io
import time
from collections.abc import Callable
from typing import Any

import keras_tuner

from rnnzoo.training.folder.run_folder import SEARCH
from rnnzoo.tuning import workers
from rnnzoo.tuning.oracles import oracle_for
from rnnzoo.tuning.trials import Record, Trials

FILES = [
    f"{SEARCH}/{name}.json"
    for name in ("oracle", "tuner0", "trial_*/trial", "trial_*/proposal", "trial_*/record")
]
"""What KerasTuner and the trials write."""


class _Tuner(keras_tuner.Tuner):
    trials: Trials
    report: Callable[[Record], None]
    full_epochs: int

    def reload(self) -> None:
        """The oracle resumes from the trials' records."""

    def pre_create_trial(self) -> None:
        time.sleep(0.05)  # An idle worker asks in a tight loop.

    def run_trial(self, trial: Any, **_: Any) -> float:
        values = trial.hyperparameters.values
        share = values.get("tuner/epochs", self.full_epochs) / self.full_epochs
        try:
            record = self.trials.run(trial.trial_id, trial.hyperparameters, share)
        except OSError as error:  # KerasTuner would continue after any error but its own kind.
            raise keras_tuner.errors.FatalError from error
        self.report(record)
        return record.get("score", 0.0)  # The oracle decides what a trial without one counts as.


def run_tuner(trials: Trials, report: Callable[[Record], None]) -> None:
    """Run the search, or the part of it that KerasTuner's environment variables name."""
    oracle = oracle_for(trials)
    for name in ("oracle", workers.role() or "tuner0"):
        trials.folder.file(f"{SEARCH}/{name}.json")
    silenced = contextlib.redirect_stdout(io.StringIO())
    with silenced:  # KerasTuner prints a line when it resumes.
        tuner = _Tuner(oracle, directory=str(trials.folder.path), project_name=SEARCH)
    tuner.trials, tuner.report = trials, report
    tuner.full_epochs = getattr(oracle, "max_epochs", 1)
    # It also prints the values of conditions, as it sends them to another process.
    with silenced if workers.role() else contextlib.nullcontext():
        try:
            tuner.search(verbose=0)
        except keras_tuner.errors.FatalError as error:
            raise error.__cause__ or error from None
