"""Models that give one answer for each example."""

from typing import Any

import keras
from keras import ops, tree

from rnnzoo.errors import UserError
from rnnzoo.layers.base import serializable
from rnnzoo.models.base import ZooModel, refuse_class_weight
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import require
from rnnzoo.nn.id_checks import clipped, require_range


class ExampleModel(ZooModel):
    """A model with plain outputs, so that any Keras loss or metric may replace its own."""

    def default_metric(self) -> Any:
        raise NotImplementedError

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        """Return `y_pred` if the labels are legal."""
        return y_pred

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        self._own_loss = loss is None
        if metrics is None and weighted_metrics is None:
            metrics = [self.default_metric()]
        return {"loss": loss, "metrics": metrics, "weighted_metrics": weighted_metrics}

    def compute_loss(
        self,
        x: Any = None,
        y: Tensor = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        if y is not None:
            y_pred = self.checked(ops.convert_to_tensor(y), y_pred)
        owner: Any = ZooModel if self._own_loss else keras.Model
        return owner.compute_loss(self, x, y, y_pred, sample_weight, training)

    def columns(self, y: Tensor, y_pred: Tensor) -> Tensor:
        """Return labels that have one column for each output."""
        y = ops.cast(y[:, None] if len(y.shape) == 1 else y, y_pred.dtype)
        if len(y.shape) != 2 or y.shape[1] not in (y_pred.shape[1], None):
            raise UserError(f"Expected labels of shape (batch, {y_pred.shape[1]}), got {y.shape}.")
        return y


def _refuse_logits(loss: Any) -> None:
    if isinstance(loss, keras.losses.Loss) and loss.get_config().get("from_logits"):
        raise UserError("This model outputs probabilities. Leave out from_logits=True.")


@serializable
class Classifier(ExampleModel):
    """Class probabilities, trained by cross-entropy on class ids or one-hot rows."""

    saved_options = ("label_smoothing",)
    label_smoothing = 0.0

    def default_metric(self) -> Any:
        return "accuracy"

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        _refuse_logits(loss)
        name = loss if isinstance(loss, str) else getattr(loss, "name", "")
        self._binary_loss = name.lower().startswith(("binary", "bce"))
        return super().keras_arguments(loss, metrics, weighted_metrics)

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        if not _are_ids(y):
            y = self.columns(y, y_pred)
            legal = ops.logical_and(y >= 0, y <= 1)
            return require(legal, y_pred, "One-hot labels must be from 0 to 1.")
        if self._binary_loss:
            raise UserError("This model has one column a class. Leave out the binary loss.")
        return require_range(y, y_pred.shape[1], y_pred, "Class labels")

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        count = y_pred.shape[1]
        if _are_ids(y):
            y = ops.one_hot(clipped(ops.reshape(y, (-1,)), count), count)
        wanted = self.columns(y, y_pred) * (1 - self.label_smoothing) + self.label_smoothing / count
        return -ops.sum(wanted * ops.log(y_pred + 1e-30), axis=1)


def _are_ids(y: Tensor) -> bool:
    return tuple(y.shape[1:]) in ((), (1,))


@serializable
class MultiLabelClassifier(ExampleModel):
    """An independent probability for each class, trained on rows of 0 and 1."""

    def default_metric(self) -> Any:
        return keras.metrics.BinaryAccuracy("accuracy")

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        _refuse_logits(loss)

        def binary(metric: Any) -> Any:
            """Keras would read "accuracy" as that of the most probable class."""
            return self.default_metric() if metric in ("accuracy", "acc") else metric

        return super().keras_arguments(
            loss, *tree.map_structure(binary, (metrics, weighted_metrics))
        )

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        return require_range(self.columns(y, y_pred), 2, y_pred, "Multi-label labels")

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        y = self.columns(y, y_pred)
        return -ops.mean(ops.log(y * y_pred + (1 - y) * (1 - y_pred) + 1e-30), axis=1)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        refuse_class_weight(args, kwargs, "Use sample_weight.")
        return super().fit(*args, **kwargs)


@serializable
class Regressor(ExampleModel):
    """Real outputs, trained by squared error."""

    def default_metric(self) -> Any:
        return "mae"

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        if any(each in ("accuracy", "acc") for each in tree.flatten([metrics, weighted_metrics])):
            raise UserError("A regression has no accuracy. Use metrics=['mae'].")
        return super().keras_arguments(loss, metrics, weighted_metrics)

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        return ops.mean(ops.square(self.columns(y, y_pred) - y_pred), axis=1)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        refuse_class_weight(args, kwargs, "Use sample_weight.")
        return super().fit(*args, **kwargs)
