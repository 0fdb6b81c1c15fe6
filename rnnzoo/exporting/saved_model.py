"""Writing a TensorFlow SavedModel, and checking it."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.exporting import checking
from rnnzoo.models.archive import MEMBER
from rnnzoo.models.classifier import output_name
from rnnzoo.models.streaming import state_width, stepper, why_no_step
from rnnzoo.models.tagger import Tagger
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.nn import backend
from rnnzoo.nn.tf.files import naming_failures
from rnnzoo.target_lengths import length_limits


def is_export(path: Path) -> bool:
    """Whether rnnzoo wrote a SavedModel here. Its metadata file is the evidence."""
    return (path / "assets.extra" / MEMBER).is_file()


def write_saved_model(
    model: keras.Model, metadata: dict[str, Any], folder: Path, probes: Iterable[Any]
) -> None:
    """Its default signature takes the model's inputs by name, at any batch size and length."""
    if backend.NAME != "tensorflow":
        raise UserError("A SavedModel needs KERAS_BACKEND=tensorflow.")
    inputs, search = checking.inference_inputs(model), checking.search_of(metadata)
    serve = _generating(model, search) if isinstance(model, Seq2Seq) else _predicting(model)
    specs = [tf.TensorSpec(s.shape, s.dtype, s.name) for s in tree.flatten(inputs)]
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    module.serve = _portable(lambda *flat: serve(tree.pack_sequence_as(inputs, flat)), specs)
    signatures = {"serving_default": module.serve}
    if not why_no_step(model):
        signatures["step"] = module.step = _stepping(model, specs)
    beside = folder if folder.is_dir() else folder.parent
    beside.mkdir(parents=True, exist_ok=True)
    with naming_failures(folder), atomic.scratch_folder(beside) as scratch:
        written = scratch / "model"
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(written), signatures, options)
        (written / "assets.extra").mkdir()
        (written / "assets.extra" / MEMBER).write_text(json.dumps(metadata), encoding="utf-8")
        loaded = tf.saved_model.load(str(written))
        for x in probes:
            found = loaded.serve(*tree.flatten(x))
            for key, wanted in serve(tree.map_structure(tf.constant, x)).items():
                if wanted.dtype.is_integer:
                    checking.require_equal(found[key].numpy(), wanted.numpy())
                else:
                    checking.require_close(
                        found[key].numpy(), np.asarray(wanted), checking.TOLERANCE
                    )
            if "step" in signatures:
                checking.require_same_step(
                    partial(_loaded_step, loaded), model, x, checking.TOLERANCE
                )
        _move_in(written, folder)


def _portable(function: Callable[..., Any], specs: list[Any]) -> Any:
    return tf.function(backend.portable(exporting=True)(function), specs, autograph=False)


def _move_in(written: Path, folder: Path) -> None:
    """Replace an earlier export file by file, so that whatever else the folder holds stays."""
    if not folder.exists():
        written.rename(folder)
        return
    # Our own file comes first, so that what a kill leaves still counts as an export. The graph
    # comes last, since a server takes it as the sign that all is there.
    order = {MEMBER: -1, "saved_model.pb": 1}
    for path in sorted(written.rglob("*"), key=lambda path: order.get(path.name, 0)):
        target = folder / path.relative_to(written)
        target.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():
            path.replace(target)


def _served_name(model: keras.Model) -> str:
    return "tags" if isinstance(model, Tagger) else output_name(model)


def _predicting(model: keras.Model) -> Callable[[Any], dict[str, Any]]:
    def serve(x: Any) -> dict[str, Any]:
        return {_served_name(model): checking.predictions_of(model, x, model(x, training=False))}

    return serve


def _stepping(model: keras.Model, specs: list[Any]) -> Any:
    def step(*flat: Any) -> dict[str, Any]:
        outputs, state = stepper(model)(tree.pack_sequence_as(model.input, flat[:-1]), flat[-1])
        return {_served_name(model): outputs, "next_state": state}

    state = tf.TensorSpec([None, state_width(model)], "float32", "state")
    return _portable(step, [*specs, state])


def _loaded_step(loaded: Any, x: Any, state: np.ndarray) -> tuple[None, np.ndarray]:
    return None, loaded.step(*tree.flatten(x), state)["next_state"].numpy()


def _generating(model: Seq2Seq, search: dict[str, Any]) -> Callable[[Any], dict[str, Any]]:
    def serve(source: Any) -> dict[str, Any]:
        lengths = tf.math.count_nonzero(source, axis=1, dtype=tf.float32)
        limits = tf.cast(length_limits(keras.ops, lengths, search.get("growth")), tf.int32)
        width = tf.maximum(tf.reduce_max(limits), 1)
        ids, scores = model.beam_tensors(
            source, limits, width, search["beam_size"], search["length_penalty"]
        )
        longest = tf.reduce_max(tf.math.count_nonzero(ids[:, 0], axis=1, dtype=tf.int32))
        return {"ids": ids[:, 0, : tf.maximum(longest, 0)], "scores": scores[:, 0]}

    return serve
