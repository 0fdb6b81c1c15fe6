"""A model for the prepared data: trained, finished, scored and written to its folder."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import keras
import numpy as np

from rnnzoo import atomic
from rnnzoo.config.settings import NOT_FOR_TEXT, RunSettings
from rnnzoo.config.yaml_files import MOVABLE_SETTINGS, yaml_text
from rnnzoo.errors import UserError
from rnnzoo.models.assembly import with_encoder, with_linear_path
from rnnzoo.models.runner import KerasRunner
from rnnzoo.models.tagger import Tagger
from rnnzoo.nn.replicas import Replicas
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import Entry, build
from rnnzoo.tasks.base import CHUNK_NUMBERS
from rnnzoo.training.folder.run_folder import (
    CONFIG,
    LOGS,
    PROJECTOR_FILES,
    REFIT_CHECKPOINT,
    RunFolder,
)
from rnnzoo.training.frozen_encoder import context_of
from rnnzoo.training.loop import Loop, Observer, epochs_that_learn_as_much
from rnnzoo.training.old_labels import unscored_labels
from rnnzoo.training.preparing import Prepared


@dataclass(frozen=True)
class Job:
    """One model to train.

    Attributes:
        hparams: Those that the user gave.
        folder: Where to write, once it is claimed. None writes nothing.
        logs: TensorBoard's folder, if not the one inside `folder`.
    """

    prepared: Prepared
    entry: Entry
    hparams: Mapping[str, Any]
    replicas: Replicas
    folder: RunFolder | None = None
    observers: Sequence[Observer] = ()
    logs: RunFolder | None = None

    def config(self) -> dict[str, Any]:
        """All that `rnnzoo train` needs to repeat the run."""
        values = self.entry.validate(self.prepared.hparams_for(self.entry, self.hparams))
        hparams = {
            k: v for k, v in self.entry.plain_values(values).items() if k not in NOT_FOR_TEXT
        }
        earlier = self.prepared.training.earlier
        return {
            "model": str(earlier.path) if earlier else self.entry.name,
            **hparams,
            **self.prepared.config(),
        }

    def new_pipeline(self) -> Pipeline:
        """The prepared pipeline around a new, seeded model."""
        prepared, name = self.prepared, self.entry.name
        keras.utils.set_random_seed(prepared.settings.seed)
        with self.replicas.scope():
            model = build(name, **prepared.hparams_for(self.entry, self.hparams))
        if prepared.training.earlier:
            prepared.training.earlier.copy_into(model, prepared.pipeline.task)
        pipeline = prepared.pipeline.with_runner(KerasRunner(model))
        if pipeline.task.name == "tagging" and not isinstance(model, Tagger):
            raise UserError(f"For tagging, the builder of {name} must return an rnnzoo.Tagger.")
        if (longest := prepared.training.lengths.max()) > pipeline.max_tokens:
            raise UserError(f"A training text has {longest} tokens. Raise sequence_length to that.")
        if "sequence_length" in self.hparams:
            pipeline.sentences(prepared.dev + prepared.test)
        return pipeline


def identity_of(config: Mapping[str, Any], fingerprints: Mapping[str, str]) -> dict[str, Any]:
    """What must not change for a run to resume. Files may move, and logging may change."""
    free = (*MOVABLE_SETTINGS, "data", "tensorboard", "devices")
    hashes = {f"{name} data": value for name, value in fingerprints.items()}
    return {key: value for key, value in config.items() if key not in free} | hashes


def files_of(settings: RunSettings) -> list[str]:
    """The files that a run writes beside those that every run does."""
    has_projector = settings.tensorboard in ("default", "full")
    return [f"{LOGS}/{name}" for name in PROJECTOR_FILES if has_projector]


def run_job(job: Job, pipeline: Pipeline | None = None) -> Pipeline:
    """Claim the job's folder, train, and write the results."""
    pipeline, settings, config = pipeline or job.new_pipeline(), job.prepared.settings, job.config()
    if job.folder is None:
        return fit(job, pipeline)
    identity = identity_of(config, job.prepared.fingerprints())
    with job.folder.claimed(identity, settings.overwrite, files_of(settings)):
        pipeline = fit(job, pipeline)
        job.folder.finish(pipeline.save, yaml_text(config), pipeline.metrics)
    return pipeline


