"""Writing an ONNX file, in float32 or int8, and checking it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
from keras import ops, tree

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.exporting import checking
from rnnzoo.exporting.onnx.model import PRODUCER, to_onnx
from rnnzoo.exporting.onnx.search import seq2seq_to_onnx
from rnnzoo.layers.best_tags import best_tags
from rnnzoo.models.assembly import in_float32
from rnnzoo.models.tagger import Tagger
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.pipeline.onnx_checksum import with_checksum
from rnnzoo.pipeline.onnx_runner import METADATA_KEY, OnnxRunner
from rnnzoo.search import END, START
from rnnzoo.training.frozen_encoder import MAX_ONNX_WEIGHTS

INT8_TOLERANCE = 0.15
_CHECKED_TOKENS = 8


def is_export(path: Path) -> bool:
    """Whether rnnzoo wrote this file. Only its start is read, so a damaged export counts too."""
    producer = onnx.ModelProto(producer_name=PRODUCER).SerializeToString()
    try:
        with path.open("rb") as file:
            return file.read(2 + len(producer))[2:] == producer  # It follows the IR version.
    except OSError:
        return False


def write_onnx(
    model: keras.Model, metadata: dict[str, Any], path: Path, probes: Iterable[Any], int8: bool
) -> None:
    if model.count_params() > MAX_ONNX_WEIGHTS:
        raise UserError(f"ONNX takes at most {MAX_ONNX_WEIGHTS:,} weights. Write a SavedModel.")
    model = in_float32(model)
    search = checking.search_of(metadata) if isinstance(model, Seq2Seq) else None
    proto = seq2seq_to_onnx(model, search, int8) if search else to_onnx(model, int8)
    onnx.helper.set_model_props(proto, {METADATA_KEY: json.dumps(metadata)})
    data = with_checksum(proto.SerializeToString())
    check = _check_decoding if search else _check
    check(model, OnnxRunner(data), probes, INT8_TOLERANCE if int8 else checking.TOLERANCE)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_bytes(path, data)


def _check(
    model: keras.Model, exported: OnnxRunner, probes: Iterable[Any], tolerance: float
) -> None:
    for x in probes:
        wanted = model(tensors := tree.map_structure(ops.convert_to_tensor, x), training=False)
        found = exported.outputs(x)
        if "next_state" in found:
            checking.require_same_step(exported.step, model, x, tolerance)
        if not isinstance(model, Tagger):
            wanted = checking.predictions_of(model, tensors, wanted)
            checking.require_close(
                next(iter(found.values())), ops.convert_to_numpy(wanted), tolerance
            )
            continue
        real = ops.convert_to_numpy(wanted["mask"])
        for key in found.keys() & wanted.keys():
            pair = found[key], ops.convert_to_numpy(wanted[key])
            if key in ("emissions", "logits"):
                checking.require_close(pair[0][real], pair[1][real], tolerance)
            else:
                checking.require_equal(*pair)
        # Scores that are merely close may break a near tie differently, so decode the export's.
        tags = best_tags(tree.map_structure(ops.convert_to_tensor, found))
        checking.require_equal(found["tags"], np.asarray(ops.convert_to_numpy(tags)))


def _check_decoding(
    model: Seq2Seq, exported: OnnxRunner, probes: Iterable[Any], tolerance: float
) -> None:
    """Rounding may break a near tie differently, so scores are compared and not ids.

    The model must give the file's sequences the file's scores, and in most rows find as good ones.
    """
    for source in probes:
        limits = np.full(len(source), _CHECKED_TOKENS, "int32")
        options = {"limits": limits, "beam_size": np.array(3), "length_penalty": np.array(0)}
        found = exported.run({"source": source, **options})
        given = np.insert(found["ids"], 0, START, axis=1)
        wanted = np.pad(found["ids"], ((0, 0), (0, 1)))
        wanted[np.arange(len(source)), np.count_nonzero(wanted, axis=1)] = END
        x, y = tree.map_structure(ops.convert_to_tensor, ((source, given), wanted))
        losses = model.summed_losses(x, y, model(x, training=False), smoothing=0.0)
        checking.require_close(found["scores"], -ops.convert_to_numpy(losses), tolerance)
        best = model.nbest(source, 1, 3, limits, 0.0)[1][:, 0]
        gap = np.median(np.abs(found["scores"] - best))
        checking.require_close(gap + 1, np.ones(()), 10 * tolerance)
