"""Keras's metrics on a softmax, whichever way the labels are given.

Each of Keras's metrics expects one form of labels, and most give a wrong number for another. Binary
metrics, such as `Recall`, would also pool the two columns of two classes.
"""

from typing import Any, Literal

import keras
from keras import metrics, ops

from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.id_checks import clipped

Form = Literal["ids", "columns", "class 1"]

_BINARY = (
    *(metrics.AUC, metrics.Precision, metrics.Recall),
    *(metrics.PrecisionAtRecall, metrics.RecallAtPrecision),
    *(metrics.SensitivityAtSpecificity, metrics.SpecificityAtSensitivity),
    *(metrics.TruePositives, metrics.TrueNegatives, metrics.FalsePositives, metrics.FalseNegatives),
    *(metrics.BinaryAccuracy, metrics.BinaryCrossentropy, metrics.BinaryIoU),
)
_CATEGORICAL = (
    *(metrics.CategoricalAccuracy, metrics.TopKCategoricalAccuracy),
    *(metrics.CategoricalCrossentropy, metrics.FBetaScore),
    *(metrics.OneHotIoU, metrics.OneHotMeanIoU),
)
_SPARSE = (
    *(metrics.SparseCategoricalAccuracy, metrics.SparseTopKCategoricalAccuracy),
    metrics.SparseCategoricalCrossentropy,
)


def are_ids(y: Tensor) -> bool:
    return tuple(y.shape[1:]) in ((), (1,))


def for_classes(identifier: Any, num_classes: int) -> Any:
    """One of `compile`'s metrics, wrapped if it is Keras's own and needs one form of labels."""
    if identifier is None or str(identifier).lower() in ("accuracy", "acc"):
        return identifier
    metric = metrics.get(identifier)
    form: Form
    if isinstance(metric, _BINARY):
        config = metric.get_config()
        reads_columns = config.get("class_id") is not None or config.get("top_k")
        is_binary = num_classes == 2 and not reads_columns and not config.get("multi_label")
        form = "class 1" if is_binary else "columns"
    elif isinstance(metric, _CATEGORICAL + _SPARSE):
        form = "columns" if isinstance(metric, _CATEGORICAL) else "ids"
    else:
        return identifier
    return _Converting(metric, form, identifier if isinstance(identifier, str) else metric.name)


class _Converting(keras.Metric):
    def __init__(self, metric: keras.Metric, form: Form, name: str) -> None:
        super().__init__(name=name)
        self.metric, self.form = metric, form

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        y, count = ops.convert_to_tensor(y_true), y_pred.shape[1]
        ids = clipped(ops.reshape(y, (-1,)), count) if are_ids(y) else ops.argmax(y, axis=1)
        if self.form == "ids":
            y = ids
        elif self.form == "class 1":
            y, y_pred = ops.cast(ids[:, None], y_pred.dtype), y_pred[:, 1:]
        elif are_ids(y):
            y = ops.one_hot(ids, count, dtype=y_pred.dtype)
        self.metric.update_state(y, y_pred, sample_weight=sample_weight)

    def result(self) -> Tensor:
        return self.metric.result()

    def reset_state(self) -> None:
        self.metric.reset_state()
