"""The training step on TensorFlow, for Keras's `fit` and for `rnnzoo train`'s loop."""

from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.compiling import dynamic_specs, traced
from rnnzoo.nn.replicas import Replicas


def gradient_step(model: keras.Model, x: Any, y: Any, weights: Any) -> tuple[Tensor, Any, Tensors]:
    """Update the model on this replica's batch. Return its loss, outputs and gradients."""
    import tensorflow as tf

    with tf.GradientTape() as tape:
        outputs = model(x, training=True)
        with tf.name_scope("loss"):  # The scopes fold TensorBoard's graph into a few boxes.
            loss = model.compute_loss(x, y, outputs, weights)
        scaled = model.optimizer.scale_loss(loss)
    variables = model.trainable_weights
    with tf.name_scope("gradients"):
        gradients = tape.gradient(scaled, variables)
    if variables:
        with tf.name_scope("optimizer"):
            model.optimizer.apply(gradients, variables)
    return loss, outputs, gradients


def fit_step(model: keras.Model, data: Any) -> dict[str, Tensor]:
    """`gradient_step` as `Model.train_step`, with the running loss and metrics that `fit` shows."""
    import tensorflow as tf

    x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
    loss, outputs, _ = gradient_step(model, x, y, weights)
    mean_loss = next(metric for metric in model.metrics if metric.name == "loss")
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    mean_loss.update_state(loss * replicas, sample_weight=tf.shape(tree.flatten(x)[0])[0])
    return model.compute_metrics(x, y, outputs, weights)


class TrainStep:
    """Update a compiled model on one global batch, whose rows are a multiple of the replicas.

    Attributes:
        gradients: On TensorFlow, the last step's gradients by weight path, from the first replica.
        trace: On TensorFlow, the traced step, once one has been taken.
    """

    def __init__(self, model: keras.Model, replicas: Replicas) -> None:
        self._model, self._replicas = model, replicas
        self.trace: Any = None
        self.gradients: dict[str, Tensor] = {}
        with replicas.scope():
            if not model.optimizer.built:
                model.optimizer.build(model.trainable_variables)

    def __call__(self, x: Any, y: np.ndarray, weights: np.ndarray, learning_rate: float) -> float:
        if backend.NAME != "tensorflow":
            self._model.optimizer.learning_rate = learning_rate
            return float(self._model.train_on_batch(x, y, weights, return_dict=True)["loss"])
        import tensorflow as tf

        arguments = ((x, y, weights), np.array(learning_rate, "float32"))
        if self.trace is None:
            self.trace = traced(self._on_all_replicas, dynamic_specs(arguments))
        loss, self.gradients = self.trace(*tree.map_structure(tf.constant, arguments))
        return float(loss)

    def _on_all_replicas(self, batch: Any, learning_rate: Tensor) -> Any:
        self._model.optimizer.learning_rate = learning_rate
        strategy = self._replicas.strategy
        if strategy is None:
            return self._on_one_replica(batch)
        loss, gradients = strategy.run(self._on_one_replica, (batch,))
        return strategy.reduce("SUM", loss, None), strategy.experimental_local_results(gradients)[0]

    def _on_one_replica(self, batch: Any) -> Any:
        import tensorflow as tf

        model, count = self._model, self._replicas.count
        if count > 1:
            number = tf.distribute.get_replica_context().replica_id_in_sync_group
            batch = tree.map_structure(lambda rows: rows[number::count], batch)
        loss, _, gradients = gradient_step(model, *batch)
        pairs = zip(model.trainable_weights, gradients, strict=True)
        by_path = {v.path: getattr(g, "values", g) for v, g in pairs if g is not None}
        return ops.cast(loss, "float32"), by_path
