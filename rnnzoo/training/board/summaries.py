"""Writing tensors that are ready, which is many times quicker than TensorFlow's eager summaries."""

import struct
from typing import Any

import numpy as np
import tensorflow as tf

HISTOGRAM_VALUES = 10_000


def histogram(tag: str, values: np.ndarray) -> None:
    """Of a sample, if there are many values. Nothing is written unless they are finite."""
    values = np.ravel(values)
    if len(values) > HISTOGRAM_VALUES:
        values = values[np.random.default_rng(0).integers(len(values), size=HISTOGRAM_VALUES)]
    if len(values) and np.isfinite(values).all():
        counts, edges = np.histogram(values.astype("float64"), bins=30)
        buckets = np.stack([edges[:-1], edges[1:], counts], axis=1)
        tf.summary.write(tag, buckets, metadata=_metadata("histograms"))


def image(tag: str, png: bytes) -> None:
    width, height = struct.unpack(">II", png[16:24])
    tf.summary.write(
        f"views/{tag}", [b"%d" % width, b"%d" % height, png], metadata=_metadata("images")
    )


def _metadata(plugin: str) -> Any:
    return tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": plugin})
