"""Writing an ONNX file, in float32 or int8, and checking it."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from keras import ops, tree

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.exporting.checking import TOLERANCE, probes, require_close, require_equal
from rnnzoo.exporting.onnx_model import to_onnx
from rnnzoo.exporting.onnx_runtime import METADATA_KEY, OnnxModel
from rnnzoo.models.tagger import Tagger, best_tags
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.registry import entry_of, list_models

INT8_TOLERANCE = 0.15
MAX_WEIGHTS = 500_000_000  # An ONNX file holds at most 2 GB.


def write_onnx(model: keras.Model, metadata: dict[str, Any], path: Path, int8: bool) -> None:
    name = getattr(getattr(model, "recipe", None), "name", None)
    if isinstance(model, Seq2Seq) or name not in list_models() or entry_of(name).module:
        raise UserError(
            "ONNX export covers the zoo's own classifiers and taggers. For this model, give a "
            "folder's name, to write a SavedModel."
        )
    if model.count_params() > MAX_WEIGHTS:
        raise UserError(f"ONNX takes at most {MAX_WEIGHTS:,} weights. Write a SavedModel.")
    proto = _quantized(to_onnx(model)) if int8 else to_onnx(model)
    onnx.helper.set_model_props(proto, {METADATA_KEY: json.dumps(metadata)})
    data = proto.SerializeToString()
    _check(model, OnnxModel(data), INT8_TOLERANCE if int8 else TOLERANCE)
    with atomic.replacing(path) as partial:
        partial.write_bytes(data)


def _quantized(proto: Any) -> Any:
    """Quantize the LSTMs and the word tables. The small layers near the output stay exact."""
    from onnxruntime import quantization

    large = {c.name for c in proto.graph.initializer if len(c.dims) == 2 and c.dims[0] > 1000}
    nodes = [
        node.name
        for node in proto.graph.node
        if node.op_type == "LSTM" or node.op_type == "Gather" and node.input[0] in large
    ]
    if not nodes:
        raise UserError("int8 applies to LSTMs and large word tables, and this model has neither.")
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It advises a pre-processing step that changes nothing here.
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "int8.onnx"
            # Weights of 7 bits cannot overflow the 16-bit sums of processors without VNNI.
            quantization.quantize_dynamic(
                proto, path, ["LSTM", "Gather"], reduce_range=True, nodes_to_quantize=nodes
            )
            return onnx.load(path)
    finally:
        logging.disable(level)


def _check(model: keras.Model, exported: OnnxModel, tolerance: float) -> None:
    for x in probes(model):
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
