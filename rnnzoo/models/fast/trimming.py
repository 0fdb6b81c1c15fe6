"""Trimming the trailing columns of a batch that hold only padding.

`fit` cuts its batches from one array, which is as wide as the longest row of all the data.
"""

from typing import Any

import keras
from keras import ops

from rnnzoo.models.fast.unpadded import runs_unpadded
from rnnzoo.models.introspection import fits_inputs, is_stock_recurrent, map_steps, steps_input
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor


def trimmed(model: keras.Model, data: Any) -> Any:
    """Trim a stock recurrent model's batch. Any other model may depend on the width."""
    if not is_stock_recurrent(model) or not backend.allows_dynamic_shapes():
        return data
    if not model.has_step_labels and runs_unpadded(model, training=True):
        return data  # Nothing as wide as the batch is ever made.
    x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
    if y is None or not fits_inputs(model, x) or model.has_step_labels and len(y.shape) < 2:
        return data  # The model reports the mismatch.
    if isinstance(x, list | tuple):
        source, target_in = x
        spare = _spare_columns(ops.not_equal(target_in, 0))
        x = _cut(source, _spare_columns(ops.not_equal(source, 0))), _cut(target_in, spare)
    else:
        spare = _spare_columns(model.get_layer("mask")(steps_input(x)))
        x = map_steps(lambda part: _cut(part, spare), x)
    y = _cut(y, spare) if model.has_step_labels else y
    return keras.utils.pack_x_y_sample_weight(x, y, weights)


def _spare_columns(mask: Tensor) -> Tensor:
    """At least one column is kept."""
    columns_after = ops.flip(ops.arange(ops.shape(mask)[1], dtype="int32"))
    all_but_one = ops.maximum(ops.shape(mask)[1] - 1, 0)
    spare = ops.where(ops.any(mask, axis=0), columns_after, all_but_one)
    return ops.min(spare, initial=all_but_one)


def _cut(x: Tensor, spare: Tensor) -> Tensor:
    """Drop `spare` last columns. Arrays of unequal width stay so, and the model refuses them."""
    return x[:, : ops.maximum(ops.shape(x)[1] - spare, 0)]
