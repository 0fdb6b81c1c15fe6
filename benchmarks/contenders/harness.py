"""The batches, sizes and clock that all contenders share. It needs only NumPy."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

VOCAB, EMBEDDING, UNITS, TAGS = 24_000, 100, 128, 17
TARGET_VOCAB, BEAM, BEAM_STEPS = 4_000, 5, 20
PASSES, SECONDS = 3, 5  # The least of each that a job is timed for.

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
    """`BATCHES.npz JOB...`: print each job's median rate over real tokens, after a warm-up pass."""
    with np.load(sys.argv[1]) as file:
        arrays = [file[name] for name in file.files]
    every = list(zip(arrays[::2], arrays[1::2], strict=True))
    for name in sys.argv[2:]:
        batches = every[::6] if name in ("crf400", "beam") else every
        one_pass, seconds = jobs[name](batches), []
        while len(seconds) <= PASSES or sum(seconds[1:]) < SECONDS:
            began = time.perf_counter()
            one_pass()
            seconds.append(time.perf_counter() - began)
        rate = sum(np.count_nonzero(x) for x, _ in batches) / statistics.median(seconds[1:])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(json.dumps({"job": name, "rate": rate, "megabytes": peak}), flush=True)
