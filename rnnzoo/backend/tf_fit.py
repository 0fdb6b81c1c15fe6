"""A cheaper way for `Model.fit` to call `train_step` on TensorFlow."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


def direct_steps(model: keras.Model, stock: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Trace once for the data's own signature, and call that trace with each batch.

    Keras's `stock` function traces up to three times, and spends a twentieth of a step on choosing
    among the traces. It still serves every case but the plain one.
    """
    traces: dict[Any, Any] = {}
    plain = not (model.run_eagerly or model.jit_compile) and model.steps_per_execution == 1

    def step(iterator: Any) -> Any:
        if not plain or not isinstance(iterator, tf.data.Iterator):
            return stock(iterator)
        specs = iterator.element_spec
        if not all(isinstance(spec, tf.TensorSpec) for spec in tf.nest.flatten(specs)):
            return stock(iterator)
        if (key := str(specs)) not in traces:
            traced = tf.function(model.train_step, input_signature=[specs])
            traces[key] = traced.get_concrete_function()
        return traces[key](next(iterator))

    default_strategy = model.distribute_strategy is tf.distribute.get_strategy()
    return step if default_strategy and not tf.distribute.has_strategy() else stock
