"""`rnnzoo.train`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import keras

from rnnzoo import atomic
from rnnzoo.backend.steps import Replicas
from rnnzoo.errors import UserError
from rnnzoo.models.tagger import Tagger
from rnnzoo.pipelines.base import Pipeline
from rnnzoo.registry import Entry, build, entry_of
from rnnzoo.training import folder as run_folder
from rnnzoo.training.config_file import yaml_text
from rnnzoo.training.loop import Loop, Observer
from rnnzoo.training.preparing import Prepared, prepare
from rnnzoo.training.settings import NOT_FOR_TEXT, SPLITS, RunSettings, gathered, run_settings
from rnnzoo.training.terminal import Terminal, say


def train(model: str | Path, /, *, verbose: bool = True, **settings: Any) -> Any:
    """Train a model on text, and return its pipeline. Calling it again resumes a stopped run.

    Args:
        model: A model's name, or the path of a YAML config.
        verbose: Whether to print progress and scores.
        **settings: Run settings and hyperparameters by their plain names. `train`, `dev` and `test`
            are files or lists of examples. Without `out`, nothing is written.
    """
    name, values = gathered(model, settings)
    with blaming(model if name is not model else None):
        entry = entry_of(name)
        chosen, hparams = run_settings([entry], values)
        entry.check_values(hparams)
    replicas = Replicas(chosen.devices)
    verbose = verbose and replicas.is_chief
    prepared = prepare(chosen, [entry])
    for note in prepared.notes * verbose:
        say(note)
    pipeline = built(prepared, entry, hparams, replicas)
    out = chosen.out
    folder = Path(out).expanduser() if out and replicas.is_chief else None
    logs = folder and folder / run_folder.LOGS
    return run(prepared, pipeline, replicas, folder, logs, [Terminal()] if verbose else [])


@contextmanager
def blaming(config: object) -> Iterator[None]:
    """Put the config file's name before the message of a mistake."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{config}: {error}" if config else str(error)) from None


def built(
    prepared: Prepared, entry: Entry, hparams: Mapping[str, Any], replicas: Replicas
) -> Pipeline:
    """The prepared pipeline around a new, seeded model."""
    keras.utils.set_random_seed(prepared.settings.seed)
    with replicas.scope():
        model = build(entry.name, **prepared.hparams_for(entry, hparams))
    pipeline = prepared.pipeline.with_model(model)
    if pipeline.task == "tagging" and not isinstance(model, Tagger):
        raise UserError(f"For tagging, the builder of {entry.name} must return an rnnzoo.Tagger.")
    if (longest := prepared.dataset.lengths.max()) > pipeline.max_tokens:
        raise UserError(f"A training text has {longest} tokens. Raise sequence_length to that.")
    if "sequence_length" in hparams:
        pipeline.check(prepared.dev + prepared.test)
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
    free = (*SPLITS, "data", "vectors", "tensorboard", "devices")
    hashes = {f"{split} data": value for split, value in prepared.fingerprints.items()}
    return {key: value for key, value in config.items() if key not in free} | hashes


def run(
    prepared: Prepared,
    pipeline: Pipeline,
    replicas: Replicas,
    folder: Path | None,
    logs: Path | None,
    observers: Sequence[Observer],
) -> Pipeline:
    """Train, score and write the run folder. `metrics.json` comes last, and marks it finished."""
    observers, settings = list(observers), prepared.settings
    with ExitStack() as stack:
        config = config_of(prepared, pipeline.model)
        if folder:
            identity = identity_of(config, prepared)
            stack.enter_context(run_folder.claimed(folder, identity, settings.overwrite))
            atomic.write_text(folder / run_folder.CONFIG, yaml_text(config))
        if logs and settings.tensorboard != "off":
            from rnnzoo.training.board.observer import Board

            observers.append(Board(logs, settings.tensorboard, logged_hparams(config)))
        for observer in observers:
            stack.enter_context(closing(observer))
        loop = Loop(prepared, pipeline, replicas, folder, observers)
        loop.run()
        answers = pipeline.answers(prepared.dev)
        pipeline.metrics = _metrics(loop, answers)
        for observer in observers:
            observer.on_end(loop, pipeline.metrics, answers)
        if folder:
            pipeline.save(folder / run_folder.MODEL)
            run_folder.write_json(folder / run_folder.METRICS, pipeline.metrics)
            (folder / run_folder.CHECKPOINT).unlink(missing_ok=True)
    return pipeline


def _metrics(loop: Loop, answers: list[Any]) -> dict[str, Any]:
    prepared, pipeline, progress = loop.prepared, loop.pipeline, loop.progress
    metrics = {
        "model": loop.model.recipe.name,
        "task": pipeline.task,
        "objective": prepared.objective,
        "parameters": loop.model.count_params(),
        "seconds": progress.seconds,
        "stopped": progress.stopped,
        "best_epoch": progress.best_epoch,
        "dev": pipeline.score(prepared.dev, answers),
    }
    if prepared.test:
        metrics["test"] = pipeline.score(prepared.test, pipeline.answers(prepared.test))
    return metrics | {"history": progress.history, "notes": prepared.notes}
