"""`rnnzoo.tune`."""

import json
import math
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from rnnzoo import atomic
from rnnzoo.backend.steps import Replicas
from rnnzoo.declarations import Search, check_each, checked
from rnnzoo.errors import UserError
from rnnzoo.loading import load
from rnnzoo.training import folder as run_folder
from rnnzoo.training.config_file import anchored, is_on_disk, yaml_text
from rnnzoo.training.preparing import Prepared, prepare
from rnnzoo.training.run import blaming, identity_of
from rnnzoo.training.settings import SPLITS, RunSettings, gathered, run_settings
from rnnzoo.training.terminal import print_scores, print_table, say
from rnnzoo.tuning import tuner, workers
from rnnzoo.tuning.settings import TUNABLE_RUN_SETTINGS, SearchSettings
from rnnzoo.tuning.space import Space, edge_values, range_of
from rnnzoo.tuning.trials import Record, Trials


def tune(model: str | Path | Sequence[str], /, *, verbose: bool = True, **settings: Any) -> Any:
    """Search for the hyperparameters with the best dev score, and return the best pipeline.

    Its `metrics["trials"]` ranks the trials. Calling this again resumes a stopped search.

    Args:
        model: A model's name, a list of names, or the path of a YAML config.
        verbose: Whether to print progress and the ranking.
        **settings: What `train` takes, and the search's own settings. A hyperparameter's value is
            pinned. A list of choices or a `rnnzoo.Search` replaces its declared range.
    """
    names, values = gathered(model, settings)
    with blaming(model if names is not model else None):
        search, run, space, run_ranges = _parted(names, values)
    role = workers.role()
    if workers.is_supervised():
        workers.exit_with_supervisor()
    elif role and (search.workers > 1 or not run.out):
        raise UserError("On several hosts, give a shared `out` folder and leave out `workers`.")
    replicas = Replicas(run.devices)
    prepared = prepare(run, space.entries)
    leads = role in (None, "chief") and not workers.is_supervised()
    for note in prepared.notes * (verbose and leads):
        say(note)

    with ExitStack() as stack:
        folder = Path(run.out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser()
        deadline = time.time() + 60 * (search.minutes or math.inf)
        # Only the winner is scored on test data, so that it cannot steer the choice.
        blind = replace(prepared, test=[])
        trials = Trials(blind, space, run_ranges, search, folder, replicas, deadline)
        space.check(trials.implied)
        report = _Reporter(prepared.objective, verbose and not workers.is_supervised())
        if not leads:
            tuner.search(trials, report)
            return None
        config = _config(trials)
        free = ("trials", "minutes", "workers")
        identity = identity_of({k: v for k, v in config.items() if k not in free}, prepared)
        stack.enter_context(run_folder.claimed(folder, identity, run.overwrite))
        if search.workers == 1:
            tuner.search(trials, report)
        else:
            _run_workers(trials, config, report)
        return _finish(trials, prepared, verbose)


def _parted(
    names: Any, values: Mapping[str, Any]
) -> tuple[SearchSettings, RunSettings, Space, dict[str, Search]]:
    """Part the search's settings, the runs' settings, the models' space and the runs' ranges."""
    own = {key: value for key, value in values.items() if key in SearchSettings.model_fields}
    rest = {key: value for key, value in values.items() if key not in own}
    ranges = {}
    for key in TUNABLE_RUN_SETTINGS:
        if search := range_of(key, rest.get(key), RunSettings.model_fields[key]):
            for value in edge_values(search):
                check_each(RunSettings, {key: value})
            ranges[key] = search
            del rest[key]
    names = names.split(",") if isinstance(names, str) else names
    run, hparams = run_settings(Space(names, {}).entries, rest, SearchSettings.model_fields)
    return checked(SearchSettings, own), run, Space(names, hparams), ranges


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
    path = trials.folder / run_folder.SEARCH / "search.yaml"
    path.parent.mkdir(exist_ok=True)
    atomic.write_text(path, yaml_text(config | {"out": anchored(trials.folder, Path())}))

    def report_all() -> None:
        for record in trials.records():
            report(record)

    workers.supervise(path, trials.settings.workers, modules, report_all)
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
            outcome = f"dev {self._objective} {record['score']:.2f}" if done else record["message"]
            say(f"trial {record['trial']} {record['status']}: {outcome}  {_described(record)}")


def _described(record: Record) -> str:
    values = record["values"].items()
    pairs = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values)
    return " ".join([record["model"], *pairs])


def _finish(trials: Trials, prepared: Prepared, verbose: bool) -> Any:
    """Make the search's folder the run folder of its best trial."""
    records, folder = trials.records(), trials.folder
    run_folder.write_json(folder / run_folder.TRIALS, records)
    if not records or records[0]["status"] != "done":
        cause = f" The first: {records[0]['message']}" if records else ""
        raise UserError(f"No trial gave a model.{cause}")
    best = trials.folder_of(records[0]["trial"])
    for name in (run_folder.MODEL, run_folder.CONFIG):
        with atomic.replacing(folder / name) as partial:
            shutil.copyfile(best / name, partial)
    pipeline = load(folder)
    metrics = json.loads((best / run_folder.METRICS).read_text(encoding="utf-8"))
    if prepared.test:
        metrics["test"] = pipeline.score(prepared.test, pipeline.answers(prepared.test))
    pipeline.metrics = metrics | {"trials": records}
    run_folder.write_json(folder / run_folder.METRICS, pipeline.metrics)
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
