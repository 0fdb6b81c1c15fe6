"""The batches, sizes and clock that all contenders share. It needs only NumPy."""

import itertools
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

VOCAB, EMBEDDING, UNITS, TAGS = 24_000, 100, 128, 17
TARGET_VOCAB, BEAM, BEAM_STEPS = 4_000, 5, 20

Batch = tuple[np.ndarray, np.ndarray]
Job = Callable[[Sequence[Batch]], Callable[[], Any]]
"""Given the batches of ids and tags, it sets up, and returns one pass over them."""


def emissions_for(batches: Sequence[Batch], count: int) -> list[tuple[np.ndarray, ...]]:
    """Random emissions, tags and masks of the batches' shapes."""
    rng = np.random.default_rng(0)
    return [
        (rng.normal(size=(*x.shape, count)).astype("f4"), rng.integers(0, count, x.shape), x > 0)
        for x, _ in batches
    ]


def main(jobs: dict[str, Job]) -> None:
    """`BATCHES.npz JOB`: warm up, and then time one pass for each line of standard input."""
    with np.load(sys.argv[1]) as file:
        arrays = [file[name] for name in file.files]
    batches = list(zip(arrays[::2], arrays[1::2], strict=True))
    batches = batches[::6] if sys.argv[2] in ("crf400", "beam") else batches
    tokens = sum(np.count_nonzero(x) for x, _ in batches)
    one_pass = jobs[sys.argv[2]](batches)
    for _ in itertools.chain(["warm-up"], sys.stdin):
        began = time.perf_counter()
        one_pass()
        rate = tokens / (time.perf_counter() - began)
        # Unlike `getrusage`, this does not count what the parent held before it started us.
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        print(json.dumps({"rate": rate, "megabytes": peak}), flush=True)
