"""Running kernels on several threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import numpy as np

Part = TypeVar("Part")
Result = TypeVar("Result")

_pool = ThreadPoolExecutor(32, "rnnzoo-kernel")  # It starts a thread only when none is idle.

_LEAST_ROWS = 4
_LEAST_FLOPS = 20_000_000
"""Less work than either is done before another thread has woken up and read the weights."""


def parallel_map(
    function: Callable[[Part], Result], parts: Sequence[Part], threads: int
) -> list[Result]:
    """`map`, with each part on a thread of its own if there are several threads."""
    if threads == 1:
        return list(map(function, parts))
    others = [_pool.submit(function, part) for part in parts[1:]]
    try:
        return [function(parts[0]), *(other.result() for other in others)]
    finally:
        wait(others)


def useful_threads(flops: float, threads: int) -> int:
    return int(min(max(flops // _LEAST_FLOPS, 1), threads))


def split_rows(lengths: np.ndarray, threads: int) -> list[np.ndarray]:
    """The indices of each thread's rows, longest first. All get about as many steps."""
    order = np.argsort(-lengths, kind="stable")
    count = max(min(threads, len(order) // _LEAST_ROWS), 1)
    if count == 1:
        return [order]
    turn = np.arange(len(order)) % (2 * count)
    owners = np.minimum(turn, 2 * count - 1 - turn)  # There and back: 0, 1, 1, 0, 0, 1...
    return [order[owners == thread] for thread in range(count)]
