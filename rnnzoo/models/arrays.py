"""NumPy arrays in the structure of a model's inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from keras import ops, tree

from rnnzoo.errors import UserError
from rnnzoo.nn import backend


def to_numpy(data: Any) -> Any:
    """NumPy arrays in place of eager tensors and pandas tables, in the shapes that Keras gives."""
    if isinstance(data, dict):
        return {key: to_numpy(part) for key, part in data.items()}
    if type(data) in (list, tuple) and len(data) <= 3:  # Longer ones hold rows, and not inputs.
        return type(data)(map(to_numpy, data))
    if hasattr(data, "to_numpy") and (table := data.to_numpy()).dtype.kind in "biuf":
        return table.reshape(len(table), -1) if table.ndim == 1 and len(table) else table
    return ops.convert_to_numpy(data) if backend.is_eager_array(data) else data


def as_array(value: Any) -> np.ndarray:
    return np.asarray(ops.convert_to_numpy(value) if ops.is_tensor(value) else value)


def rows_of(arrays: Any, rows: Any) -> Any:
    return tree.map_structure(lambda array: array[rows], arrays)


def in_batches(arrays: Any, batch_size: int) -> Iterator[Any]:
    """Cut a structure of arrays along its first axis. Empty arrays give one empty batch."""
    for begin in range(0, max(len(tree.flatten(arrays)[0]), 1), batch_size):
        yield rows_of(arrays, slice(begin, begin + batch_size))


def as_arrays(x: Any, like: Any) -> Any:
    """Turn lists, arrays or tensors into NumPy arrays with the structure of the inputs `like`."""

    def array(value: Any, symbol: Any) -> np.ndarray:
        value = as_array(value)
        if value.ndim != len(symbol.shape):
            raise UserError(f"Expected an array of shape {symbol.shape}, got shape {value.shape}.")
        converted = value.astype(symbol.dtype)
        if converted.dtype.kind == "i" and not np.array_equal(converted, value):
            raise UserError("Ids must be whole numbers that fit in 32 bits.")
        return converted

    if isinstance(like, dict):
        if not isinstance(x, dict) or not like.keys() <= x.keys():
            raise UserError(f"This model takes a dict with the keys {', '.join(like)}.")
        return {key: array(x[key], symbol) for key, symbol in like.items()}
    if isinstance(like, list | tuple):
        return [array(value, symbol) for value, symbol in zip(x, like, strict=True)]
    return array(x, like)


def concatenated(batches: list[Any]) -> Any:
    """Join the batches' results along the first axis."""
    return tree.map_structure(lambda *parts: np.concatenate(parts), *batches)
