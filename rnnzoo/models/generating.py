"""What seq2seq and language models share: packed labels, length limits, sampling and threads."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.cores import usable_cores
from rnnzoo.draws import draws_of, row_seeds
from rnnzoo.errors import UserError, shown
from rnnzoo.models.arrays import concatenated, in_batches
from rnnzoo.nn.backend import Tensor, fast_path
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.id_checks import require_same_steps, step_labels
from rnnzoo.nn.packing import Packing, packed_again
from rnnzoo.nn.shapes import rounded_up

_FEWEST_ROWS = 8  # To be worth a thread.


def packed_steps(ids: Tensor, labels: Tensor, logits: Tensor) -> tuple[Packing, Tensor, Tensor]:
    """The packing of the steps whose input `ids` are not padding, and their logits and labels."""
    labels = step_labels(labels, ids)
    packing, logits = packed_again(logits, ops.not_equal(ids, 0))
    return packing, logits, packing.pack(require_same_steps(labels, ids, labels))


def row_limits(max_length: Any, rows: int) -> np.ndarray:
    """`max_length`, which is one number for all rows or one for each, as `(rows,)` limits."""
    limits = np.asarray(max_length)
    if limits.dtype.kind not in "iu" or limits.shape not in ((), (rows,)) or (limits < 0).any():
        raise UserError(f"max_length must be a whole number, 0 or more, got {shown(max_length)}.")
    return np.broadcast_to(limits, rows).astype("int32")


def width_for(limits: np.ndarray) -> int:
    return rounded_up(int(limits.max(initial=1)), 1)


def draws_for(inputs: np.ndarray, limits: np.ndarray, seed: int | None) -> np.ndarray:
    """The numbers by which `rnnzoo.search.sample` continues each row of padded ids."""
    seeds = row_seeds(seed, (row[row != 0].tolist() for row in inputs))
    return draws_of(seeds, width_for(limits))


def run_search(
    model: keras.Model,
    key: Hashable,
    search: Callable[..., Any],
    arrays: list[np.ndarray],
    shared: np.ndarray,
    batch_size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and the scores of `search(*some rows of arrays, shared)`, for all rows.

    Decoding is sequential, so the other cores get other rows. `shared` goes to each part whole.
    """
    threads = usable_cores() if fast_path("float32") else 1
    size = min(batch_size, max(-(-len(arrays[0]) // threads), _FEWEST_ROWS))
    parts = list(in_batches(arrays, size))

    def decode(part: Any) -> Any:
        return infer(model, key, search, *part, shared)

    if threads == 1 or len(parts) == 1:
        return concatenated(list(map(decode, parts)))
    with ThreadPoolExecutor(threads) as pool:
        return concatenated(list(pool.map(decode, parts)))


def without_end_padding(ids: np.ndarray) -> np.ndarray:
    return ids[..., : np.count_nonzero(ids, axis=-1).max(initial=0)]
