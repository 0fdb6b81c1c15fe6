"""KerasTuner's oracles and search loop around rnnzoo's trials."""

import contextlib
import io
import time
from collections.abc import Callable
from typing import Any

import keras_tuner
from keras_tuner import oracles

from rnnzoo.training.folder import SEARCH
from rnnzoo.tuning import workers
from rnnzoo.tuning.settings import DEFAULT_TRIALS
from rnnzoo.tuning.trials import Record, Trials

MAX_SKIPPED = 200
BAYESIAN_FIRST_POINTS = 4
FILES = [
    f"{SEARCH}/{name}.json" for name in ("oracle", "tuner0", "trial_*/trial", "trial_*/record")
]
"""What KerasTuner and the trials write, and would read if it were there."""


def _oracle(trials: Trials) -> keras_tuner.Oracle:
    """A stock oracle that starts with the defaults, and stops when the budget is spent."""
    settings = trials.settings
    wanted = settings.trials or (10_000 if settings.minutes else DEFAULT_TRIALS)
    stock: Any = oracles.RandomSearchOracle
    options: dict[str, Any] = {"max_trials": wanted + MAX_SKIPPED}
    if settings.tuner == "bayesian":
        stock = oracles.BayesianOptimizationOracle
        options["num_initial_points"] = BAYESIAN_FIRST_POINTS
    elif settings.tuner == "hyperband":
        # Its epochs are thirds or ninths of a run. One round of brackets is 6 or 23 trials.
        stock = oracles.HyperbandOracle
        options = {"max_epochs": 9 if wanted > 23 else 3, "hyperband_iterations": 10_000}

    class Oracle(stock):
        def populate_space(self, trial_id: str) -> dict[str, Any]:
            trials.folder.ledger.record(trials.folder_of(trial_id).path / "trial.json")
            if not self.trials:
                defaults = keras_tuner.HyperParameters()
                trials.draw(defaults)
                return {"status": "RUNNING", "values": defaults.values}
            statuses = [record["status"] for record in trials.records()]
            skipped = statuses.count("skipped")
            late = time.time() > trials.deadline and len(statuses) > skipped
            spent = len(self.trials) - skipped >= wanted or skipped >= MAX_SKIPPED
            if late or spent or not self.hyperparameters.space:
                return {"status": "STOPPED", "values": None}
            return super().populate_space(trial_id)

    space = keras_tuner.HyperParameters()
    trials.draw(space)
    return Oracle(
        keras_tuner.Objective(
            trials.prepared.objective, "max" if trials.prepared.direction > 0 else "min"
        ),
        hyperparameters=space,
        seed=trials.prepared.settings.seed + 1,  # It reads 0 as no seed.
        max_consecutive_failed_trials=1_000_000,
        **options,
    )


class _Tuner(keras_tuner.Tuner):
    trials: Trials
    report: Callable[[Record], None]
    full_epochs: int

    def pre_create_trial(self) -> None:
        time.sleep(0.05)  # An idle worker asks in a tight loop.

    def run_trial(self, trial: Any, **_: Any) -> float:
        values = trial.hyperparameters.values
        share = values.get("tuner/epochs", self.full_epochs) / self.full_epochs
        record = self.trials.run(trial.trial_id, trial.hyperparameters, share)
        self.report(record)
        if record["status"] != "done":
            raise keras_tuner.errors.FailedTrialError(record["message"])
        return record["score"]


def run_tuner(trials: Trials, report: Callable[[Record], None]) -> None:
    """Run the search, or the part of it that KerasTuner's environment variables name."""
    oracle = _oracle(trials)
    for name in ("oracle", workers.role() or "tuner0"):
        trials.folder.file(f"{SEARCH}/{name}.json")
    with contextlib.redirect_stdout(io.StringIO()):  # It prints a line when it resumes.
        tuner = _Tuner(oracle, directory=str(trials.folder.path), project_name=SEARCH)
    tuner.trials, tuner.report = trials, report
    tuner.full_epochs = getattr(oracle, "max_epochs", 1)
    tuner.save()  # Without this, a search that is killed in its first trial starts afresh.
    tuner.search(verbose=0)
