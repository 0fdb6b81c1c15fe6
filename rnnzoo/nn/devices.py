"""The GPUs that the backend sees, and sharing them out among processes."""

import os

from rnnzoo.nn import backend


def gpu_count() -> int:
    if backend.NAME == "tensorflow":
        import tensorflow as tf

        return len(tf.config.get_visible_devices("GPU"))
    if backend.NAME == "jax":
        import jax

        return sum(device.platform == "gpu" for device in jax.local_devices())
    import torch

    return torch.cuda.device_count()


def describe_devices(count: int) -> str:
    """What a run on `count` devices uses, as in "on 2 GPUs"."""
    if gpu_count():
        return f"{count} GPUs" if count > 1 else "a GPU"
    return f"{count} parts of a CPU" if count > 1 else "the CPU"


def environment_for(number: int, gpus: int) -> dict[str, str]:
    """Variables that give worker `number` its `gpus`, round-robin, and allocate on demand."""
    names, count = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","), gpu_count()
    names = names[:count] if any(names) else list(map(str, range(count)))
    places = range(number * gpus, number * gpus + min(gpus, len(names)))
    return {
        "CUDA_VISIBLE_DEVICES": ",".join(names[place % len(names)] for place in places),
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
