"""Writing a run to one TensorBoard folder."""

import heapq
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins import projector
from tensorboard.plugins.hparams import api as hparams_api

from rnnzoo.config.settings import SETTINGS
from rnnzoo.features.text import TextInput
from rnnzoo.features.words import words_of
from rnnzoo.layers import RecurrentStack, TokenEmbedding
from rnnzoo.models.inner_outputs import attention_pooling
from rnnzoo.nn import backend
from rnnzoo.nn.tf.files import naming_failures
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.terminal import escape_controls
from rnnzoo.text.identifiers import identifiers, masked_tokens
from rnnzoo.training.board import markup, summaries
from rnnzoo.training.board.attention import MAX_TEXTS, write_attention
from rnnzoo.training.board.gradient_flow import gradient_flow
from rnnzoo.training.folder.run_folder import PROJECTOR_FILES, RunFolder
from rnnzoo.training.loop import Loop
from rnnzoo.training.observer import Epoch, Observer
from rnnzoo.training.plan import Plan

LOGGED_SETTINGS = ("epochs", "batch_size", "word_dropout", "seed")
WORST_EXAMPLES = 20
PROJECTOR_WORDS = 5_000
FLOW_EXAMPLES, FLOW_LENGTH = 16, 40


class Board(Observer):
    """Scalars and histograms follow each epoch. The costlier views come at the end, unless "full".

    The step is the count of batches, and an epoch is logged only once it is saved, so steps keep
    rising when a run resumes. TensorBoard sorts the tags and opens the first two groups, so all
    others are named to follow `dev` and `train`.
    """

    def __init__(self, folder: RunFolder, plan: Plan) -> None:
        self._folder, self._level = folder, plan.settings.output.tensorboard
        self._hparams = {
            key: x
            for key, x in plan.config.items()
            if key in LOGGED_SETTINGS or key not in SETTINGS
        }
        suffix = f".rnnzoo-{uuid.uuid4().hex[:8]}"
        folder.path.mkdir(parents=True, exist_ok=True)
        try:
            with naming_failures(folder.path):
                self._writer = tf.summary.create_file_writer(
                    str(folder.path), filename_suffix=suffix
                )
        finally:
            for events in folder.path.glob(f"*{suffix}"):
                folder.ledger.record(events)

    @contextmanager
    def _writing(self, loop: Loop) -> Iterator[None]:
        with naming_failures(self._folder.path), self._writer.as_default(step=loop.progress.step):
            yield
            self._writer.flush()

    def on_start(self, loop: Loop) -> None:
        if not loop.progress.step:
            with self._writing(loop):
                # Runs that share an id would be merged into one row.
                hparams_api.hparams(self._hparams, trial_id=str(self._folder.path))

    def on_epoch(self, loop: Loop, epoch: Epoch) -> None:
        with self._writing(loop):
            for key in ("loss", "learning_rate", "tokens_per_second"):
                tf.summary.scalar(f"train/{key}", epoch.record[key])
            _scores("dev", epoch.scores)
            if self._level != "scalars":
                _histograms(loop)
                if loop.progress.epoch == 1 and loop.step.trace:
                    tf.summary.graph(loop.step.trace.graph.as_graph_def())
            if self._level == "full" and not loop.progress.stopped:
                _views(loop, loop.pipeline, epoch.answers)

    def on_end(
        self, loop: Loop, pipeline: Pipeline, metrics: dict[str, Any], answers: list[Any]
    ) -> None:
        with self._writing(loop):
            for split in ("dev", "test"):
                if split in metrics:
                    score = metrics[split][metrics["objective"]]
                    tf.summary.scalar(f"winner/{split}_{metrics['objective']}", score)
            tf.summary.scalar("winner/parameters", metrics["parameters"])
            if self._level != "scalars":
                _views(loop, pipeline, answers)
                _projector(loop, self._folder)

    def close(self) -> None:
        with suppress(tf.errors.OpError):  # All was flushed, or that failure has been raised.
            self._writer.close()


def _scores(split: str, scores: Mapping[str, Any]) -> None:
    for key, value in scores.items():
        if isinstance(value, float):
            tf.summary.scalar(f"{split}/{key}", value)
    for kind, row in scores.get("types", {}).items():
        tf.summary.scalar(f"types_{split}_f1/{escape_controls(kind)}", row["f1"])


