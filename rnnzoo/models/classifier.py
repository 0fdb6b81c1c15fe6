"""Models that give one prediction for each example."""

import threading
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rnnzoo.errors import UserError
from rnnzoo.layers.base import serializable
from rnnzoo.layers.frozen.links import inverse_link
from rnnzoo.layers.frozen.ngram_ensemble import Blend
from rnnzoo.layers.scaling import TargetScaling
from rnnzoo.models.adapting import MISSING_TARGET
from rnnzoo.models.base import ZooModel
from rnnzoo.models.inner_outputs import attention_weights
from rnnzoo.models.introspection import layers_by_name
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.class_metrics import are_ids, for_classes
from rnnzoo.nn.control import require
from rnnzoo.nn.id_checks import clipped, require_range

HUBER_WIDTH = 0.5
"""δ, as a share of the residual standard deviation."""


class ExampleModel(ZooModel):
    """A model with plain outputs, so that any Keras loss or metric may replace the default."""

    def default_metric(self) -> Any:
        raise NotImplementedError

    def attention_weights(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """With `pooling="attention"`, the `(batch, time)` weights, which are 0 on padding."""
        return attention_weights(self, x, batch_size)

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        if metrics is None and weighted_metrics is None:
            metrics = [self.default_metric()]
        return {"loss": loss, "metrics": metrics, "weighted_metrics": weighted_metrics}

    def columns(self, y: Tensor, y_pred: Tensor) -> Tensor:
        """Return labels that have one column for each output."""
        y = ops.cast(y[:, None] if len(y.shape) == 1 else y, y_pred.dtype)
        if len(y.shape) != 2 or y.shape[1] not in (y_pred.shape[1], None):
            raise UserError(f"Expected labels of shape (batch, {y_pred.shape[1]}), got {y.shape}.")
        return y


class _LastCall(threading.local):
    """A model's last outputs on this thread, hidden from Keras's attribute tracking."""

    probabilities: Tensor = None
    taps: Tensors = ()  # The head's input, and any scores that are blended in.


class ProbabilityModel(ExampleModel):
    """A model that gives probabilities, and yet computes its loss from their logits.

    A probability that has rounded to 0 or 1 has no gradient, however wrong it is.
    """

    link = "softmax"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        head, blend, tapped = self.layers[-1], None, None
        if isinstance(head, Blend):
            head, blend = layers_by_name(self).get("head"), head
        if isinstance(head, keras.layers.Dense):
            scores = blend.input[1:] if blend else []
            tapped = keras.Model(self.input, [self.outputs[0], head.input, *scores])
        # `_tapped` also outputs the head's input. These names are in saved files' weight paths.
        self.__dict__.update(_last_call=_LastCall(), _head=head, _blend=blend, _tapped=tapped)

    def call_layers(self, inputs: Any, training: Any, mask: Any) -> Tensor:
        if self._tapped is None:
            return super().call_layers(inputs, training, mask)
        last = self._last_call
        last.probabilities, *last.taps = self._tapped.call(inputs, training=training, mask=mask)
        return last.probabilities

    def logits_of(self, probabilities: Tensor) -> Tensor:
        """The head's exact logits if the last call gave these, and otherwise the inverse link."""
        head, last = self._head, self._last_call
        if isinstance(head, ProbabilityModel):
            return head.logits_of(probabilities)
        if probabilities is not last.probabilities:
            return inverse_link(ops, self.link, probabilities)
        hidden, *scores = last.taps
        logits = ops.matmul(ops.cast(hidden, head.compute_dtype), head.kernel) + head.bias
        return self._blend.blended(logits, scores) if self._blend else logits

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        if isinstance(loss, keras.losses.Loss) and loss.get_config().get("from_logits"):
            raise UserError("This model outputs probabilities. Leave out from_logits=True.")
        return super().keras_arguments(loss, metrics, weighted_metrics)


@serializable
class Classifier(ProbabilityModel):
    """Class probabilities, trained by cross-entropy on class ids or one-hot rows."""

    saved_options = ("label_smoothing",)
    label_smoothing = 0.0
    has_one_class_each = True

    def default_metric(self) -> Any:
        return "accuracy"

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        name = loss if isinstance(loss, str) else getattr(loss, "name", "")
        self._binary_loss = name.lower().startswith(("binary", "bce"))
        converting = partial(for_classes, num_classes=self.outputs[0].shape[1])
        metrics, weighted_metrics = tree.map_structure(converting, (metrics, weighted_metrics))
        return super().keras_arguments(loss, metrics, weighted_metrics)

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Any, sample_weight: Tensor = None) -> Any:
        is_last_call = self.has_default_loss and y_pred is self._last_call.probabilities
        if is_last_call and backend.fast_path(y_pred.dtype):
            # The loss has these already, so a graph can leave out the head's own softmax.
            y_pred = ops.exp(ops.log_softmax(self.logits_of(y_pred)))
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        if not are_ids(y):
            y = self.columns(y, y_pred)
            legal = ops.logical_and(y >= 0, y <= 1)
            return require(legal, y_pred, "One-hot labels must be from 0 to 1.")
        if self._binary_loss:
            raise UserError("This model has one column a class. Leave out the binary loss.")
        return require_range(y, y_pred.shape[1], y_pred, "Class labels")

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        count, logits = y_pred.shape[1], self.checked(y, self.logits_of(y_pred))
        if are_ids(y):
            y = ops.one_hot(clipped(ops.reshape(y, (-1,)), count), count)
        wanted = self.columns(y, y_pred) * (1 - self.label_smoothing) + self.label_smoothing / count
        return -ops.sum(wanted * ops.log_softmax(logits), axis=1)


