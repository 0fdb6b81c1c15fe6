"""What the zoo's `keras.Model` subclasses share: their loss, `compile`, saving and inference."""

import inspect
from dataclasses import asdict
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rnnzoo.errors import UserError, shown
from rnnzoo.format_version import FORMAT_VERSION, check_format
from rnnzoo.models import adapting, inner_outputs, streaming
from rnnzoo.models.arrays import as_arrays, to_numpy
from rnnzoo.models.fast import array_inference
from rnnzoo.models.fast.array_batches import has_array_fast_path, with_indexed_batches
from rnnzoo.models.fast.step_function import StepFunction, runs_as_one_graph
from rnnzoo.models.fast.trimming import trimmed
from rnnzoo.models.fast.unpadded import without_padding
from rnnzoo.models.introspection import Recipe
from rnnzoo.nn import backend, control, steps
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.compiling import infer

DEFAULT_LOSS = "own_loss"
"""What `model.loss` is unless a Keras loss is given. Other tools take None for no loss at all."""

_FIT = inspect.signature(keras.Model.fit)


class ZooModel(keras.Model):
    """A functional model with a built-in loss: one number an example, averaged over the batch.

    An example's loss does not depend on its batch, so the reported mean does not depend on
    how examples are batched, padded or spread over replicas.
    """

    saved_options: tuple[str, ...] = ()
    """Attributes that the loss reads, which are saved with the model."""
    has_step_labels = has_one_class_each = False
    has_default_loss = True
    padding_value = 0
    """What `predict` gives under padding, if it gives something for each step."""
    train_function: Any
    test_function: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.recipe = Recipe()

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        def layers(x: Any) -> Any:
            return self.call_layers(x, training, mask)

        if any(each is not None for each in tree.flatten(mask)):
            return layers(inputs)
        return without_padding(self, layers, inputs, bool(training))

    def call_layers(self, inputs: Any, training: Any, mask: Any) -> Any:
        return super().call(inputs, training=training, mask=mask)

    def predictions(self, x: Any, outputs: Any) -> Tensor:
        """Turn the outputs of a call into what `predict` returns."""
        return outputs

    def predict_step(self, *args: Any) -> Any:
        x = keras.utils.unpack_x_y_sample_weight(args[-1])[0]
        return control.map_prediction(partial(self.predictions, x), super().predict_step(*args))

    def example_losses(self, x: Any, y: Tensor, y_pred: Any) -> Tensor:
        """The `(batch,)` losses."""
        raise NotImplementedError

    def checked(self, y: Tensor, y_pred: Tensor) -> Tensor:
        """Return `y_pred` if the labels are legal."""
        return y_pred

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        """Turn those arguments of `compile` into what Keras needs, or refuse them."""
        raise NotImplementedError

    def compile(
        self,
        optimizer: Any = "adam",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        **kwargs: Any,
    ) -> None:
        """As in Keras, but the loss and the metric need not be given."""
        if loss_weights is not None:
            raise UserError("This model has one loss, so it takes no loss_weights.")
        loss = None if isinstance(loss, str) and loss == DEFAULT_LOSS else loss
        # On TensorFlow, XLA would compile again for each length, and would shut cuDNN out.
        if backend.NAME == "tensorflow" and kwargs.get("jit_compile", "auto") == "auto":
            kwargs["jit_compile"] = False
        kwargs |= self.keras_arguments(loss, metrics, weighted_metrics)
        super().compile(optimizer, **kwargs)
        asked = {"loss": loss, "metrics": metrics, "weighted_metrics": weighted_metrics}
        self._requested = Recipe(hparams=asked)  # Keras would track a bare dict.
        self.has_default_loss = loss is None
        if loss is None:
            self.loss = DEFAULT_LOSS

    def adapt(self, x: Any, y: Any = None) -> None:
        """Fit the standardisation of numeric inputs and targets to arrays, or to a dataset.

        An untrained model's first `fit` does it. Call it before a training loop of your own.
        """
        if not (scalings := adapting.adapting_layers(self)):
            raise UserError("Only a model that standardises readings or features can adapt.")
        is_array = y is None and adapting.are_arrays(x)
        adapting.adapt(self, [x] if is_array else adapting.first_batches(x, y), scalings)

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        bound = _FIT.bind(self, *args, **kwargs)
        bound.apply_defaults()
        arguments = {name: value for name, value in bound.arguments.items() if name != "self"}
        for name in ("x", "y", "sample_weight", "validation_data"):
            arguments[name] = to_numpy(arguments[name])
        if arguments["class_weight"] is not None and not self.has_one_class_each:
            mend = "Use sample_weight" + ", or a tagger's tag_weights" * self.has_step_labels
            raise UserError(f"class_weight needs one class for each example. {mend}.")
        held_out = arguments["validation_split"] or 0
        arguments["x"] = adapting.adapt_if_new(self, arguments["x"], arguments["y"], held_out)
        with with_indexed_batches(self, arguments) as arguments:
            return super().fit(**arguments)

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        x, y, sample_weight = to_numpy((x, y, sample_weight))
        is_plain = self.compiled and y is not None and not (steps or callbacks or kwargs)
        if not is_plain or not has_array_fast_path(self, x, y, sample_weight):
            others = batch_size, verbose, sample_weight, steps, callbacks, return_dict
            return super().evaluate(x, y, *others, **kwargs)
        data = keras.utils.pack_x_y_sample_weight(x, y, sample_weight)
        logs = array_inference.evaluate(self, data, batch_size, verbose, self._has_stock_metrics())
        return logs if return_dict else list(logs.values()) if len(logs) > 1 else logs["loss"]

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> np.ndarray:
        x = to_numpy(x)
        if not (steps or callbacks) and has_array_fast_path(self, x):
            padding = self.has_step_labels, self.padding_value
            return array_inference.run_bucketed(
                self, "predict", lambda x: self.predict_step((x,)), x, batch_size, verbose, *padding
            )
        found = super().predict(x, batch_size, verbose, steps, callbacks)
        return control.padded(found, self.padding_value) if self.has_step_labels else found

    def embed(self, x: Any, batch_size: int | None = None) -> np.ndarray:
        """Each example's representation: the input of the model's head.

        Returns:
            `(batch, width)`. For a model with an output at each step, `(batch, time, width)`, with
            zeros under padding.
        """
        return inner_outputs.embed(self, x, batch_size)

    def step(self, x: Any, state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Streaming inference: read each row's next chunk. The model must be unidirectional.

        Args:
            x: `(batch, time, ...)`, as `predict` takes it. A row with less to read is padded.
            state: What the last call returned, or None. A row of zeros starts a new sequence.

        Returns:
            What `predict` gives for all that a row has read (of tags, those of this chunk), and
            the `(batch, width)` state.
        """
        width, x = streaming.state_width(self), as_arrays(x, self.input)
        shape = (len(tree.flatten(x)[0]), width)
        state = np.zeros(shape, "float32") if state is None else np.asarray(state, "float32")
        if state.shape != shape:
            raise UserError(f"Expected a state of shape {shape}, got shape {state.shape}.")
        return infer(self, "step", lambda *both: streaming.stepper(self)(*both), x, state)

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            super().make_train_function(force)
            self.train_function = self._step_function(self.train_step, self.train_function)

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            super().make_test_function(force)
            self.test_function = self._step_function(self.test_step, self.test_function)

    def _step_function(self, step: Any, fallback: Any) -> Any:
        return StepFunction(self, step, fallback) if runs_as_one_graph(self) else fallback

    @property
    def distribute_strategy(self) -> Any:
        strategy = super().distribute_strategy  # Only on TensorFlow is there one.
        from rnnzoo.nn.tf.feeding import feeding_strategy

        return feeding_strategy(strategy)

    def _has_stock_metrics(self) -> bool:
        """False with a custom loss or metric, whose value may depend on the batching."""
        return all(isinstance(each, str | None) for each in tree.flatten(self._requested.hparams))

    def reset_metrics(self) -> None:
        """In one graph where it can. One by one, they take as long as a small `train_on_batch`."""
        if isinstance(self.train_function, StepFunction) and self._has_stock_metrics():
            self.train_function.run_traced(super().reset_metrics, len(self.metrics_variables))
        else:
            super().reset_metrics()

    def test_step(self, *args: Any) -> Any:
        if backend.NAME == "tensorflow":
            args = (trimmed(self, args[0]),)
        return super().test_step(*args)

    def train_step(self, *args: Any) -> Any:
        if backend.NAME == "tensorflow":
            return steps.fit_step(self, trimmed(self, args[0]))
        return super().train_step(*args)

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        asked = keras.saving.serialize_keras_object(self._requested.hparams)
        extra = {"optimizer_built": self.optimizer.built, "rnnzoo": self._saved()}
        return super().get_compile_config() | asked | extra

    def compile_from_config(self, config: dict[str, Any]) -> None:
        config = keras.saving.deserialize_keras_object(config)
        was_built = config.pop("optimizer_built")
        # `keras.models.clone_model` passes on the compile config, and not the model's own.
        if saved := config.pop("rnnzoo", None):
            self._restore(saved)
        self.compile(**config)
        if was_built:
            self.optimizer.build(self.trainable_variables)

    def compute_loss(
        self,
        x: Any = None,
        y: Tensor = None,
        y_pred: Any = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        if y is None:
            raise UserError("Training and evaluating need labels: call fit(x, y).")
        if not self.has_default_loss:
            y = ops.convert_to_tensor(y)
            zero = ops.sum(self.checked(y, ops.zeros_like(y_pred)))
            # The labels wait for the check, so that its message comes before any of the loss's.
            y = ops.where(ops.equal(zero, 0), y, ops.zeros_like(y))
            return super().compute_loss(x, y, y_pred, sample_weight, training) + zero
        losses = self.example_losses(x, ops.convert_to_tensor(y), y_pred)
        if sample_weight is not None:
            losses = losses * ops.cast(example_weights(sample_weight), losses.dtype)
        return control.batch_mean(losses, self.losses)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rnnzoo": self._saved()}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "ZooModel":
        config = dict(config)
        saved = config.pop("rnnzoo")
        check_format(saved["format_version"])
        model = super().from_config(config, custom_objects)
        model._restore(saved)
        return model

    def _saved(self) -> dict[str, Any]:
        saved = {name: getattr(self, name) for name in self.saved_options}
        return saved | {"format_version": FORMAT_VERSION, "recipe": asdict(self.recipe)}

    def _restore(self, saved: dict[str, Any]) -> None:
        self.recipe = Recipe(**saved["recipe"])
        for name in self.saved_options:
            setattr(self, name, saved[name])


def example_weights(sample_weight: Tensor) -> Tensor:
    """Return `(batch,)` weights, given those or `(batch, 1)`."""
    weights = ops.convert_to_tensor(sample_weight)
    if tuple(weights.shape[1:]) not in ((), (1,)):
        raise UserError(
            f"sample_weight must be one number for each example, got shape {tuple(weights.shape)}."
        )
    return ops.reshape(weights, (-1,))


class StepModel(ZooModel):
    """A model with a label at each step. Its one metric is the accuracy over real steps."""

    has_step_labels = True

    def correct_steps(self, x: Any, y: Tensor, y_pred: Any) -> tuple[Tensor, Tensor]:
        """Two `(batch, time)` masks: the steps that are right, and the steps that count."""
        raise NotImplementedError

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        kind = type(self).__name__
        if loss is not None:
            raise UserError(f"A {kind} has its own loss, which skips padding. Leave out loss=.")
        asked = [each for each in tree.flatten([metrics, weighted_metrics]) if each is not None]
        if len(asked) > 1 or any(each not in ("accuracy", "acc") for each in asked):
            raise UserError(
                f"A {kind} takes only metrics=['accuracy'], since other Keras metrics would count "
                f"padding; got {shown(asked)}. Compute others from predict()."
            )
        self._is_scored, self._weighted = bool(asked) or metrics is None, bool(weighted_metrics)
        return {"weighted_metrics": [keras.metrics.Accuracy("accuracy")]} if self._is_scored else {}

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Any, sample_weight: Tensor = None) -> Any:
        if not self._is_scored:
            return self.get_metrics_result()
        right, counted = (ops.cast(each, "float32") for each in self.correct_steps(x, y, y_pred))
        if self._weighted and sample_weight is not None:
            counted = counted * ops.cast(example_weights(sample_weight), "float32")[:, None]
        right, counted = ops.reshape(right, (-1, 1)), ops.reshape(counted, (-1,))
        return super().compute_metrics(x, ops.ones_like(right), right, counted)
