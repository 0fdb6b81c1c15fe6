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
CHARS, CASINGS = 200, 8

Batch = tuple[np.ndarray, ...]
"""Ids and tags, and for the default network also characters and casings."""
Job = Callable[[Sequence[Batch]], Callable[[], Any]]
"""Given the batches, it sets up, and returns one pass over them."""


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
    parts = 4 if sys.argv[2] == "default" else 2
    batches = [tuple(arrays[at : at + parts]) for at in range(0, len(arrays), 4)]
    batches = batches[::6] if sys.argv[2] in ("crf400", "beam") else batches
    tokens = sum(np.count_nonzero(x) for x, *_ in batches)
    one_pass = jobs[sys.argv[2]](batches)
    for _ in itertools.chain(["warm-up"], sys.stdin):
        began = time.perf_counter()
        one_pass()
        rate = tokens / (time.perf_counter() - began)
        # Unlike `getrusage`, this does not count what the parent held before it started us.
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        print(json.dumps({"rate": rate, "megabytes": peak}), flush=True)