def fit(job: Job, pipeline: Pipeline) -> Pipeline:
    """Train the pipeline's model, and return the finished pipeline with its `metrics`."""
    prepared, folder, observers = job.prepared, job.folder, list(job.observers)
    if folder:
        folder.keep_interim(CONFIG, partial(atomic.write_text, text=yaml_text(job.config())))
    if folder and prepared.settings.tensorboard != "off":
        from rnnzoo.training.board.observer import Board

        observers.append(
            Board(
                job.logs or folder.inner(LOGS), prepared.settings.tensorboard, _logged(job.config())
            )
        )
    with ExitStack() as stack:
        for observer in observers:
            stack.enter_context(closing(observer))
        loop = Loop(prepared, pipeline, job.replicas, folder, observers)
        loop.run()
        began, shares = time.monotonic(), _shares(prepared, pipeline)
        pipeline = _with_linear_path(prepared, pipeline, shares)
        task = pipeline.task.calibrated(pipeline.network, prepared.dev, loop.dev_sentences)
        answers = task.answers(pipeline.network, loop.dev_sentences)
        pipeline = scored = replace(pipeline, task=task)
        if prepared.settings.refit and loop.progress.stopped != "nan":
            pipeline = _refitted(job, loop, shares)
            learned = {
                key: value for key, value in task if value != getattr(prepared.pipeline.task, key)
            }
            pipeline = replace(pipeline, task=pipeline.task.model_copy(update=learned))
        loop.progress.seconds += time.monotonic() - began
        metrics = _metrics(loop, pipeline, task.score(prepared.dev, answers), shares)
        for observer in observers:
            observer.on_end(loop, scored, metrics, answers)
    return replace(_with_encoder(pipeline), metrics=metrics)


def _logged(config: Mapping[str, Any]) -> dict[str, Any]:
    """A run's row in TensorBoard's HParams table: the model's values, and those of training."""
    training = ("epochs", "batch_size", "word_dropout", "seed")
    return {k: v for k, v in config.items() if k in training or k not in RunSettings.model_fields}


def _shares(prepared: Prepared, pipeline: Pipeline) -> dict[str, float]:
    """How much the network and each linear model count, by the dev data."""
    if (path := prepared.training.linear_path) is None:
        return {}
    task, classes = pipeline.task, len(pipeline.labels) or 1
    dev = prepared.dev[: 10 * CHUNK_NUMBERS // classes]
    sentences = pipeline.sentences(dev)
    outputs = pipeline.network.rows_of(
        sentences, "outputs" if path.link == "linear" else "probabilities", classes
    )
    labels = task.score_targets(dev)(np.arange(len(dev)))
    if path.link == "softmax":  # Weighted classes must stay weighted.
        labels *= task.example_weights(dev, prepared.settings)[:, None]
    return path.shares(outputs, sentences, labels)


def _with_linear_path(prepared: Prepared, pipeline: Pipeline, shares: dict[str, float]) -> Pipeline:
    if (path := prepared.training.linear_path) is None:
        return pipeline
    model = with_linear_path(pipeline.model, *path.weights(shares))
    return replace(
        pipeline, features=[*pipeline.features, *path.features], runner=KerasRunner(model)
    )


def _with_encoder(pipeline: Pipeline) -> Pipeline:
    if (context := context_of(pipeline.features)) is None:
        return pipeline
    features = [context.pieces if feature is context else feature for feature in pipeline.features]
    model = with_encoder(pipeline.model, context.standardised_layer())
    return replace(pipeline, features=features, runner=KerasRunner(model))


def _refitted(job: Job, first: Loop, shares: dict[str, float]) -> Pipeline:
    """A new model from all the examples, held-out ones too, for as long as the first one gained."""
    progress, prepared = first.progress, job.prepared
    epochs = progress.epoch
    if progress.best_epoch != first.epoch_scores().late_best:  # It overfitted after an early peak.
        epochs = epochs_that_learn_as_much(progress.best_epoch, first.epochs)
    whole = replace(prepared, training=prepared.training.with_more(prepared.dev), dev=[])
    whole = whole.with_settings({"epochs": epochs})
    pipeline = replace(job, prepared=whole).new_pipeline()
    Loop(whole, pipeline, job.replicas, job.folder, job.observers, REFIT_CHECKPOINT).run()
    return _with_linear_path(whole, pipeline, shares)


def _metrics(
    loop: Loop, pipeline: Pipeline, dev: dict[str, Any], shares: dict[str, float]
) -> dict[str, Any]:
    prepared, progress = loop.prepared, loop.progress
    metrics = {
        "model": loop.model.recipe.name,
        "task": pipeline.task.name,
        "objective": prepared.objective,
        "parameters": loop.model.count_params(),
        "seconds": progress.seconds,
        "stopped": progress.stopped,
        "best_epoch": progress.best_epoch,
        **({"shares": shares} if shares else {}),
        "dev": dev,
    }
    earlier = prepared.training.earlier
    if earlier and (unscored := unscored_labels(earlier.pipeline, prepared.dev)):
        metrics["labels_not_in_dev"] = unscored
    if prepared.test:
        metrics["test"] = pipeline.score(prepared.test)
    return metrics | {"history": progress.history, "notes": prepared.notes}
