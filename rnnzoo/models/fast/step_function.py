"""What `fit`, `evaluate` and the `*_on_batch` methods call for each step, on TensorFlow."""

import itertools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import keras
import numpy as np

from rnnzoo.models.introspection import fits_inputs, is_stock, is_stock_recurrent
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.compiling import traced

_SMALL_STEP = 4_000_000
"""The `rows * dense weights` of an MLP's step above which it gains by more threads."""
_USUAL_ROWS = 32
_MOST_BATCHES = 2**32
_sources: dict[int, Callable[[int], Any]] = {}
_source_numbers = itertools.count(1)


class _Spec(NamedTuple):
    """A `tf.TensorSpec`, but quick to make and to compare."""

    shape: tuple[int | None, ...]
    dtype: Any


def runs_as_one_graph(model: keras.Model) -> bool:
    """Whether its steps are single TensorFlow graphs, without XLA or a distribution strategy."""
    if backend.NAME != "tensorflow":
        return False
    from rnnzoo.nn.tf.feeding import has_no_strategy

    is_compiled_plainly = not (model.run_eagerly or model.jit_compile)
    return has_no_strategy(model) and is_compiled_plainly and model.steps_per_execution == 1


@contextmanager
def batch_indices(batch: Callable[[int], Any], count: int) -> Iterator[Any]:
    """A dataset of indices, for which a `StepFunction` takes `batch(0)`, `batch(1)` and so on."""
    import tensorflow as tf

    source, options = next(_source_numbers), tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.apply_default_optimizations = False
    _sources[source], first = batch, source * _MOST_BATCHES
    try:
        yield tf.data.Dataset.range(first, first + count).with_options(options)
    finally:
        del _sources[source]


class StepFunction:
    """A model's step, traced once for each input signature.

    Keras's function traces up to three times, and is slow to choose among the traces. It still
    handles unusual batches, such as ragged or sparse ones.
    """

    def __init__(self, model: keras.Model, step: Callable[[Any], Any], fallback: Any) -> None:
        self._model, self._step, self._fallback = model, step, fallback
        self._takes_any_width = is_stock(model)
        self._most_small_rows = 0
        if self._takes_any_width and not is_stock_recurrent(model):
            dense = (x.count_params() for x in model.layers if isinstance(x, keras.layers.Dense))
            self._most_small_rows = _SMALL_STEP // sum(dense)
        self._traces: dict[Hashable, Any] = {}
        self._readers: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def __call__(self, iterator: Any) -> Any:
        import tensorflow as tf

        if not isinstance(iterator, tf.data.Iterator):
            batch = next(iterator)
            is_plain = self._takes_any_width and fits_inputs(self._model, batch[0])
            return self._on_arrays(batch) if is_plain else self._fallback(iter([batch]))
        if iterator not in self._readers:
            specs = iterator.element_spec
            if not all(isinstance(spec, tf.TensorSpec) for spec in tf.nest.flatten(specs)):
                return self._fallback(iterator)
            self._readers[iterator] = self._reader(iterator, specs)
        return self._readers[iterator](iterator)

    def run_traced(self, action: Callable[[], None], version: Hashable) -> None:
        """Run an action on the model's variables, traced again whenever `version` is new."""
        if (key := (action.__name__, version)) not in self._traces:
            self._traces[key] = traced(action, [])
        self._traces[key]()

    def _reader(self, iterator: Any, specs: Any) -> Callable[[Any], Any]:
        """A function that takes the next step from this iterator."""
        import tensorflow as tf

        if _sources and specs == tf.TensorSpec([], tf.int64):
            source, first = divmod(int(next(iterator)), _MOST_BATCHES)
            numbers = itertools.count(first)  # Keras knows where they end.
            return lambda _: self._on_arrays(_sources[source](next(numbers)))
        kinds = tf.nest.flatten(specs)
        rows = kinds[0].shape[0] if kinds[0].shape.rank else None
        trace = self._trace(str(specs), specs, kinds, rows or _USUAL_ROWS)
        return lambda iterator: trace(*tf.nest.flatten(next(iterator)))

    def _trace(self, key: Hashable, structure: Any, kinds: Any, rows: int) -> Any:
        """The step as a function of flat tensors, whose shapes and dtypes are `kinds`."""
        import tensorflow as tf

        from rnnzoo.nn.tf.threads import with_one_thread_each

        # The first batch decides, so that an epoch's short last one needs no second trace.
        if key not in self._traces:
            skeleton = tf.nest.map_structure(lambda _: None, structure)

            def step(*flat: Tensor) -> Any:
                return self._step(tf.nest.pack_sequence_as(skeleton, flat))

            is_small = rows <= self._most_small_rows and backend.fast_path("float32")
            specs = [tf.TensorSpec(kind.shape, kind.dtype) for kind in kinds]
            self._traces[key] = traced(with_one_thread_each(step) if is_small else step, specs)
        return self._traces[key]

    def _on_arrays(self, batch: Any) -> Any:
        """The inputs fit the model. Batch, time and letters may have any size."""
        import tensorflow as tf

        x, y, weights = keras.utils.unpack_x_y_sample_weight(batch)
        x = tuple(x) if isinstance(x, list) else x
        data = keras.utils.pack_x_y_sample_weight(x, y, weights)
        parts = tf.nest.flatten(data)
        if y is None or not all(isinstance(part, np.ndarray | tf.Tensor) for part in parts):
            return self._fallback(iter([batch]))
        shapes = [symbol.shape for symbol in self._model.inputs]
        free_axes = (1 + self._model.has_step_labels, 1)
        for part, free in zip(parts[len(shapes) :], free_axes, strict=False):
            shapes.append(tuple(None if n < free else size for n, size in enumerate(part.shape)))
        tensors = list(map(tf.constant, parts))
        kinds = tuple(map(_Spec, shapes, (tensor.dtype for tensor in tensors)))
        return self._trace(kinds, data, kinds, len(parts[0]))(*tensors)
