"""Training runs that are made once, and used again. Delete a run's folder to repeat it."""

import argparse
import copy
import json
import os
import re
import statistics
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.reporting import RNNZOO, WORK, flags, with_threads

pool = ThreadPoolExecutor(1)


class Run:
    """`rnnzoo train` on one core. It starts at once, and `metrics` waits for it."""

    def __init__(self, model: str, **settings: Any) -> None:
        words = [Path(model).stem, *(f"{k}={_short(v)}" for k, v in settings.items())]
        self.folder = WORK / "scores" / ",".join(words)
        command = [*RNNZOO, "train", model, "--out", str(self.folder), *flags(settings)]
        self._clock = self.folder / "processor_seconds.txt"
        self._done = pool.submit(self._train, command)

    def _train(self, command: list[str]) -> None:
        if not (self.folder / "metrics.json").exists():
            process = subprocess.Popen(command, env=with_threads(1, 1), stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise subprocess.CalledProcessError(status, command)
            self._clock.write_text(str(usage.ru_utime + usage.ru_stime))

    @property
    def seconds(self) -> float:
        """The whole command's processor time."""
        self._done.result()
        return float(self._clock.read_text())

    @property
    def metrics(self) -> dict[str, Any]:
        self._done.result()
        return json.loads((self.folder / "metrics.json").read_text(encoding="utf-8"))

    def stage(self, name: str) -> "Run":
        """The part of this run that has that folder."""
        stage = copy.copy(self)
        stage.folder = self.folder / name
        return stage

    def score(self, split: str = "test") -> float:
        scores = self.metrics[split]
        if self.metrics["task"] == "seq2seq":
            return 100 - scores["exact_match"]  # The word error of spelling to sounds.
        return scores[self.metrics["objective"]]


def spread(runs: Sequence[Run], split: str = "test") -> str:
    scores = [run.score(split) for run in runs]
    more = f" ± {statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.2f}{more}"


def minutes(runs: Sequence[Run]) -> str:
    return f"{max(run.seconds for run in runs) / 60:.1f}"


def _short(value: Any) -> str:
    """A value as part of a folder's name. Of a path, the last two parts tell it from the others."""
    return re.sub(r"[^\w.-]+", "_", "-".join(str(value).split("/")[-2:]))


def main(description: str | None, every: Sequence[Callable[[], None]]) -> None:
    """Print the tables that the command line names."""
    global pool
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--jobs", type=int, default=1, help="how many runs go side by side")
    options = parser.parse_args()
    pool = ThreadPoolExecutor(options.jobs)
    for name in options.tables:
        tables[name]()
