"""`adapt`: fitting a model's standardisation layers to its training data."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import keras
import numpy as np
from keras import ops

from rnnzoo.errors import UserError
from rnnzoo.layers.scaling import MISSING_FEATURE, MISSING_READING, Scaling
from rnnzoo.models.arrays import as_array, rows_of
from rnnzoo.models.introspection import layers_by_name

MISSING_TARGET = "A target is NaN or infinite. Leave its example out."
MAX_BATCHES = 2000
MAX_NUMBERS = 20_000_000
"""A stream of batches may be endless, so it is read only up to either of these."""

_SCALED = {
    "reading_scaling": "readings",
    "feature_scaling": "features",
    "target_scaling": "targets",
}
_CHUNK_NUMBERS = 1_000_000
_LEAST_CORRELATION = 0.7  # For an output to get a skip connection from an input.
_MOST_ROUNDING = 0.25  # As a share of a column's usual change.


class _Moments:
    """Running statistics of columns: their moments, float32's error, and step-to-step changes."""

    def __init__(self) -> None:
        self.count = self._change_count = 0
        self._origin = self._sums = self._squares = self._products = np.zeros(())
        self._lost = self._changes = np.zeros(())

    def add(self, rows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """Return the rows less the very first row, a shift that keeps the sums precise.

        `others` are the shifted rows of other columns, for `correlations`.
        """
        self._lost = self._lost + np.square(rows - rows.astype("float32")).sum(axis=0)
        self._origin = self._origin if self.count or not len(rows) else rows[0]
        rows, self.count = rows - self._origin, self.count + len(rows)
        self._sums = self._sums + rows.sum(axis=0)
        self._squares = self._squares + (rows * rows).sum(axis=0)
        if others is not None:
            self._products = self._products + others.T @ rows
        return rows

    def add_changes(self, changes: np.ndarray) -> None:
        self._changes = self._changes + np.square(changes).sum(axis=0)
        self._change_count += len(changes)

    def check_precision(self, what: str) -> None:
        """Refuse a column whose offset is so large that float32 loses its variation."""
        lost, mean = np.sqrt(self._lost / self.count), self.mean
        step = np.sqrt(self._changes / max(self._change_count, 1))
        detail = np.where(step > 0, np.minimum(step, self.spread), self.spread)
        for column in np.flatnonzero((lost > _MOST_ROUNDING * detail) & (detail > 0))[:1]:
            raise UserError(
                f"Column {column} of the {what} is near {mean[column]:,.0f} and varies by about "
                f"{detail[column]:.2g}, but float32 rounds it by {lost[column]:.2g}. Take "
                f"the offset off first: subtract {mean[column]:,.0f}, here and when predicting."
            )

    @property
    def mean(self) -> np.ndarray:
        return self._origin + self._sums / self.count

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation, or 0 if it is no more than float64's rounding."""
        found = np.sqrt(np.maximum(self._squares / self.count - (self._sums / self.count) ** 2, 0))
        return np.where(found > 1e-13 * np.abs(self.mean), found, 0)

    @property
    def deviation(self) -> np.ndarray:
        """It is 1 for a column that varies by no more than float32's rounding."""
        return np.where(self.spread > 1e-7 * np.abs(self.mean) + 1e-30, self.spread, 1)

    def correlations(self, others: "_Moments") -> np.ndarray:
        """`(others, columns)`."""
        covariances = self._products - np.outer(others._sums, self._sums) / self.count
        return covariances / self.count / np.outer(others.deviation, self.deviation)


def adapting_layers(model: keras.Model) -> list[Scaling]:
    return [layer for layer in model.layers if isinstance(layer, Scaling) and layer.adapts]


def adapt_if_new(model: keras.Model, x: Any, y: Any, held_out: float) -> Any:
    """Adapt on a model's first `fit`. Return `x`, with any batches that were read put back."""
    scalings = adapting_layers(model)
    is_new = scalings and model.compiled and not ops.convert_to_numpy(model.optimizer.iterations)
    has_labels = y is not None or not are_arrays(x)
    if is_new and has_labels and (unset := [each for each in scalings if each.is_identity]):
        batches: Any = first_batches(x, y, held_out)
        if isinstance(x, Iterator):
            batches = list(batches)
            x = (batch for batch in chain(batches, x))
        adapt(model, batches, unset)
    return x


def are_arrays(x: Any) -> bool:
    """Whether `x` holds a model's inputs, rather than a stream of batches."""
    return isinstance(x, dict) or hasattr(x, "shape")


def first_batches(x: Any, y: Any, held_out: float = 0.0) -> Iterator[Any]:
    """The data to adapt to: arrays without their `held_out` end, or a stream's first batches."""
    if y is None:
        numbers = 0
        for count, batch in enumerate(x, 1):
            yield batch
            numbers += np.prod(keras.tree.flatten(batch)[0].shape)
            if count == MAX_BATCHES or numbers > MAX_NUMBERS:
                return
        return
    x = {name: as_array(part) for name, part in x.items()} if isinstance(x, dict) else as_array(x)
    y, parts = as_array(y), keras.tree.flatten(x)
    count, kept = len(parts[0]), int(len(parts[0]) * (1 - held_out))
    size = max(_CHUNK_NUMBERS * count // max(sum(part.size for part in parts), 1), 1)
    for begin in range(0, kept, size):
        yield rows_of((x, y), slice(begin, min(begin + size, kept)))


def adapt(model: keras.Model, batches: Iterable[Any], scalings: Sequence[Scaling]) -> None:
    """Fit these layers. Data of the wrong shape is skipped, and the model reports it later."""
    layers = layers_by_name(model)
    moments, latest = {name: _Moments() for name in _SCALED}, _Moments()
    for batch in batches:
        x, y, _ = keras.utils.unpack_x_y_sample_weight(batch)
        if (x := _scaled_inputs(model, x)) is None:
            return
        if "features" in x:
            moments["feature_scaling"].add(_finite(x["features"], MISSING_FEATURE))
        if (readings := x.get("readings")) is not None:
            real = np.ones(len(readings), bool)
            if readings.ndim == 3:
                real = as_array(layers["mask"](readings.astype("float32")))
            moments["reading_scaling"].add(steps := _finite(readings[real], MISSING_READING))
            same_row = np.diff(np.nonzero(real)[0]) == 0
            moments["reading_scaling"].add_changes(np.diff(steps, axis=0)[same_row])
        lead = next(iter(x.values()))
        if "target_scaling" not in layers or y is None or not lead.size:
            continue
        y, last = _finite(as_array(y), MISSING_TARGET), None
        if y.size != len(lead) * model.output.shape[1]:
            return
        y = y.reshape(len(lead), -1)
        if "latest" in layers and readings is not None:
            rows = np.flatnonzero(real.any(axis=1))
            ends = readings.shape[1] - 1 - real[rows, ::-1].argmax(axis=1)
            y, last = y[rows], latest.add(readings[rows, ends].astype("float64"))
        moments["target_scaling"].add(y, last)
    seen = [name for name, found in moments.items() if found.count]
    for name in seen:
        moments[name].check_precision(_SCALED[name])
    for layer in (each for each in scalings if each.name in seen):
        layer.mean.assign(moments[layer.name].mean)
        layer.deviation.assign(moments[layer.name].deviation)
    if latest.count and layers["target_scaling"] in scalings:
        _fit_skip_connection(layers, latest, moments["target_scaling"])


def _scaled_inputs(model: keras.Model, x: Any) -> dict[str, np.ndarray] | None:
    """The numeric inputs by name, or None if `x` lacks one or has it in the wrong shape."""
    symbols = [symbol for symbol in model.inputs if symbol.name in ("readings", "features")]
    if len(model.inputs) == 1 and not (isinstance(x, dict) and symbols[0].name in x):
        x = {symbols[0].name: next(iter(x.values())) if isinstance(x, dict) else x}
    if not isinstance(x, dict) or any(symbol.name not in x for symbol in symbols):
        return None
    found = {symbol.name: as_array(x[symbol.name]) for symbol in symbols}
    for array, symbol in zip(found.values(), symbols, strict=True):
        if array.ndim != len(symbol.shape) or array.shape[-1] != symbol.shape[-1]:
            return None
    return found


def _fit_skip_connection(layers: dict[str, Any], latest: _Moments, targets: _Moments) -> None:
    """Regress each output on the last step's input column that it correlates with most."""
    layer, scaling = layers["target_scaling"], layers["reading_scaling"]
    correlations = targets.correlations(latest)
    column = np.abs(correlations).argmax(axis=0)
    best = correlations[column, np.arange(len(column))]
    best = np.where(np.abs(best) > _LEAST_CORRELATION, best, 0)
    slope = best * targets.deviation / latest.deviation[column]
    layer.column.assign(column)
    layer.slope.assign(slope * scaling.deviation.numpy()[column])
    layer.mean.assign(targets.mean + slope * (scaling.mean.numpy() - latest.mean)[column])
    layer.deviation.assign(targets.deviation * np.sqrt(np.maximum(1 - best * best, 1e-4)))


def _finite(values: np.ndarray, message: str) -> np.ndarray:
    values = values.astype("float64")
    if not (np.abs(values) <= np.finfo("float32").max).all():
        raise UserError(message)
    return values
