"""Inputs on which to compare an export with its source, and the comparison."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import tree

from rnnzoo.errors import UserError
from rnnzoo.features.words import words_of
from rnnzoo.layers.pooling import Concatenation
from rnnzoo.models.base import ZooModel
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.pipeline.pipeline import Pipeline

TOLERANCE = 1e-3
_MISMATCH = "The export does not give the source model's outputs, so nothing was written."


def search_of(metadata: dict[str, Any]) -> dict[str, Any]:
    """How an export decodes: as its pipeline does, or greedily for a plain model."""
    return metadata.get("own", {}).get("search", {"beam_size": 1, "length_penalty": 1.0})


def predictions_of(model: keras.Model, x: Any, outputs: Any) -> Any:
    """What `predict` gives, for a user's plain Keras model too."""
    return model.predictions(x, outputs) if isinstance(model, ZooModel) else outputs


def inference_inputs(model: keras.Model) -> Any:
    """A seq2seq model generates from its source alone."""
    return model.input[0] if isinstance(model, Seq2Seq) else model.input


def id_probes(model: keras.Model) -> Iterator[Any]:
    """Seeded batches of several sizes, with padding on all sides and an empty row."""
    rng = np.random.default_rng(0)
    sizes = [getattr(x, "vocab_size", None) or getattr(x, "input_dim", 0) for x in model.layers]
    longest = min((x.length for x in model.layers if isinstance(x, Concatenation)), default=24)

    def readers(symbol: Any, attribute: str) -> list[Any]:
        """That attribute of the layers that read an input."""
        having = (layer for layer in model.layers if hasattr(layer, attribute))
        return [getattr(x, attribute) for x in having if tree.flatten(x.input)[0] is symbol]

    for batch, time in ((1, 1), (3, min(7, longest)), (16, min(24, longest))):
        real = rng.random((batch, time)) < (0.8 if batch > 1 else 1)
        real[2:3] = False

        def array(symbol: Any, real: np.ndarray = real) -> np.ndarray:
            free = (*real.shape, 6)
            shape = [size or given for size, given in zip(symbol.shape, free, strict=False)]
            if "float" in symbol.dtype:
                values = rng.normal(size=shape).astype(symbol.dtype)
                for pad in set(readers(symbol, "mask_value")) - {None}:
                    values[~real] = pad
                return values
            size = min(readers(symbol, "vocab_size") or filter(None, sizes), default=2)
            ids = rng.integers(1, size, shape).astype(symbol.dtype)
            if shape[1:2] == [real.shape[1]]:
                ids[~real] = 0
            return ids

        yield tree.map_structure(array, inference_inputs(model))


def text_probes(pipeline: Pipeline) -> list[Any]:
    """Seeded batches of words in and out of the vocabulary, with an empty row."""
    rng = np.random.default_rng(0)
    vocabulary = words_of(pipeline.input.features).vocabulary
    words = [*list(vocabulary.unhashed())[:2000], "Unseen", "wörd", "北", "42", "x" * 40, "."]
    longest = min(pipeline.input.max_tokens, 24)
    lengths = ([1], [min(7, longest), 1, 0], rng.integers(1, longest + 1, 16))
    return [
        pipeline.encode([[words[n] for n in rng.integers(len(words), size=size)] for size in sizes])
        for sizes in lengths
    ]


def require_same_step(step: Any, model: keras.Model, x: Any, tolerance: float) -> None:
    """Compare the states after a second chunk."""
    state = model.step(x)[1]
    # Between these bounds, the scores of forbidden tags hide no other difference.
    found, wanted = (np.clip(each(x, state)[1], -1e3, 1e3) for each in (step, model.step))
    require_close(found, wanted, tolerance)


def require_close(found: np.ndarray, wanted: np.ndarray, tolerance: float) -> None:
    """`tolerance` bounds the norm of the difference, as a share of the source's norm."""
    limit = tolerance * np.linalg.norm(wanted) + 1e-5
    if found.shape != wanted.shape or not np.linalg.norm(found - wanted) <= limit:
        raise UserError(_MISMATCH)


def require_equal(found: np.ndarray, wanted: np.ndarray) -> None:
    if not np.array_equal(found, wanted):
        raise UserError(_MISMATCH)
