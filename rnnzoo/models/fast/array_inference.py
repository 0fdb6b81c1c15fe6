"""`predict` and `evaluate` on NumPy arrays, for a stock model and without callbacks.

A row's output does not depend on its batch, so the rows are bucketed by length.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import numpy as np
from keras import tree

from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.models.arrays import as_arrays, rows_of
from rnnzoo.models.fast.array_batches import BATCH_SIZE
from rnnzoo.models.introspection import map_steps, steps_input
from rnnzoo.nn import backend
from rnnzoo.nn.compiling import infer

_GROUP_STEPS = 16_384
"""With this many, a call's fixed cost is small, and its arrays still fit the processor's cache."""
_GROUP_NUMBERS = 8_000_000
"""The most values in a layer's output. A very wide model gets fewer steps."""


class _Buckets:
    """The rows in buckets, each with the number of columns that it needs.

    A `batch_size` limits memory as in Keras: no bucket has more steps than that many padded rows.
    """

    def __init__(self, model: keras.Model, x: Any, batch_size: int | None, regroup: bool) -> None:
        lead = tree.flatten(steps_input(x))[0]
        self.count, self._size = len(lead), batch_size or BATCH_SIZE
        masks = [layer for layer in model.layers if isinstance(layer, PaddingMask)]
        self._has_steps = bool(masks) and not isinstance(x, list | tuple)
        width = lead.shape[1] if masks else 1
        self._widths = np.full(self.count, width)
        if self._has_steps and width and self.count > 1:
            self._widths = masks[0].used_widths(steps_input(x))
        self._width, self._regroups = width, regroup and not isinstance(x, list | tuple)
        sizes = [model.recipe.hparams.get(key, 1) for key in ("units", "input_dim")]
        by_step = (each.shape[2] or 1 for each in model.outputs if len(each.shape) == 3)
        widest = max(*sizes, *by_step)
        asked = batch_size * width if batch_size else _GROUP_STEPS
        self._most_steps = min(asked, _GROUP_STEPS, _GROUP_NUMBERS // widest)

    def __iter__(self) -> Iterator[tuple[np.ndarray, int]]:
        """Each bucket's rows, and how many of their last columns are only padding."""
        order = np.argsort(-self._widths, kind="stable") if self._regroups else None
        begin = 0
        while begin < self.count:
            size = self._size
            if order is not None:
                longest = max(self._widths[order[begin]], 1)
                size = max(self._most_steps // longest, min(size, 16))
            end = min(begin + size, self.count)
            rows, begin = np.arange(begin, end) if order is None else order[begin:end], end
            yield rows, self._width - max(self._widths[rows].max(), 1) if self._has_steps else 0

    def progress(self, verbose: Any) -> Callable[..., None]:
        """A function of the rows done and the logs, which shows Keras's bar and its steps."""
        if not verbose:
            return lambda *_: None
        steps = math.ceil(self.count / self._size)
        bar = keras.utils.Progbar(steps, verbose=1 if verbose == "auto" else verbose)

        def show(done: int, logs: dict[str, float]) -> None:
            bar.stateful_metrics |= logs.keys()
            is_over = done == self.count
            bar.update(steps if is_over else done // self._size, list(logs.items()), is_over)

        return show


def _cut(array: np.ndarray, spare: int) -> np.ndarray:
    """Drop `spare` last columns. Arrays of unequal width stay so, and the model refuses them."""
    return array[:, : max(array.shape[1] - spare, 0)] if spare > 0 else array


def _cut_inputs(x: Any, rows: np.ndarray, spare: int) -> Any:
    return rows_of(map_steps(lambda part: _cut(part, spare), x), rows)


def run_bucketed(
    model: keras.Model,
    key: str,
    function: Callable[[Any], Any],
    x: Any,
    batch_size: int | None,
    verbose: Any = 0,
    by_step: bool = False,
    fill: int = 0,
) -> np.ndarray:
    """Run a function on all rows. If its outputs are `by_step`, their padding is `fill`."""
    from rnnzoo.nn.tf.calling import kernel_threads

    buckets = _Buckets(model, x, batch_size, regroup=True)
    parts, show = list(buckets), buckets.progress(verbose)

    def run(part: tuple[np.ndarray, int]) -> np.ndarray:
        return infer(model, key, function, as_arrays(_cut_inputs(x, *part), model.input))

    results, done = None, 0
    has_several = len(parts) > 1 and backend.fast_path("float32")
    threads = min(kernel_threads(), len(parts)) if has_several else 1
    pool = ThreadPoolExecutor(threads)
    try:
        outputs = (pool.map if threads > 1 else map)(run, parts)
        for (rows, spare), found in zip(parts, outputs, strict=True):
            spare = max(spare, 0) * by_step
            if results is None:
                shape = (buckets.count, found.shape[1] + spare, *found.shape[2:])
                results = np.full(shape, fill, found.dtype)
            results[rows, : found.shape[1]] = found
            show(done := done + len(rows), {})
    finally:
        pool.shutdown(cancel_futures=True)
    assert results is not None
    return results


def evaluate(
    model: keras.Model, data: tuple[Any, ...], batch_size: int | None, verbose: Any, regroup: bool
) -> dict[str, Any]:
    """Unless `regroup` is allowed, the batches are Keras's, for metrics that depend on them."""
    x, y, *weights = data
    buckets, done = _Buckets(model, x, batch_size, regroup), 0
    show = buckets.progress(verbose)
    model.make_test_function()
    model.reset_metrics()
    for rows, spare in buckets:
        inputs = _cut_inputs(x, rows, spare)
        labels = _cut(y, spare * (model.has_step_labels and y.ndim > 1))[rows]
        logs = model.test_function(iter([(inputs, labels, *(each[rows] for each in weights))]))
        show(done := done + len(rows), logs)
    found = tree.map_structure(np.asarray, model.get_metrics_result())
    return {name: value if value.ndim else float(value) for name, value in found.items()}
