"""One training step on one device, several devices or several hosts."""

import contextlib
import json
import os
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rnnzoo import backend
from rnnzoo.backend import Tensor, control
from rnnzoo.errors import UserError


class Replicas:
    """The copies of a model that train together. `TF_CONFIG` names the hosts, if there are several.

    Every host makes the same batches, and each replica takes its own rows of them.
    """

    def __init__(self, devices: int = 1) -> None:
        self.strategy: Any = None
        self.count, self.is_chief, self._hosts = 1, True, 1
        try:
            cluster = json.loads(os.environ.get("TF_CONFIG") or "{}").get("cluster", {})
            self._hosts = sum(len(cluster.get(job, ())) for job in ("chief", "worker")) or 1
        except (ValueError, AttributeError):
            raise UserError("TF_CONFIG is not a JSON description of a cluster.") from None
        if devices == 1 and self._hosts == 1:
            return
        if backend.NAME != "tensorflow":
            raise UserError("Training on several devices or hosts needs KERAS_BACKEND=tensorflow.")
        import tensorflow as tf

        if self._hosts == 1:
            self.strategy = tf.distribute.MirroredStrategy(_devices(devices))
        elif devices != 1:
            raise UserError("With TF_CONFIG each host uses all its GPUs. Leave out `devices`.")
        else:
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
            self.is_chief = self.strategy.extended.should_checkpoint
        self.count = self.strategy.num_replicas_in_sync

    def scope(self) -> Any:
        """The context in which to build the model."""
        return self.strategy.scope() if self.strategy else contextlib.nullcontext()

    def from_chief(self, data: bytes) -> bytes:
        """The chief's `data`, on every host. Hosts need no shared folder, and cannot disagree."""
        if self._hosts == 1:
            return data
        size = int(self._chief_values(np.array([len(data)], "int64"))[0])
        words = np.frombuffer(data[:size].ljust(size // 8 * 8 + 8, b"\0"), "int64")
        return self._chief_values(words).tobytes()[:size]

    def _chief_values(self, values: np.ndarray) -> np.ndarray:
        import tensorflow as tf

        def own(context: Any) -> Tensor:
            return tf.constant(values * (context.replica_id_in_sync_group == 0))

        spread = self.strategy.experimental_distribute_values_from_function(own)
        return self.strategy.reduce("SUM", spread, axis=None).numpy()


def _devices(count: int) -> list[str]:
    import tensorflow as tf

    kind = "GPU" if tf.config.get_visible_devices("GPU") else "CPU"
    if kind == "CPU":
        parts = [tf.config.LogicalDeviceConfiguration()] * count
        with contextlib.suppress(RuntimeError):  # Once TensorFlow runs, its devices are fixed.
            tf.config.set_logical_device_configuration(tf.config.list_physical_devices()[0], parts)
    names = [device.name for device in tf.config.list_logical_devices(kind)]
    if len(names) < count:
        mend = "Lower it." if kind == "GPU" else "Train before anything else uses TensorFlow."
        raise UserError(f"devices is {count}, but TensorFlow has {len(names)} {kind}(s). {mend}")
    return names[:count]


class TrainStep:
    """Update a compiled model on one global batch, whose rows are a multiple of the replicas.

    Attributes:
        gradients: On TensorFlow, the last step's gradients by weight path, from the first replica.
    """

    def __init__(self, model: keras.Model, replicas: Replicas) -> None:
        self._model, self._replicas = model, replicas
        self._function: Any = None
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
        if self._function is None:
            specs = tree.map_structure(control.loose_spec, arguments)
            function = tf.function(self._on_all_replicas, input_signature=specs, autograph=False)
            self._function = function.get_concrete_function()
        loss, self.gradients = self._function(*tree.map_structure(tf.constant, arguments))
        return float(loss)

    @property
    def graph(self) -> Any:
        """The TensorFlow graph of a step, once one has been taken."""
        return self._function and self._function.graph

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
            own = tf.distribute.get_replica_context().replica_id_in_sync_group
            batch = tree.map_structure(lambda rows: rows[own::count], batch)
        x, y, weights = batch
        with tf.GradientTape() as tape:
            outputs = model(x, training=True)
            with tf.name_scope("loss"):  # The scopes fold TensorBoard's graph into a few boxes.
                loss = model.compute_loss(x, y, outputs, weights)
            scaled = model.optimizer.scale_loss(loss)
        variables = model.trainable_weights
        with tf.name_scope("gradients"):
            gradients = tape.gradient(scaled, variables)
        with tf.name_scope("optimizer"):
            model.optimizer.apply(gradients, variables)
        pairs = zip(variables, gradients, strict=True)
        found = {v.path: getattr(g, "values", g) for v, g in pairs if g is not None}
        return ops.cast(loss, "float32"), found
