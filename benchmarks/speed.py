"""rnnzoo against stock Keras, tensorflow-addons and PyTorch. Run it on a quiet machine."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.contenders.harness import EMBEDDING, TAGS, UNITS
from benchmarks.corpora import read
from benchmarks.reporting import WORK, print_markdown, with_threads
from rnnzoo.data.named import fetch
from rnnzoo.features.batching import Rows, length_batches
from rnnzoo.features.casing import Casing
from rnnzoo.features.inputs import Inputs
from rnnzoo.features.letters import Letters
from rnnzoo.features.options import FeatureOptions

ROUNDS, SECONDS = 11, 10  # The least of each that a group of rows is timed for.
CORES = os.cpu_count() or 1
FORWARD_FLOPS = 2 * (2 * 4 * UNITS * (EMBEDDING + 3 * UNITS) + 2 * UNITS * TAGS)  # For one token.


class Group(NamedTuple):
    """Rows that are timed in turn with PyTorch's `job`: each a title, a contender and its job."""

    title: str
    job: str
    rows: list[tuple[str, str, str]]
    batches: str = "grouped"


GROUPS = [
    Group(
        "Training",
        "train",
        [
            ("rnnzoo, nothing set", "zoo_untuned", "train"),
            ("rnnzoo, with the settings", "zoo", "train"),
            ("`rnnzoo train`", "zoo", "command"),
            ("rnnzoo, nothing set, one padded array", "zoo_untuned", "padded"),
            ("rnnzoo, `lazy_embeddings=False`", "zoo", "train_dense"),
            ("stock Keras", "stock", "train"),
            ("tensorflow-addons", "addons", "addons"),
        ],
    ),
    Group(
        "Training on random batches",
        "train",
        [("rnnzoo, nothing set, one padded array", "zoo_untuned", "padded")],
        "random",
    ),
    Group(
        "Training the default tagger",
        "default",
        [
            ("rnnzoo, nothing set", "zoo_untuned", "default"),
            ("rnnzoo, with the settings", "zoo", "default"),
        ],
    ),
    Group(
        "Training a GRU classifier",
        "gru",
        [("rnnzoo", "zoo", "gru"), ("stock Keras", "stock", "gru")],
    ),
    *(
        Group(f"CRF alone, {count} tags", f"crf{count}", [("rnnzoo", "zoo", f"crf{count}")])
        for count in (17, 72, 400)
    ),
    Group("Tagging", "tag", [("rnnzoo", "zoo", "tag")]),
    Group("Beam search", "beam", [("rnnzoo", "zoo", "beam")]),
]


def write_batches() -> None:
    """Every eighth batch of `ud_en_ewt`'s training sentences: grouped by length, and at random."""
    examples = read(fetch("ud_en_ewt").train, "tagging").examples
    sentences = [example.text for example in examples]
    words, tags = Rows(sentences), Rows([example.answer for example in examples])
    features = [kind.fit(sentences, FeatureOptions(), []) for kind in (Letters, Casing)]
    spellings, shuffled = (
        Inputs(features, sentences),
        np.random.default_rng(0).random(len(examples)),
    )
    WORK.mkdir(parents=True, exist_ok=True)
    for name, keys in (("grouped", words.lengths), ("random", shuffled)):
        arrays = []
        for rows in length_batches(keys, 32, sys.maxsize)[4::8]:
            arrays += [words.padded(rows), np.maximum(tags.padded(rows) - 1, 0)]
            arrays += map(spellings.batch(rows).get, ("chars", "casing"))
        np.savez(WORK / f"{name}.npz", *arrays)


def setups(contender: str, addons: str | None) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The Python, module and environment of each thread setting that a contender may use."""
    if contender == "pytorch":
        for threads in sorted({1, CORES}):
            yield sys.executable, "pytorch", {**os.environ, "OMP_NUM_THREADS": str(threads)}
    elif contender in ("zoo", "zoo_untuned"):
        yield sys.executable, "zoo", with_threads(*((1, CORES) if contender == "zoo" else (0, 0)))
    elif contender == "stock" or addons:
        for threads in ((0, 0), (1, CORES)):
            yield (
                (contender == "addons" and addons or sys.executable),
                "stock",
                with_threads(*threads),
            )


class Process:
    """A contender under one thread setting. It waits between passes."""

    def __init__(self, batches: str, job: str, python: str, module: str, environment: Any) -> None:
        command = [
            python,
            "-m",
            f"benchmarks.contenders.{module}",
            str(WORK / f"{batches}.npz"),
            job,
        ]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.running = subprocess.Popen(command, env=environment, text=True, bufsize=1, **pipes)
        self.rates: list[float] = []

    def read(self) -> dict[str, float]:
        return json.loads(self.running.stdout.readline() or sys.exit("A contender failed."))

    def time_a_pass(self) -> None:
        time.sleep(0.1)  # The one before spins its threads for a while.
        print(file=self.running.stdin)
        result = self.read()
        self.rates.append(result["rate"])
        self.megabytes = result["megabytes"]

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)


def measure(group: Group, addons: str | None) -> dict[str, Process]:
    """Each row under its best thread setting. Passes alternate, so that drift hits all alike."""
    started = [
        (title, Process(group.batches, job, *setup))
        for title, contender, job in [("PyTorch", "pytorch", group.job), *group.rows]
        for setup in setups(contender, addons)
    ]
    for _, process in started:
        process.read()
    began, rounds = time.monotonic(), 0
    while rounds < ROUNDS or time.monotonic() - began < SECONDS:
        rounds += 1
        for _, process in started:
            process.time_a_pass()
    for _, process in started:
        process.running.communicate()
    ranked = sorted(started, key=lambda pair: -pair[1].rate)
    return {title: next(p for t, p in ranked if t == title) for title, _ in started}


def matrix_rate() -> float:
    """Floating-point operations a second in a large float32 product."""
    import tensorflow as tf

    matrix, seconds = tf.random.normal([2048, 2048]), []
    for _ in range(8):
        began = time.perf_counter()
        (matrix @ matrix).numpy()
        seconds.append(time.perf_counter() - began)
    return 2 * 2048**3 / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--addons", help="the Python of an environment with tensorflow-addons")
    parser.add_argument(
        "--only", default="", help="run only the rows whose title this pattern finds"
    )
    options = parser.parse_args()
    write_batches()
    peak, table = matrix_rate(), []
    for group in GROUPS:
        rows = [row for row in group.rows if re.search(options.only, f"{group.title}: {row[0]}")]
        results = measure(group._replace(rows=rows), options.addons) if rows else {}
        for title, result in results.items():
            ratios = np.divide(result.rates, results["PyTorch"].rates)  # Of passes in one round.
            ratio = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
            flops = {"train": 3, "tag": 1}.get(group.job, 0) * FORWARD_FLOPS * result.rate
            numbers = (
                f"{result.rate:,.0f}",
                ratio * (title != "PyTorch"),
                f"{result.megabytes:,.0f}",
            )
            table.append(
                [f"{group.title}: {title}", *numbers, f"{flops / peak:.0%}" if flops else ""]
            )
            print(*table[-1], file=sys.stderr)
    header = ("Contender", "Tokens/s", "x PyTorch", "Peak MB", "Share of the matrix rate")
    print_markdown(f"{CORES} cores, {peak / 1e9:.0f} GFLOP/s in a matrix product", header, table)


if __name__ == "__main__":
    main()
