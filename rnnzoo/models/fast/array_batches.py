"""`fit` on NumPy arrays, without `tf.data`'s set-up and its cost for each batch.

Keras's loop still runs, with its callbacks. It reads a dataset of batch indices, and the step
function cuts each batch from the arrays. Keras 3.16.0 would also give all epochs the same order.
"""

import math
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import keras
import numpy as np
from keras import tree

from rnnzoo.models.arrays import rows_of
from rnnzoo.models.fast.step_function import StepFunction, batch_indices, runs_as_one_graph
from rnnzoo.models.introspection import fits_inputs, is_stock

BATCH_SIZE = 32


def has_array_fast_path(model: keras.Model, x: Any, *others: Any) -> bool:
    """Whether these are NumPy arrays for a stock model. Keras handles all else, errors too."""
    if not runs_as_one_graph(model) or not is_stock(model) or not fits_inputs(model, x):
        return False
    arrays = [*tree.flatten(x), *(other for other in others if other is not None)]
    return all(
        type(array) in (np.ndarray, np.memmap)
        and array.dtype.kind in "biuf"
        and array.shape[:1] == arrays[0].shape[:1] != (0,)
        for array in arrays
    )


@contextmanager
def with_indexed_batches(model: keras.Model, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """`fit`'s arguments, with datasets of batch indices in place of arrays where it can."""
    x, y, weights = (arguments[name] for name in ("x", "y", "sample_weight"))
    class_weight, held_out = arguments["class_weight"], arguments["validation_data"]
    is_fast = y is not None and has_array_fast_path(model, x, y, weights)
    is_unusual = arguments["shuffle"] == "batch" or class_weight is not None and weights is not None
    if not is_fast or not _has_step_functions(model) or is_unusual:
        yield arguments
        return
    data, count = keras.utils.pack_x_y_sample_weight(x, y, weights), len(y)
    if arguments["validation_split"] and held_out is None:
        count = math.floor(count * (1 - arguments["validation_split"]))
        if not 0 < count < len(y):
            yield arguments
            return
        data, held_out = rows_of(data, slice(count)), rows_of(data, slice(count, None))
    if class_weight is not None:
        data = (*data, _class_weights(data[1], class_weight))
    size = arguments["batch_size"]
    held_out_size = arguments["validation_batch_size"] or size
    with ExitStack() as stack:
        batches = _batches(data, size, arguments["steps_per_epoch"], arguments["shuffle"])
        changes = {"x": stack.enter_context(batches), "validation_batch_size": held_out_size}
        if isinstance(held_out, list | tuple) and len(held_out) in (2, 3):
            held_out = keras.utils.pack_x_y_sample_weight(*held_out)
            if has_array_fast_path(model, *held_out) and len(held_out) > 1:
                batches = _batches(held_out, held_out_size, arguments["validation_steps"], False)
                held_out = stack.enter_context(batches)
        unset = dict.fromkeys(("y", "sample_weight", "class_weight", "batch_size"))
        changes |= {"validation_data": held_out, "validation_split": 0.0, "shuffle": False}
        yield arguments | unset | changes


def _has_step_functions(model: keras.Model) -> bool:
    """Whether its step functions are ours. They are not if they were made in eager mode."""
    if not model.compiled:
        return False
    model.make_train_function()
    model.make_test_function()
    return all(isinstance(f, StepFunction) for f in (model.train_function, model.test_function))


def _class_weights(y: np.ndarray, class_weight: dict[int, float]) -> np.ndarray:
    classes = y.argmax(axis=1) if y.ndim > 1 and y.shape[1] > 1 else np.rint(y.ravel())
    found, which = np.unique(classes, return_inverse=True)
    return np.array([class_weight.get(int(each), 1.0) for each in found], "float32")[which]


def _batches(data: Any, size: int | None, steps_asked: int | None, shuffle: bool) -> Any:
    order = np.arange(len(data[1]))
    size = size or (math.ceil(len(order) / steps_asked) if steps_asked else BATCH_SIZE)
    # Seeded as Keras's layers are: by `keras.utils.set_random_seed`, or else at random.
    rng = np.random.default_rng(random.getrandbits(64)) if shuffle else None

    def batch(number: int) -> Any:
        if rng and number == 0:
            rng.shuffle(order)
        return rows_of(data, order[number * size : (number + 1) * size])

    return batch_indices(batch, math.ceil(len(order) / size))
