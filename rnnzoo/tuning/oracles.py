"""KerasTuner's oracles, made to start with the defaults, keep to a budget and resume.

KerasTuner's own files are never read: it does not write them atomically, and finds them by a
glob that a folder's name can break. A search resumes by proposing each earlier trial again,
whose result is then read from its record.
"""

import json
import random
import time
from collections import Counter
from typing import Any

import keras_tuner
from keras_tuner import oracles

from rnnzoo import atomic
from rnnzoo.tuning.local_search import neighbours
from rnnzoo.tuning.settings import DEFAULT_TRIALS
from rnnzoo.tuning.trials import Record, Trials

MAX_SKIPPED = 200
BAYESIAN_FIRST_POINTS = 4
PROPOSAL = "proposal.json"

Proposal = dict[str, Any]
_STOP: Proposal = {"status": "STOPPED", "values": None}


class _Resumable(keras_tuner.Oracle):
    runs: Trials
    budget: int

    def populate_space(self, trial_id: str) -> Proposal:
        folder, records = self.runs.folder_of(trial_id), self._records()
        folder.ledger.record(folder.path / "trial.json")
        statuses = [record["status"] for record in records]
        skipped, is_replay = statuses.count("skipped"), folder.has(PROPOSAL)
        out_of_time = time.time() > self.runs.deadline and len(statuses) > skipped
        out_of_trials = len(self.trials) - skipped >= self.budget or skipped >= MAX_SKIPPED
        if not self.trials:
            proposal = {"status": "RUNNING", "values": dict(self.hyperparameters.values)}
        elif out_of_time or out_of_trials or not self.hyperparameters.space:
            return _STOP
        else:
            self._penalise_failures(records)
            proposal = self.propose(trial_id, records, is_replay)
        if is_replay:
            return json.loads(folder.read(PROPOSAL))
        if proposal["status"] == "RUNNING":
            atomic.write_json(folder.file(PROPOSAL), proposal)
        return proposal

    def propose(self, trial_id: str, records: list[Record], is_replay: bool) -> Proposal:
        """The stock oracle's next values. If the trial `is_replay`, its saved ones are used."""
        return super().populate_space(trial_id)

    def _records(self) -> list[Record]:
        ended = {name for name, trial in self.trials.items() if trial.status == "COMPLETED"}
        return [record for record in self.runs.records() if record["trial"] in ended]

    def _penalise_failures(self, records: list[Record]) -> None:
        """A trial without a model scores below all others. An oracle ignores one that failed."""
        scores = [record["score"] for record in records if "score" in record] or [0.0]
        worst = scores[-1] - self.runs.data.direction * (abs(scores[0] - scores[-1]) or 1)
        for record in records:
            if "score" not in record:
                self.trials[record["trial"]].score = worst


class _Random(_Resumable, oracles.RandomSearchOracle):
    pass


class _Local(_Random):
    def propose(self, trial_id: str, records: list[Record], is_replay: bool) -> Proposal:
        """Step from the best trial with an untried neighbour, to the rarest value. Else draw."""
        tried = {name: trial.hyperparameters.values for name, trial in self.trials.items()}
        seen = {frozenset(values.items()) for values in tried.values()}
        uses = Counter(pair for values in tried.values() for pair in values.items())
        for origin in [record["trial"] for record in records] or list(tried):
            near = neighbours(self.hyperparameters, tried[origin])
            if steps := [step for step in near if frozenset(step.values.items()) not in seen]:
                random.Random(self.seed + len(tried)).shuffle(steps)
                steps.sort(key=lambda step: step.name != "model")  # Each name is tried early.
                chosen = min(steps, key=lambda step: uses[step.name, step.values[step.name]])
                return {"status": "RUNNING", "values": chosen.values}
        return super().propose(trial_id, records, is_replay)


class _Bayesian(_Resumable, oracles.BayesianOptimizationOracle):
    def propose(self, trial_id: str, records: list[Record], is_replay: bool) -> Proposal:
        """Draw at random until some trials have a score, and in place of any repeat."""
        if not is_replay and sum("score" in record for record in records) >= BAYESIAN_FIRST_POINTS:
            self.num_initial_points = 1
            proposal = super().propose(trial_id, records, is_replay)
            tried = (trial.hyperparameters.values for trial in self.trials.values())
            if not any(values.items() <= proposal["values"].items() for values in tried):
                return proposal
        self.num_initial_points = len(self.trials) + 1
        return super().propose(trial_id, records, is_replay)


class _Hyperband(_Resumable, oracles.HyperbandOracle):
    def propose(self, trial_id: str, records: list[Record], is_replay: bool) -> Proposal:
        """A skipped trial gives up its place in its bracket."""
        skipped = {record["trial"] for record in records if record["status"] == "skipped"}
        for bracket in self.get_state()["brackets"]:
            first_round = bracket["rounds"][0]
            first_round[:] = [place for place in first_round if place["id"] not in skipped]
        return super().propose(trial_id, records, is_replay)


def oracle_for(trials: Trials) -> keras_tuner.Oracle:
    settings, data = trials.settings, trials.data
    budget = settings.trials or (10_000 if settings.minutes else DEFAULT_TRIALS)
    kinds = {"local": _Local, "random": _Random, "bayesian": _Bayesian, "hyperband": _Hyperband}
    options: dict[str, Any] = {"max_trials": None}
    if settings.tuner == "hyperband":
        # Hyperband's epochs are thirds or ninths of a run. One round of brackets is 6 or 23 trials.
        options = {"max_epochs": 9 if budget > 23 else 3, "hyperband_iterations": 10_000}
    trials.draw(space := keras_tuner.HyperParameters())
    oracle = kinds[settings.tuner](
        keras_tuner.Objective(data.objective, "max" if data.direction > 0 else "min"),
        hyperparameters=space,
        seed=data.settings.training.seed + 1,  # KerasTuner reads 0 as no seed.
        **options,
    )
    oracle.runs, oracle.budget = trials, budget
    return oracle
