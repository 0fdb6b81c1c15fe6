"""Running a model's graph with few threads for each operation, and no setting of the process.

TensorFlow shares every operation among all cores. A recurrent step is too small for that: the
threads spend longer on waiting for each other than on the work.
"""

import math
import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import tensorflow as tf

from rnnzoo.cores import threads_per_operation, usable_cores
from rnnzoo.nn import backend
from rnnzoo.nn.tf_feeding import has_no_strategy

_LARGE_STEP = 4_000_000
"""The `rows * units * units` above which a step gains by more threads."""
_USUAL_ROWS = 32


class Trace:
    """One graph for arguments that fit `specs`. Calling it skips all dispatch.

    If it is a function of `model`, it runs with few threads on the batches that gain.
    """

    def __init__(self, function: Callable[..., Any], specs: Any, model: keras.Model | None) -> None:
        self._specs, self._most_rows = specs, _most_rows(model)
        self._plain = self._traced(function)
        self.graph = self._plain.graph

    def __call__(self, *arguments: Any) -> Any:
        gains = self._most_rows and _rows(arguments) <= self._most_rows
        return (self._limited if gains else self._plain)(*arguments)

    @cached_property
    def _limited(self) -> Any:
        return self._traced(lambda *arguments: _with_few_threads(self._plain, arguments))

    def _traced(self, function: Callable[..., Any]) -> Any:
        graphs = tf.function(function, input_signature=self._specs, autograph=False)
        return graphs.get_concrete_function()


def in_graph(model: keras.Model, step: Callable[[Any], Any], data: Any) -> Any:
    """`step(data)`, in a graph that Keras is tracing, with few threads if its batches gain."""
    is_plain = all(isinstance(part, tf.Tensor) for part in tf.nest.flatten(data))
    if tf.executing_eagerly() or not is_plain or not 0 < _rows(data) <= _most_rows(model):
        return step(data)
    return _with_few_threads(tf.function(step, autograph=False), [data])


def has_default_threads() -> bool:
    """Whether the process has left the threads for each operation to TensorFlow."""
    chosen = tf.config.threading.get_intra_op_parallelism_threads()
    return not chosen and os.environ.get("TF_NUM_INTRAOP_THREADS", "0") == "0"


def _rows(arguments: Any) -> int:
    return tf.nest.flatten(arguments)[0].shape[0] or _USUAL_ROWS


def _most_rows(model: Any) -> float:
    """The largest batch that gains. It is 0 unless a built recurrent model has default threads."""
    hparams = model.recipe.hparams if hasattr(model, "recipe") else {}
    if (
        "cell" not in hparams
        or "units" not in hparams
        or hparams.get("context_dim")  # It may hold a transformer.
        or not has_default_threads()
        or not has_no_strategy(model)
        or not backend.fast_path("float32")
    ):
        return 0
    directions_fill_the_cores = hparams.get("bidirectional") and usable_cores() <= 2
    return math.inf if directions_fill_the_cores else _LARGE_STEP / hparams["units"] ** 2


def _with_few_threads(function: Any, arguments: Any) -> Any:
    """Call a `tf.function` inside a graph. Of all operations, only `MapDefun` takes a limit.

    With a single element to map over, nothing runs twice or side by side, so state is safe.
    """
    results = []

    @tf.function(autograph=False)
    def for_the_one_element(element: tf.Tensor) -> list[tf.Tensor]:
        results.append(function(*arguments))
        return tf.nest.flatten(results[-1])

    graph = for_the_one_element.get_concrete_function(tf.TensorSpec([]))
    outputs = tf.raw_ops.MapDefun(
        arguments=[tf.zeros([1])],
        captured_inputs=graph.captured_inputs,
        output_types=[each.dtype for each in graph.outputs],
        output_shapes=[each.shape for each in graph.outputs],
        f=graph,
        max_intra_op_parallelism=threads_per_operation(),
    )
    return tf.nest.pack_sequence_as(results[-1], [each[0] for each in outputs])
