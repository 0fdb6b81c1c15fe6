"""The devices and hosts that train together."""

import contextlib
from typing import Any

import numpy as np

from rnnzoo.errors import UserError
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.cluster import cluster_from_environment
from rnnzoo.nn.devices import describe_devices, gpu_count


class Replicas:
    """The copies of a model that train together. `TF_CONFIG` names the hosts, if there are several.

    Every host makes the same batches, and each replica takes its share of the rows.
    """

    def __init__(self, devices: int = 1) -> None:
        self.strategy: Any = None
        cluster = cluster_from_environment()
        self.count, self.is_chief, self._hosts = 1, True, cluster.size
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
            resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
                tf.train.ClusterSpec(cluster.hosts),
                task_type=cluster.job,
                task_id=cluster.number,
                num_accelerators={"GPU": gpu_count()},
                rpc_layer="grpc",
            )
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
            self.is_chief = self.strategy.extended.should_checkpoint
        self.count = self.strategy.num_replicas_in_sync

    def __str__(self) -> str:
        return f"{self._hosts} hosts" if self._hosts > 1 else describe_devices(self.count)

    @property
    def has_several_hosts(self) -> bool:
        return self._hosts > 1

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

        def only_the_chiefs(context: Any) -> Tensor:
            return tf.constant(values * (context.replica_id_in_sync_group == 0))

        spread = self.strategy.experimental_distribute_values_from_function(only_the_chiefs)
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
