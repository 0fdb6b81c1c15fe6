"""A model's intermediate outputs: the head's input, and attention weights."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rnnzoo.errors import UserError
from rnnzoo.layers.pooling import Pooling
from rnnzoo.models.arrays import as_arrays, concatenated, in_batches, to_numpy
from rnnzoo.models.fast import array_inference
from rnnzoo.models.fast.array_batches import BATCH_SIZE, has_array_fast_path
from rnnzoo.models.fast.unpadded import without_padding
from rnnzoo.models.introspection import layers_by_name
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.packing import full_mask, masked, packing_for


def embed(model: keras.Model, x: Any, batch_size: int | None) -> np.ndarray:
    layers = layers_by_name(model)
    if "decoder" in layers:
        raise UserError("A seq2seq model has no single head whose input could be its vectors.")
    if isinstance(head := layers.get("head", model.layers[-1]), keras.Model):
        raise UserError("embed cannot reach the head of a model that has an encoder or is nested.")
    hidden, *given = tree.flatten(head.input)
    by_step = len(hidden.shape) > 2
    masks = [layers["mask"].output] if "mask" in layers else given
    if by_step and masks:
        return _computed(model, "embed", [hidden, *masks], masked, x, batch_size, by_step)
    return _computed(model, "embed", [hidden], lambda vectors: vectors, x, batch_size, by_step)


def attention_weights(model: keras.Model, x: Any, batch_size: int | None) -> np.ndarray:
    if (pooling := attention_pooling(model)) is None:
        raise UserError("This model has no attention. Build it with pooling='attention'.")

    def weights(steps: Tensor, mask: Tensor = None) -> Tensor:
        mask = full_mask(steps) if mask is None else mask
        packing = packing_for(mask, steps.dtype)
        return packing.unpack(pooling.attention(packing.pack(steps), packing)[0])

    symbols = tree.flatten(pooling.input)
    return _computed(model, "attention", symbols, weights, x, batch_size, True)[..., 0]


def attention_pooling(model: keras.Model) -> Pooling | None:
    found = (layer for layer in model.layers if isinstance(layer, Pooling))
    return next((layer for layer in found if layer.mode == "attention"), None)


def _computed(
    model: keras.Model,
    key: str,
    symbols: list[Any],
    finish: Callable[..., Tensor],
    x: Any,
    batch_size: int | None,
    by_step: bool,
) -> np.ndarray:
    """Evaluate some of the model's symbolic tensors on `x`, and apply `finish` to them."""

    def function(x: Any) -> Tensor:
        inner = keras.Function(model.input, symbols)
        found = without_padding(model, lambda x: finish(*inner.call(x)), x, training=False)
        return ops.cast(found, "float32")

    x = as_arrays(to_numpy(x), model.input)
    if has_array_fast_path(model, x):
        return array_inference.run_bucketed(model, key, function, x, batch_size, by_step=by_step)
    batches = in_batches(x, batch_size or BATCH_SIZE)
    return concatenated([infer(model, key, function, batch) for batch in batches])
