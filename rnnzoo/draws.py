"""Random numbers for sampling, which do not depend on a row's batch."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def row_seeds(seed: int | None, sources: Iterable[object], first_row: int = 0) -> list[list[int]]:
    """A seed for each source, from its content. A repeated source's also has its row number."""
    base = np.random.default_rng(seed).integers(2**32, size=2).tolist()
    seen, seeds = set[bytes](), []
    for row, source in enumerate(sources, first_row + 1):
        key = blake2b(ascii(source).encode(), digest_size=8).digest()
        seeds.append([*base, int.from_bytes(key), row if key in seen else 0])
        seen.add(key)
    return seeds


def draws_of(seeds: Iterable[list[int]], width: int) -> np.ndarray:
    """`(rows, width + 1)` numbers from 0 to 1: one for each token, and one for the end."""
    rows = [np.random.default_rng(seed).random(width + 1, "float32") for seed in seeds]
    return np.array(rows, "float32").reshape(-1, width + 1)
