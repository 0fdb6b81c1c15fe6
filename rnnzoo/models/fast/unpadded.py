"""Running a stock model on a batch's real steps alone.

About two thirds of a random batch of texts is padding. The real steps are concatenated as one row,
which position-wise layers treat as an ordinary batch. The other layers ask for the active packing.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops, tree

from rnnzoo.layers.decoding.decoder import Decoder
from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.layers.pooling import Concatenation
from rnnzoo.models.introspection import fits_inputs, is_stock, map_steps, steps_input
from rnnzoo.nn import backend
from rnnzoo.nn.id_checks import require_same_steps
from rnnzoo.nn.packing import packing_for, unpacked_lazily


def runs_unpadded(model: keras.Model, training: bool) -> bool:
    """Whether it has steps, and each of its layers can take them as one flat row here."""
    return (
        backend.uses_kernels("float32", training)
        and is_stock(model)
        and any(isinstance(layer, PaddingMask) for layer in model.layers)
        and all(map(_takes_one_row, model.layers))
    )


def _takes_one_row(layer: keras.Layer) -> bool:
    shares_noise = getattr(layer, "noise_shape", None)  # Variational dropout, in formats 1 and 2.
    needs_rows = isinstance(layer, Concatenation | Decoder)
    return layer.compute_dtype == "float32" and not needs_rows and not shares_noise


def without_padding(
    model: keras.Model, layers: Callable[[Any], Any], x: Any, training: bool
) -> Any:
    """`layers(x)`, except that the outputs under padding are undefined."""
    if not runs_unpadded(model, training) or not fits_inputs(model, x):
        return layers(x)
    x = tree.map_structure(lambda part, symbol: ops.cast(part, symbol.dtype), x, model.input)
    mask = model.get_layer("mask").call(steps_input(x))
    packing = packing_for(mask, "float32", training)
    if isinstance(x, dict):
        x = map_steps(lambda part: require_same_steps(part, mask, part, "All inputs"), x)
    packed = map_steps(packing.pack, x)
    with packing.activated():
        outputs = layers(packed)
    if not isinstance(outputs, dict):
        return unpacked_lazily(outputs, packing) if len(outputs.shape) == 3 else outputs
    key = "logits" if "logits" in outputs else "emissions"
    return outputs | {key: packing.unpack(outputs[key]), "mask": mask}