def _histograms(loop: Loop) -> None:
    weights = {variable.path: variable for variable in loop.model.trainable_weights}
    for kind, tensors in (("weights", weights), ("weights_gradients", loop.step.gradients)):
        for path, tensor in tensors.items():
            summaries.histogram(f"{kind}/{path}", tensor.numpy())


def _views(loop: Loop, pipeline: Pipeline, answers: Sequence[Any]) -> None:
    from rnnzoo.training.board import pictures  # Matplotlib is slow to import.

    task, network, dev = pipeline.task, pipeline.network, loop.data.dev
    mistakes = task.review(network, dev, loop.parsed_dev)[1]
    surest = heapq.nlargest(WORST_EXAMPLES, mistakes, key=lambda mistake: mistake.severity)
    worst = map(task.masked, surest)
    tf.summary.text("dev_worst_examples", markup.table(("input", "right", "predicted"), worst))
    for grid in task.grids(network, dev, loop.parsed_dev, answers):
        figure = pictures.heat_map(grid.values, grid.rows, grid.columns, grid.axes_names)
        summaries.image(grid.tag, pictures.png(figure))
        # The browser draws the same numbers as a table, even where no font here has the script.
        cells = [["" if np.isnan(v) else f"{v:.2f}" for v in row] for row in grid.values]
        rows = [[name, *row] for name, row in zip(grid.rows, cells, strict=True)]
        corner = " / ".join(grid.axes_names)
        tf.summary.text(f"views/{grid.tag}/table", markup.table([corner, *grid.columns], rows))

    if attention_pooling(loop.model) and (texts := _spread(loop.parsed_dev, MAX_TEXTS)):
        weights = loop.model.attention_weights(loop.pipeline.encode(texts))
        real = [own[: len(words)] for own, words in zip(weights, texts, strict=True)]
        write_attention(list(map(masked_tokens, texts)), real)

    lengths = loop.data.train.batches.lengths
    short = np.flatnonzero((lengths <= FLOW_LENGTH) & (lengths > 0))
    recurrent = any(isinstance(layer, RecurrentStack) for layer in loop.model.layers)
    if recurrent and len(short) and backend.NAME == "tensorflow":
        longest = short[np.argsort(lengths[short])[-FLOW_EXAMPLES:]]
        norms = gradient_flow(loop.model, *loop.batch(longest)[:2])
        summaries.image("gradient_flow", pictures.png(pictures.flow_curve(norms)))
        rows = [[str(distance), f"{norm:.3g}"] for distance, norm in enumerate(norms)]
        tf.summary.text("views/gradient_flow/table", markup.table(("steps back", "gradient"), rows))


def _spread(items: Sequence[Any], count: int) -> Sequence[Any]:
    """Files are often sorted by label."""
    return items[:: max(len(items) // count, 1)][:count]


def _projector(loop: Loop, folder: RunFolder) -> None:
    """The commonest words' vectors, but for numbers, addresses and words that one example holds.

    Keras's own `embeddings_freq` leaves the projector empty.
    """
    if not isinstance(loop.pipeline.input, TextInput):
        return
    vocabulary = words_of(loop.pipeline.input.features).vocabulary
    shown = ((word, n) for word, n in vocabulary.unhashed().items() if not identifiers(word))
    words = list(islice(shown, PROJECTOR_WORDS))
    tables = (layer for layer in loop.model.layers if isinstance(layer, TokenEmbedding))
    table = next(
        (
            each
            for each in tables
            if each.vocab_size == len(vocabulary) and each.input.name not in ("casing", "vectors")
        ),
        None,
    )
    if table is None or not words:
        return
    words_file, vectors_file, _ = map(folder.file, PROJECTOR_FILES)
    np.savetxt(
        vectors_file, table.embeddings.numpy()[[number for _, number in words]], "%.4f", "\t"
    )
    # Two columns make the first line a header, and keep a word such as " " from being skipped.
    lines = [
        "word\trank",
        *(f"{escape_controls(word)}\t{rank}" for rank, (word, _) in enumerate(words, 1)),
    ]
    words_file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    config = projector.ProjectorConfig()
    config.embeddings.add(
        tensor_name="words", tensor_path=vectors_file.name, metadata_path=words_file.name
    )
    projector.visualize_embeddings(str(folder.path), config)
