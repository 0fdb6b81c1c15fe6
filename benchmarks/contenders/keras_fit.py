"""Timing `fit` over a list of batches, on any Keras."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks.contenders.harness import Batch


def fitting(model: Any, batches: Sequence[Batch]) -> Callable[[], Any]:
    if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        return lambda: model.fit(
            itertools.cycle(batches), steps_per_epoch=len(batches), verbose=0, shuffle=False
        )
    import tensorflow as tf

    specs = tf.nest.map_structure(lambda x: tf.TensorSpec([None] * x.ndim, x.dtype), batches[0])
    dataset = tf.data.Dataset.from_generator(lambda: batches, output_signature=specs)
    dataset = dataset.apply(tf.data.experimental.assert_cardinality(len(batches))).cache()
    return lambda: model.fit(dataset, shuffle=False, verbose=0)
