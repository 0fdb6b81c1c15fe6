"""From a dict of arrays to a model's input, with shapes bucketed where each is compiled."""

from typing import Any

import numpy as np

from rnnzoo.nn.backend import compiles_each_shape


def as_model_input(arrays: dict[str, np.ndarray]) -> Any:
    """One array, a seq2seq model's pair, or a dict of several."""
    if "target_in" in arrays:
        return arrays["tokens"], arrays["target_in"]
    return arrays if len(arrays) > 1 else next(iter(arrays.values()))


def rounded_up(size: int, smallest: int = 8) -> int:
    """The next power of two where each shape is compiled, and else the size itself."""
    return max(smallest, 1 << (int(size) - 1).bit_length()) if compiles_each_shape() else size


def with_bucketed_shapes(
    arrays: dict[str, np.ndarray], min_rows: int | None = None
) -> dict[str, np.ndarray]:
    """Pad steps and letters with zeros, and with `min_rows` the rows too."""
    if not compiles_each_shape():
        return arrays

    def padded(name: str, x: np.ndarray) -> np.ndarray:
        sizes = [rounded_up(size) for size in x.shape]
        if name in ("pieces", "piece_words"):  # Most texts fit one window, and each is costly.
            sizes[1] = rounded_up(x.shape[1], 1)
        sizes[0] = rounded_up(len(x), min_rows) if min_rows else len(x)
        if x.ndim == 3 and x.dtype.kind != "i":  # The last axis of features and tag sets is fixed.
            sizes[2] = x.shape[2]
        return np.pad(x, [(0, new - old) for new, old in zip(sizes, x.shape, strict=True)])

    return {name: padded(name, x) if x.ndim else x for name, x in arrays.items()}
