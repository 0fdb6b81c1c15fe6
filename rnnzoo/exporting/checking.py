"""Inputs on which to compare an export with its source, and the comparison."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import tree

from rnnzoo.errors import UserError

TOLERANCE = 1e-3

_TABLES = {
    "chars": "char_encoder",
    "casing": "case_embedding",
    "vectors": "fixed_vectors",
}


def probes(model: keras.Model, inputs: Any = None) -> Iterator[Any]:
    """Seeded batches of several sizes, with padding on all sides and an empty row."""
    rng = np.random.default_rng(0)
    layers = {layer.name: layer for layer in model.layers}
    sizes = [getattr(x, "vocab_size", None) or getattr(x, "input_dim", 0) for x in model.layers]
    default_size = getattr(
        layers.get("embedding"), "vocab_size", min(filter(None, sizes), default=2)
    )
    for batch, time in ((1, 1), (3, 7), (16, 24)):
        time = min(time, getattr(layers.get("pooling"), "length", time))
        real = rng.random((batch, time)) < (0.8 if batch > 1 else 1)
        real[2:3] = False

        def array(symbol: Any, real: np.ndarray = real) -> np.ndarray:
            free = (*real.shape, 6)
            shape = [size or given for size, given in zip(symbol.shape, free, strict=False)]
            if "float" in symbol.dtype:
                values = rng.normal(size=shape).astype(symbol.dtype)
                if (pad := getattr(layers.get("mask"), "mask_value", None)) is not None:
                    values[~real] = pad
                return values
            size = getattr(layers.get(_TABLES.get(symbol.name)), "vocab_size", default_size)
            ids = rng.integers(1, size, shape).astype(symbol.dtype)
            if shape[1:2] == [real.shape[1]]:
                ids[~real] = 0
            return ids

        yield tree.map_structure(array, model.input if inputs is None else inputs)


def require_close(found: np.ndarray, wanted: np.ndarray, tolerance: float) -> None:
    """`tolerance` bounds the norm of the difference, as a share of the source's norm."""
    same_shape = found.shape == wanted.shape
    if (
        not same_shape
        or not np.linalg.norm(found - wanted) <= tolerance * np.linalg.norm(wanted) + 1e-5
    ):
        _mismatch()


def require_equal(found: np.ndarray, wanted: np.ndarray) -> None:
    if not np.array_equal(found, wanted):
        _mismatch()


def _mismatch() -> None:
    raise UserError("The export does not give the source model's outputs, so nothing was written.")
