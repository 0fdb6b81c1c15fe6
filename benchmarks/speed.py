"""rnnzoo against stock Keras, tensorflow-addons and PyTorch. Run it on a quiet machine."""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contenders.harness import EMBEDDING, TAGS, UNITS
from benchmarks.corpora import read
from benchmarks.reporting import WORK, print_markdown, with_threads
from rnnzoo.data.named import fetch
from rnnzoo.features.batching import Rows, length_batches

BATCHES = WORK / "batches.npz"
ROUNDS, SECONDS = 7, 10  # The least of each that a group of rows is timed for.
CORES = os.cpu_count() or 1
FORWARD_FLOPS = 2 * (2 * 4 * UNITS * (EMBEDDING + 3 * UNITS) + 2 * UNITS * TAGS)  # For one token.

# Each row: its title, the job and the contender's module, and the PyTorch job to compare with.
ROWS = [
    ("Training: rnnzoo", "zoo", "train", "train"),
    ("Training: rnnzoo, `lazy_embeddings=False`", "zoo", "train_dense", "train"),
    ("Training: rnnzoo, without the two lines of settings", "zoo_untuned", "train", "train"),
    ("Training: stock Keras", "stock", "train", "train"),
    ("Training: tensorflow-addons", "addons", "addons", "train"),
    ("GRU classifier, training: rnnzoo", "zoo", "gru", "gru"),
    ("GRU classifier, training: stock Keras", "stock", "gru", "gru"),
    *(
        (f"CRF alone, {count} tags: rnnzoo", "zoo", f"crf{count}", f"crf{count}")
        for count in (17, 72, 400)
    ),
    ("Tagging: rnnzoo in TensorFlow", "zoo", "tag", "tag"),
    ("Beam search: rnnzoo", "zoo", "beam", "beam"),
]


def write_batches(path: Path) -> None:
    """Every eighth batch of `ud_en_ewt`'s training sentences, grouped by length."""
    examples = read(fetch("ud_en_ewt").train, "tagging").examples
    words, tags = Rows([e.text for e in examples]), Rows([e.answer for e in examples])
    arrays = []
    for rows in length_batches(words.lengths, 32, sys.maxsize)[4::8]:
        arrays += [words.padded(rows), np.maximum(tags.padded(rows) - 1, 0)]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, *arrays)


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

    def __init__(self, job: str, python: str, module: str, environment: dict[str, str]) -> None:
        command = [python, "-m", f"benchmarks.contenders.{module}", str(BATCHES), job]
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


def measure(rows: list[tuple[str, ...]], addons: str | None) -> dict[str, Process]:
    """Each row under its best thread setting. Passes alternate, so that drift hits all alike."""
    started = [
        (title, Process(job, *setup))
        for title, contender, job, _ in rows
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
    write_batches(BATCHES)
    peak, table = matrix_rate(), []
    chosen = [row for row in ROWS if re.search(options.only, row[0])]
    for peer, group in itertools.groupby(chosen, key=lambda row: row[3]):
        rows = list(group)
        rows.insert(0, (f"{rows[0][0].partition(':')[0]}: PyTorch", "pytorch", peer, peer))
        results = measure(rows, options.addons)
        for title, result in results.items():
            flops = {"train": 3, "tag": 1}.get(peer, 0) * FORWARD_FLOPS * result.rate
            ratio = result.rate / results[rows[0][0]].rate
            numbers = f"{result.rate:,.0f}", f"{ratio:.2f}", f"{result.megabytes:,.0f}"
            table.append([title, *numbers, f"{flops / peak:.0%}" if flops else ""])
            print(*table[-1], file=sys.stderr)
    header = ("Contender", "Tokens/s", "x PyTorch", "Peak MB", "Share of the matrix rate")
    print_markdown(f"{CORES} cores, {peak / 1e9:.0f} GFLOP/s in a matrix product", header, table)


if __name__ == "__main__":
    main()
