"""Writing a run to one TensorBoard folder."""

import csv
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams_api

from rnnzoo import backend
from rnnzoo.layers import RecurrentStack, TokenEmbedding
from rnnzoo.training.board import markup, views
from rnnzoo.training.gradient_flow import gradient_flow
from rnnzoo.training.loop import Epoch, Loop, Observer
from rnnzoo.training.terminal import inert

HISTOGRAM_VALUES = 10_000
PROJECTOR_WORDS = 5_000
FLOW_EXAMPLES, FLOW_LENGTH = 16, 40


class Board(Observer):
    """Scalars and histograms follow each epoch. The dearer views come at the end, unless "full".

    The step is the count of batches, and an epoch is logged only once it is saved, so steps keep
    rising when a run resumes.
    """

    def __init__(self, folder: Path, level: str, hparams: Mapping[str, Any]) -> None:
        self._folder, self._level, self._hparams = folder, level, hparams
        self._writer = tf.summary.create_file_writer(str(folder))

    def on_start(self, loop: Loop) -> None:
        if not loop.progress.step:
            with self._writer.as_default():
                # Runs that share an id would be merged into one row.
                hparams_api.hparams(dict(self._hparams), trial_id=str(self._folder))

    def on_epoch(self, loop: Loop, epoch: Epoch) -> None:
        with self._writer.as_default(step=loop.progress.step):
            for key in ("loss", "learning_rate", "tokens_per_second"):
                tf.summary.scalar(f"train/{key}", epoch.record[key])
            _scores("dev", epoch.scores)
            if self._level != "scalars":
                _histograms(loop)
                if loop.progress.epoch == 1 and loop.step.graph:
                    tf.summary.graph(loop.step.graph.as_graph_def())
            if self._level == "full" and not loop.progress.stopped:
                _views(loop, epoch.answers)
        self._writer.flush()

    def on_end(self, loop: Loop, metrics: dict[str, Any], answers: list[Any]) -> None:
        with self._writer.as_default(step=loop.progress.step):
            for split in ("dev", "test"):
                if split in metrics:
                    score = metrics[split][metrics["objective"]]
                    tf.summary.scalar(f"best/{split}_{metrics['objective']}", score)
            tf.summary.scalar("best/parameters", metrics["parameters"])
            if self._level != "scalars":
                _views(loop, answers)
                _projector(loop, self._folder)

    def close(self) -> None:
        self._writer.close()


def _scores(split: str, scores: Mapping[str, Any]) -> None:
    for key, value in scores.items():
        if isinstance(value, float):
            tf.summary.scalar(f"{split}/{key}", value)
    for kind, row in scores.get("types", {}).items():
        tf.summary.scalar(f"{split}_f1_by_type/{inert(kind)}", row["f1"])


def _histograms(loop: Loop) -> None:
    weights = {variable.path: variable for variable in loop.model.trainable_weights}
    for kind, tensors in (("weights", weights), ("gradients", loop.step.gradients)):
        for path, tensor in tensors.items():
            values = np.ravel(tensor.numpy())
            if len(values) > HISTOGRAM_VALUES:
                values = values[
                    np.random.default_rng(0).integers(len(values), size=HISTOGRAM_VALUES)
                ]
            if len(values) and np.isfinite(values).all():
                counts, edges = np.histogram(values.astype("float64"), bins=30)
                buckets = np.stack([edges[:-1], edges[1:], counts], axis=1)
                tf.summary.write(f"{kind}/{path}", buckets, metadata=_metadata("histograms"))


def _metadata(plugin: str) -> Any:
    """Writing tensors that are ready is many times quicker than TensorFlow's eager summaries."""
    return tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": plugin})


def _image(tag: str, png: bytes) -> None:
    width, height = struct.unpack(">II", png[16:24])
    tf.summary.write(tag, [b"%d" % width, b"%d" % height, png], metadata=_metadata("images"))


def _views(loop: Loop, answers: Sequence[Any]) -> None:
    from rnnzoo.training.board import pictures  # Matplotlib is slow to import.

    pipeline, dev = loop.pipeline, loop.prepared.dev
    worst = views.worst_examples(pipeline, dev, answers)
    tf.summary.text("worst_examples", markup.table(("input", "right", "predicted"), worst))
    for grid in views.grids(pipeline, dev, answers):
        figure = pictures.heat_map(grid.values, grid.rows, grid.columns, grid.axes_names)
        _image(grid.tag, pictures.png(figure))
        # The browser draws the same numbers as a table, even where no font here has the script.
        cells = [["" if np.isnan(v) else f"{v:.2f}" for v in row] for row in grid.values]
        rows = [[name, *row] for name, row in zip(grid.rows, cells, strict=True)]
        corner = " / ".join(grid.axes_names)
        tf.summary.text(f"{grid.tag}/table", markup.table([corner, *grid.columns], rows))

    dataset = loop.prepared.dataset
    short = np.flatnonzero((dataset.lengths <= FLOW_LENGTH) & (dataset.lengths > 0))
    recurrent = any(isinstance(layer, RecurrentStack) for layer in loop.model.layers)
    if recurrent and len(short) and backend.NAME == "tensorflow":
        longest = short[np.argsort(dataset.lengths[short])[-FLOW_EXAMPLES:]]
        norms = gradient_flow(loop.model, *dataset.batch(longest, None))
        _image("gradient_flow", pictures.png(pictures.flow_curve(norms)))
        rows = [[str(distance), f"{norm:.3g}"] for distance, norm in enumerate(norms)]
        tf.summary.text("gradient_flow/table", markup.table(("steps back", "gradient"), rows))


def _projector(loop: Loop, folder: Path) -> None:
    """The commonest words' vectors. Keras's own `embeddings_freq` leaves the projector empty."""
    vocabulary = loop.pipeline.features.words
    words = vocabulary.tokens[:PROJECTOR_WORDS]
    tables = [layer for layer in loop.model.layers if isinstance(layer, TokenEmbedding)]
    table = next((t for t in tables if t.name == "embedding" or len(tables) == 1), None)
    if table is None or not words:
        return
    vectors = table.embeddings.numpy()[vocabulary.first :][: len(words)]
    np.savetxt(folder / "vectors.tsv", vectors, "%.4f", "\t")
    # Two columns make the first line a header, and keep a word such as " " from being skipped.
    with (folder / "words.tsv").open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(
            file, "excel-tab", quoting=csv.QUOTE_NONE, quotechar=None, lineterminator="\n"
        )
        rows.writerows([("word", "rank"), *((inert(w), n) for n, w in enumerate(words, 1))])
    config = projector.ProjectorConfig()
    config.embeddings.add(tensor_name="words", tensor_path="vectors.tsv", metadata_path="words.tsv")
    projector.visualize_embeddings(str(folder), config)
