"""A search, from claiming its folder to writing its result."""

import json
import math
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rnnzoo import atomic
from rnnzoo.config.settings import SETTINGS, SPLITS
from rnnzoo.config.yaml_files import anchored, read_config, yaml_text
from rnnzoo.data.files import expanded
from rnnzoo.data.sources import is_on_disk
from rnnzoo.declarations import Search
from rnnzoo.errors import UserError
from rnnzoo.loading import load
from rnnzoo.nn.replicas import Replicas
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import entry_of
from rnnzoo.terminal import print_scores, print_table, rounded, say
from rnnzoo.training.data import RunData
from rnnzoo.training.folder.run_folder import CONFIG, METRICS, SEARCH, TRIALS, RunFolder
from rnnzoo.training.folder.run_inputs import RunInputs
from rnnzoo.training.plan import Plan, suited_hparams
from rnnzoo.training.run import train
from rnnzoo.training.workspace import Workspace
from rnnzoo.tuning import tuner, workers
from rnnzoo.tuning.settings import TUNABLE_RUN_SETTINGS, SearchSettings
from rnnzoo.tuning.space import Space
from rnnzoo.tuning.trials import Record, Trials


def run_search(
    data: RunData,
    space: Space,
    run_ranges: Mapping[str, Search],
    settings: SearchSettings,
    inputs: RunInputs,
    verbose: bool,
) -> Any:
    """Return the best pipeline, or None in a process that only helps."""
    pinned = {key: x for key, x in space.given.items() if not isinstance(x, Search | list | dict)}
    space.entries = [
        replace(entry, overrides={**entry.overrides, **suited_hparams(entry, pinned, data)})
        for entry in space.entries
    ]
    with ExitStack() as stack:
        out = data.settings.output.out or stack.enter_context(tempfile.TemporaryDirectory())
        folder, replicas = (
            RunFolder(Path(expanded(out)), inputs=inputs),
            Replicas(data.settings.training.devices),
        )
        deadline = time.time() + 60 * (settings.minutes or math.inf)
        # Only the winner is scored on test data, so that it cannot steer the choice.
        blind = replace(data, test=[])
        trials = Trials(blind, space, run_ranges, settings, folder, replicas, deadline)
        space.check(trials.implied)
        report = _Reporter(data.objective, verbose and not workers.is_supervised())
        if not workers.leads():
            tuner.run_tuner(trials, report)
            return None
        config = _config(trials)
        fixed = {k: v for k, v in config.items() if k not in ("trials", "minutes", "workers")}
        claim = Workspace(replicas, folder).claimed(
            fixed, data.fingerprints, data.settings, [TRIALS, *tuner.FILES]
        )
        save = stack.enter_context(claim)
        if settings.workers == 1:
            tuner.run_tuner(trials, report)
        else:
            _run_workers(trials, config, report)
        best = save(*_winner(trials, data))
    if verbose:
        _print_ranking(best.metrics)
    return best


def _config(trials: Trials) -> dict[str, Any]:
    """The search as plain data."""
    given = {**trials.space.given, **trials.run_ranges}
    ranges = {key: asdict(value) for key, value in given.items() if isinstance(value, Search)}
    run = trials.data.settings.to_config()
    names = [entry.name for entry in trials.space.entries]
    config = {"model": names, **run, **given, **ranges, **dict(trials.settings)}
    return json.loads(json.dumps(config, default=list))


def _run_workers(trials: Trials, config: dict[str, Any], report: "_Reporter") -> None:
    sources = [getattr(trials.data.settings.data, split) for split in SPLITS]
    if not all(source is None or is_on_disk(source) for source in sources):
        raise UserError("Workers read their data from files. Save the examples, or use workers=1.")
    modules = sorted({entry.module for entry in trials.space.entries if entry.module})
    if "__main__" in modules:
        raise UserError("Workers must import your builder. Move it into a module of its own.")
    path = trials.folder.file(f"{SEARCH}/search.yaml")
    atomic.write_text(path, yaml_text(config | {"out": anchored(trials.folder.path, Path())}))

    def report_all() -> None:
        for record in trials.records():
            report(record)

    gpus = trials.data.settings.training.devices
    workers.supervise(path, trials.settings.workers, gpus, modules, report_all)
    report_all()


class _Reporter:
    """A line for each trial, once."""

    def __init__(self, objective: str, verbose: bool) -> None:
        self._objective, self._verbose = objective, verbose
        self._told: set[str] = set()

    def __call__(self, record: Record) -> None:
        if self._verbose and record["trial"] not in self._told:
            self._told.add(record["trial"])
            done = record["status"] == "done"
            outcome = (
                f"dev {self._objective} {rounded(record['score'])}" if done else record["message"]
            )
            say(f"trial {record['trial']} {record['status']}: {outcome}  {_described(record)}")


def _described(record: Record) -> str:
    values = record["values"].items()
    pairs = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values)
    return " ".join([record["model"], *pairs])


def _winner(trials: Trials, data: RunData) -> tuple[Pipeline, dict[str, Any]]:
    """The best trial's pipeline, refitted if the run asks for it, and its config."""
    records = trials.records()
    atomic.write_json(trials.folder.file(TRIALS), records)
    if not records or records[0]["status"] != "done":
        cause = f" The first: {records[0]['message']}" if records else ""
        raise UserError(f"No trial gave a model.{cause}")
    best = trials.folder_of(records[0]["trial"])
    config, metrics = read_config(best.path / CONFIG), json.loads(best.read(METRICS))
    if data.settings.training.refit:  # The trials left that out.
        config["refit"], entry = True, entry_of(config["model"])
        hparams = {key: value for key, value in config.items() if key not in (*SETTINGS, "model")}
        changes = {key: config[key] for key in (*TUNABLE_RUN_SETTINGS, "patience")}
        plan = Plan.of(entry, hparams, trials.data, **changes)
        pipeline = train(plan, trials.data, Workspace(trials.replicas))
    else:
        pipeline = load(best.path)
    if data.test:
        metrics["test"] = pipeline.score(data.test)
    return replace(pipeline, metrics=metrics | {"trials": records}), config


def _print_ranking(metrics: Mapping[str, Any]) -> None:
    header = ("rank", "trial", f"dev {metrics['objective']}", "parameters", "values")
    rows = [
        (rank, r["trial"], r.get("score", r["status"]), r.get("parameters", ""), _described(r))
        for rank, r in enumerate(metrics["trials"], 1)
        if r["status"] != "skipped"
    ]
    print_table("trials", header, rows)
    if "test" in metrics:
        print_scores("test", metrics["test"])
