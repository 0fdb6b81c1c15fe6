"""Writing a TensorFlow SavedModel, and checking it."""

import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import tree

from rnnzoo.atomic import PARTIAL_PREFIX
from rnnzoo.exporting.checking import TOLERANCE, probes, require_close, require_equal
from rnnzoo.models.classifier import Regressor
from rnnzoo.models.tagger import Tagger, best_tags
from rnnzoo.models.translator import Seq2Seq, length_limits
from rnnzoo.pipelines.archive import MEMBER

_PLAIN_SEARCH = {"beam_size": 1, "length_penalty": 1.0}


def write_saved_model(model: keras.Model, metadata: dict[str, Any], folder: Path) -> None:
    """Its default signature takes the model's inputs by name, at any batch size and length."""
    is_seq2seq = isinstance(model, Seq2Seq)
    inputs = model.input[0] if is_seq2seq else model.input
    search = metadata.get("own", {}).get("search", _PLAIN_SEARCH)
    answer = _generating(model, search) if is_seq2seq else _predicting(model)
    specs = [tf.TensorSpec(s.shape, s.dtype, s.name) for s in tree.flatten(inputs)]
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    module.serve = tf.function(
        lambda *flat: answer(tree.pack_sequence_as(inputs, flat)), specs, autograph=False
    )
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.parent) as scratch:
        written = Path(scratch) / "model"
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(module, str(written), module.serve, options)
        (written / "assets.extra").mkdir()
        (written / "assets.extra" / MEMBER).write_text(json.dumps(metadata), encoding="utf-8")
        loaded = tf.saved_model.load(str(written))
        for x in probes(model, inputs):
            found = loaded.serve(*tree.flatten(x))
            for key, wanted in answer(tree.map_structure(tf.constant, x)).items():
                if wanted.dtype.is_integer:
                    require_equal(found[key].numpy(), wanted.numpy())
                else:
                    require_close(found[key].numpy(), np.asarray(wanted), TOLERANCE)
        if folder.exists():
            shutil.move(folder, Path(scratch) / "replaced")
        written.rename(folder)


def _predicting(model: keras.Model) -> Callable[[Any], dict[str, Any]]:
    def answer(x: Any) -> dict[str, Any]:
        outputs = model(x, training=False)
        if isinstance(model, Tagger):
            return {"tags": best_tags(outputs)}
        return {"outputs" if isinstance(model, Regressor) else "probabilities": outputs}

    return answer


def _generating(model: Seq2Seq, search: dict[str, Any]) -> Callable[[Any], dict[str, Any]]:
    def answer(source: Any) -> dict[str, Any]:
        lengths = tf.math.count_nonzero(source, axis=1, dtype=tf.int32)
        limits = length_limits(lengths, search.get("growth"))
        width = tf.maximum(tf.reduce_max(limits), 1)
        found = model.search(source, limits, width, search["beam_size"], search["length_penalty"])
        longest = tf.reduce_max(tf.math.count_nonzero(found.ids, axis=1, dtype=tf.int32))
        return {"ids": found.ids[:, : tf.maximum(longest, 0)], "scores": found.scores}

    return answer
