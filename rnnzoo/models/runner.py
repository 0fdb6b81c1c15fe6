"""Running a Keras model on a dict of arrays."""

import os
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from rnnzoo.cores import usable_cores
from rnnzoo.errors import UserError
from rnnzoo.layers.frozen.transformer import TransformerEncoder
from rnnzoo.models import archive
from rnnzoo.models.classifier import output_name
from rnnzoo.models.introspection import recipe_of
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.nn import backend
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.shapes import as_model_input, with_bucketed_shapes

_CRF_WEIGHTS = ("transitions", "start", "end", "tag_weights")
_BY_STEP = ("emissions", "logits", "mask")
_loaded_in = os.getpid()


def refuse_forked_process() -> None:
    """The backends' threads do not survive a fork, and a call would wait for them for ever."""
    if os.getpid() != _loaded_in:
        raise UserError(
            "A Keras model cannot run in a process that was forked after Keras had loaded. Export "
            "it to ONNX, start the workers with 'spawn', or import Keras only inside them."
        )


class KerasRunner:
    """It gives the outputs of the model's ONNX export, by the same names."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        # A transformer's layers run in sequence, so the other cores get other batches.
        is_deep = any(isinstance(layer, TransformerEncoder) for layer in model.layers)
        self.threads = usable_cores() if is_deep and backend.NAME == "tensorflow" else 1
        self.max_tokens = recipe_of(model).hparams.get("sequence_length")

    def __reduce__(self) -> tuple[Any, ...]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder) / "model.keras", {})
            return _from_bytes, (path.read_bytes(),)

    def save(self, path: Path, pipeline_config: dict[str, Any]) -> None:
        refuse_forked_process()
        archive.write(path, self.model, pipeline_config)

    def run(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        refuse_forked_process()
        model, lead = self.model, arrays.get("tokens", next(iter(arrays.values())))
        rows, time = lead.shape[:2]
        arrays = with_bucketed_shapes(arrays, min_rows=32)
        if isinstance(model, Seq2Seq):
            return {name: x[:rows] for name, x in _seq2seq_outputs(model, arrays).items()}
        x = as_model_input(arrays)
        outputs = infer(model, "outputs", lambda x: model(x, training=False), x)
        if not isinstance(outputs, dict) and outputs.ndim == 3:
            return {"vectors": outputs[:rows, :time]}
        if not isinstance(outputs, dict):
            return {output_name(model): outputs[:rows]}
        by_row = {name: x[:rows] for name, x in outputs.items() if name not in _CRF_WEIGHTS}
        return outputs | {k: x[:, :time] if k in _BY_STEP else x for k, x in by_row.items()}


def _seq2seq_outputs(model: Seq2Seq, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    source = arrays["tokens"]
    if "target_in" in arrays:
        if not model.get_layer("decoder").scoring:
            return {}
        return {"attention": model.attention_weights(source, arrays["target_in"])}
    limits, rows = arrays["limits"], len(source)
    if "temperature" in arrays:
        found = model.sampled(source, limits, arrays["draws"], float(arrays["temperature"]), rows)
        ids, scores = (each[:, None] for each in found)
    else:
        size, penalty = int(arrays["beam_size"]), float(arrays["length_penalty"])
        ids, scores = model.nbest(source, size, size, limits, penalty, rows)
    return {"beam_ids": ids, "beam_scores": scores}


def _from_bytes(data: bytes) -> KerasRunner:
    refuse_forked_process()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "model.keras").write_bytes(data)
        return KerasRunner(archive.read(path)[0])
