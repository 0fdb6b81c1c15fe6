"""A model for the prepared data, trained, scored and written to its folder."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import keras

from rnnzoo import atomic
from rnnzoo.errors import UserError
from rnnzoo.models.runner import KerasRunner
from rnnzoo.models.tagger import Tagger
from rnnzoo.nn.replicas import Replicas
from rnnzoo.registry import Entry, build
from rnnzoo.serving.pipeline import Pipeline
from rnnzoo.training.config_file import PATH_SETTINGS, yaml_text
from rnnzoo.training.folder import CONFIG, LOGS, PROJECTOR_FILES, RunFolder
from rnnzoo.training.loop import Loop, Observer
from rnnzoo.training.preparing import Prepared
from rnnzoo.training.settings import NOT_FOR_TEXT, RunSettings


def with_new_model(
    prepared: Prepared, entry: Entry, hparams: Mapping[str, Any], replicas: Replicas
) -> Pipeline:
    """The prepared pipeline around a new, seeded model."""
    keras.utils.set_random_seed(prepared.settings.seed)
    with replicas.scope():
        model = build(entry.name, **prepared.hparams_for(entry, hparams))
    pipeline = prepared.pipeline.with_runner(KerasRunner(model))
    if pipeline.task.name == "tagging" and not isinstance(model, Tagger):
        raise UserError(f"For tagging, the builder of {entry.name} must return an rnnzoo.Tagger.")
    if (longest := prepared.dataset.lengths.max()) > pipeline.max_tokens:
        raise UserError(f"A training text has {longest} tokens. Raise sequence_length to that.")
    if "sequence_length" in hparams:
        pipeline.sentences(prepared.dev + prepared.test)
    return pipeline


def config_of(prepared: Prepared, model: keras.Model) -> dict[str, Any]:
    """All that `rnnzoo train` needs to repeat a run."""
    hparams = {k: v for k, v in model.recipe.hparams.items() if k not in NOT_FOR_TEXT}
    return {"model": model.recipe.name, **hparams, **prepared.config()}


def logged_hparams(config: Mapping[str, Any]) -> dict[str, Any]:
    """A run's row in TensorBoard's HParams table: the model's values, and those of training."""
    training = ("epochs", "batch_size", "word_dropout", "seed")
    return {k: v for k, v in config.items() if k in training or k not in RunSettings.model_fields}


def identity_of(config: Mapping[str, Any], prepared: Prepared) -> dict[str, Any]:
    """What must not change for a run to resume. Files may move, and logging may change."""
    free = (*PATH_SETTINGS, "data", "tensorboard", "devices")
    hashes = {f"{split} data": value for split, value in prepared.fingerprints.items()}
    return {key: value for key, value in config.items() if key not in free} | hashes


def fit(
    prepared: Prepared,
    pipeline: Pipeline,
    replicas: Replicas,
    folder: RunFolder | None,
    observers: Sequence[Observer],
    logs: RunFolder | None = None,
) -> Pipeline:
    """Train, score and write the run folder. `logs` is for TensorBoard, if not the folder's own."""
    observers, settings = list(observers), prepared.settings
    with ExitStack() as stack:
        config = config_of(prepared, pipeline.model)
        if folder:
            has_projector = settings.tensorboard in ("default", "full")
            more = [f"{LOGS}/{name}" for name in PROJECTOR_FILES if has_projector]
            stack.enter_context(
                folder.claimed(identity_of(config, prepared), settings.overwrite, more)
            )
            folder.keep_interim(CONFIG, partial(atomic.write_text, text=yaml_text(config)))
        if folder and settings.tensorboard != "off":
            from rnnzoo.training.board.observer import Board

            observers.append(
                Board(logs or folder.inner(LOGS), settings.tensorboard, logged_hparams(config))
            )
        for observer in observers:
            stack.enter_context(closing(observer))
        loop = Loop(prepared, pipeline, replicas, folder, observers)
        loop.run()
        pipeline.task = pipeline.task.calibrated(pipeline.network, prepared.dev, loop.dev_sentences)
        answers = pipeline.task.answers(pipeline.network, loop.dev_sentences)
        pipeline.metrics = _metrics(loop, answers)
        for observer in observers:
            observer.on_end(loop, pipeline.metrics, answers)
        if folder:
            folder.finish(pipeline.save, yaml_text(config), pipeline.metrics)
    return pipeline


def _metrics(loop: Loop, answers: list[Any]) -> dict[str, Any]:
    prepared, pipeline, progress = loop.prepared, loop.pipeline, loop.progress
    metrics = {
        "model": loop.model.recipe.name,
        "task": pipeline.task.name,
        "objective": prepared.objective,
        "parameters": loop.model.count_params(),
        "seconds": progress.seconds,
        "stopped": progress.stopped,
        "best_epoch": progress.best_epoch,
        "dev": pipeline.task.score(prepared.dev, answers),
    }
    if prepared.test:
        metrics["test"] = pipeline.score(prepared.test)
    return metrics | {"history": progress.history, "notes": prepared.notes}