@serializable
class MultiLabelClassifier(ProbabilityModel):
    """An independent probability for each class, trained on rows of 0 and 1."""

    link = "sigmoid"

    def default_metric(self) -> Any:
        return keras.metrics.BinaryAccuracy("accuracy")

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        def binary(metric: Any) -> Any:
            """Keras would read "accuracy" as that of the most probable class."""
            return self.default_metric() if metric in ("accuracy", "acc") else metric

        metrics, weighted_metrics = tree.map_structure(binary, (metrics, weighted_metrics))
        return super().keras_arguments(loss, metrics, weighted_metrics)

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        return require_range(self.columns(y, y_pred), 2, y_pred, "Multi-label labels")

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        logits = self.checked(y, self.logits_of(y_pred))
        return ops.mean(ops.softplus(logits * (1 - 2 * self.columns(y, y_pred))), axis=1)


@serializable
class BinaryClassifier(MultiLabelClassifier):
    """One sigmoid: the probability of class 1, trained on labels of 0 and 1."""

    saved_options = ("label_smoothing",)
    label_smoothing = 0.0
    has_one_class_each = True

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        for each in tree.flatten([loss, metrics, weighted_metrics]):
            name = each if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
            if "categorical" in name.lower():  # On one column, it would be constant.
                raise UserError(
                    f"{name} needs a column for each class, and num_classes=1 has one sigmoid. "
                    "Use its binary counterpart, or num_classes=2."
                )
        return super().keras_arguments(loss, metrics, weighted_metrics)

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        return require_range(self.columns(y, y_pred), 2, y_pred, "Labels of one sigmoid")

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        right = super().example_losses(x, y, y_pred)
        if not (share := self.label_smoothing / 2):
            return right
        wrong = super().example_losses(x, 1 - self.columns(y, y_pred), y_pred)
        return (1 - share) * right + share * wrong

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Any, sample_weight: Tensor = None) -> Any:
        y = self.columns(ops.convert_to_tensor(y), y_pred)
        return super().compute_metrics(x, y, y_pred, sample_weight)


@serializable
class Regressor(ExampleModel):
    """Real outputs, trained by squared error.

    An output with a skip connection is a forecast. Its rare jumps would dominate a squared error,
    so it has the pseudo-Huber loss `2δ²(√(1 + e²/δ²) - 1)`, which is e² for small errors.
    """

    def default_metric(self) -> Any:
        return "mae"

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        if any(each in ("accuracy", "acc") for each in tree.flatten([metrics, weighted_metrics])):
            raise UserError("A regression has no accuracy. Use metrics=['mae'].")
        return super().keras_arguments(loss, metrics, weighted_metrics)

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        return require(ops.isfinite(ops.cast(y, y_pred.dtype)), y_pred, MISSING_TARGET)

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        errors = self.columns(y, y_pred) - self.checked(y, y_pred)
        if not isinstance(scaling := self.layers[-1], TargetScaling):
            return ops.mean(ops.square(errors), axis=1)
        squares = ops.square(errors / scaling.deviation)
        huber = 2 * squares / (ops.sqrt(1 + squares / HUBER_WIDTH**2) + 1)
        scaled = ops.where(ops.equal(scaling.slope, 0), squares, huber)
        # The value is in the targets' units. The gradient is not, so that all outputs learn alike.
        value = ops.stop_gradient(scaled * ops.square(scaling.deviation))
        return ops.mean(value + (scaled - ops.stop_gradient(scaled)), axis=1)


def output_name(model: keras.Model) -> str:
    """What runners and exports call the output of a model that gives one array."""
    return "outputs" if isinstance(model, Regressor) else "probabilities"
