"""A search over prepared data, from claiming its folder to writing its result."""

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
from rnnzoo.config.settings import SPLITS, run_settings
from rnnzoo.config.yaml_files import anchored, read_config, yaml_text
from rnnzoo.data.files import expanded
from rnnzoo.data.sources import is_on_disk
from rnnzoo.declarations import Search
from rnnzoo.errors import UserError
from rnnzoo.loading import load
from rnnzoo.nn.replicas import Replicas
from rnnzoo.registry import entry_of
from rnnzoo.terminal import print_scores, print_table, rounded, say
from rnnzoo.training.fitting import Job, identity_of, run_job
from rnnzoo.training.folder.run_folder import CONFIG, METRICS, SEARCH, TRIALS, RunFolder
from rnnzoo.training.folder.run_inputs import RunInputs
from rnnzoo.training.preparing import Prepared
from rnnzoo.tuning import tuner, workers
from rnnzoo.tuning.settings import TUNABLE_RUN_SETTINGS, SearchSettings
from rnnzoo.tuning.space import Space
from rnnzoo.tuning.trials import Record, Trials


def run_search(
    prepared: Prepared,
    space: Space,
    run_ranges: Mapping[str, Search],
    settings: SearchSettings,
    inputs: RunInputs,
    verbose: bool,
) -> Any:
    """Return the best pipeline, or None in a process that only helps."""
    run = prepared.settings
    pinned = {key: x for key, x in space.given.items() if not isinstance(x, Search | list | dict)}
    space.entries = [
        replace(entry, overrides={**entry.overrides, **prepared.suited(entry, pinned)})
        for entry in space.entries
    ]
    with ExitStack() as stack:
        folder = RunFolder(
            Path(expanded(run.out or stack.enter_context(tempfile.TemporaryDirectory()))),
            inputs=inputs,
        )
        deadline = time.time() + 60 * (settings.minutes or math.inf)
        # Only the winner is scored on test data, so that it cannot steer the choice.
        blind = replace(prepared, test=[])
        trials = Trials(blind, space, run_ranges, settings, folder, Replicas(run.devices), deadline)
        space.check(trials.implied)
        report = _Reporter(prepared.objective, verbose and not workers.is_supervised())
        if not workers.leads():
            tuner.run_tuner(trials, report)
            return None
        config = _config(trials)
        free = ("trials", "minutes", "workers")
        identity = identity_of(
            {k: v for k, v in config.items() if k not in free}, prepared.fingerprints()
        )
        stack.enter_context(folder.claimed(identity, run.overwrite, [TRIALS, *tuner.FILES]))
        if settings.workers == 1:
            tuner.run_tuner(trials, report)
        else:
            _run_workers(trials, config, report)
        return _finish(trials, prepared, verbose)


def _config(trials: Trials) -> dict[str, Any]:
    """The search as plain data."""
    given = {**trials.space.given, **trials.run_ranges}
    ranges = {key: asdict(value) for key, value in given.items() if isinstance(value, Search)}
    run = trials.prepared.config()
    run |= {key: getattr(trials.prepared.settings, key) for key in ("epochs", "patience")}
    names = [entry.name for entry in trials.space.entries]
    config = {"model": names, **run, **given, **ranges, **dict(trials.settings)}
    return json.loads(json.dumps(config, default=list))


def _run_workers(trials: Trials, config: dict[str, Any], report: "_Reporter") -> None:
    sources = [getattr(trials.prepared.settings, split) for split in SPLITS]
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

    gpus = trials.prepared.settings.devices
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


def _finish(trials: Trials, prepared: Prepared, verbose: bool) -> Any:
    """Make the search's folder the run folder of its best trial."""
    records, folder = trials.records(), trials.folder
    atomic.write_json(folder.file(TRIALS), records)
    if not records or records[0]["status"] != "done":
        cause = f" The first: {records[0]['message']}" if records else ""
        raise UserError(f"No trial gave a model.{cause}")
    best = trials.folder_of(records[0]["trial"]).path
    config, metrics = (
        read_config(best / CONFIG),
        json.loads((best / METRICS).read_text(encoding="utf-8")),
    )
    if (
        prepared.settings.refit
    ):  # The trials left that out. Now it is the run that the config gives.
        config["refit"], entry = True, entry_of(config["model"])
        settings, hparams = run_settings([entry], {k: v for k, v in config.items() if k != "model"})
        chosen = prepared.with_settings(
            {key: getattr(settings, key) for key in (*TUNABLE_RUN_SETTINGS, "patience")}
        )
        pipeline = run_job(Job(chosen, entry, hparams, trials.replicas))
    else:
        pipeline = load(best)
    if prepared.test:
        metrics["test"] = pipeline.score(prepared.test)
    pipeline.metrics = metrics | {"trials": records}
    folder.finish(pipeline.save, yaml_text(config), pipeline.metrics)
    if verbose:
        header = ("rank", "trial", f"dev {prepared.objective}", "parameters", "values")
        rows = [
            (rank, r["trial"], r.get("score", r["status"]), r.get("parameters", ""), _described(r))
            for rank, r in enumerate(records, 1)
            if r["status"] != "skipped"
        ]
        print_table("trials", header, rows)
        if prepared.test:
            print_scores("test", metrics["test"])
    return pipeline
