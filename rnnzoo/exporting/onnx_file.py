"""Writing an ONNX file, in float32 or int8, and checking it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from google.protobuf.message import DecodeError
from keras import ops, tree

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.exporting.checking import TOLERANCE, require_close, require_equal
from rnnzoo.exporting.onnx_model import PRODUCER, to_onnx
from rnnzoo.models.tagger import Tagger, best_tags
from rnnzoo.serving.onnx_runner import METADATA_KEY, OnnxRunner

INT8_TOLERANCE = 0.15
MAX_WEIGHTS = 500_000_000  # An ONNX file holds at most 2 GB.


def is_export(path: Path) -> bool:
    """Whether rnnzoo wrote this file."""
    try:
        return onnx.ModelProto.FromString(path.read_bytes()).producer_name == PRODUCER
    except (OSError, DecodeError):
        return False


def write_onnx(
    model: keras.Model, metadata: dict[str, Any], path: Path, probes: Iterable[Any], int8: bool
) -> None:
    if model.count_params() > MAX_WEIGHTS:
        raise UserError(f"ONNX takes at most {MAX_WEIGHTS:,} weights. Write a SavedModel.")
    proto = to_onnx(model, int8)
    onnx.helper.set_model_props(proto, {METADATA_KEY: json.dumps(metadata)})
    data = proto.SerializeToString()
    _check(model, OnnxRunner(data), probes, INT8_TOLERANCE if int8 else TOLERANCE)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_bytes(path, data)


def _check(
    model: keras.Model, exported: OnnxRunner, probes: Iterable[Any], tolerance: float
) -> None:
    for x in probes:
        wanted = model(tree.map_structure(ops.convert_to_tensor, x), training=False)
        found = exported.outputs(x)
        if not isinstance(model, Tagger):
            require_close(next(iter(found.values())), ops.convert_to_numpy(wanted), tolerance)
            continue
        real = ops.convert_to_numpy(wanted["mask"])
        for key in found.keys() & wanted.keys():
            pair = found[key], ops.convert_to_numpy(wanted[key])
            if key in ("emissions", "logits"):
                require_close(pair[0][real], pair[1][real], tolerance)
            else:
                require_equal(*pair)
        # Scores that are merely close may break a near tie differently, so decode the file's own.
        tags = best_tags(tree.map_structure(ops.convert_to_tensor, found))
        require_equal(found["tags"], np.asarray(ops.convert_to_numpy(tags)))
