"""The settings of a run, beside the model's hyperparameters."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from rnnzoo.config.yaml_files import read_config
from rnnzoo.declarations import When, checked
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.registry import Entry
from rnnzoo.tasks import TASKS, tasks_for
from rnnzoo.tasks.base import Task
from rnnzoo.tasks.options import TaskOptions

SPLITS = ("train", "dev", "test")

_FROM_DATA = "follows from the data. Leave it out"
_ONLY_BUILD = "is for rnnzoo.build, not for text. Leave it out"
_USE_VECTORS = "is for rnnzoo.build. For text, set `vectors`"
NOT_FOR_TEXT = {
    **dict.fromkeys(("vocab_size", "target_vocab_size", "char_vocab_size"), _FROM_DATA),
    **dict.fromkeys(
        ("num_tags", "num_classes", "num_casings", "num_outputs", "multi_label", "context_dim"),
        _FROM_DATA,
    ),
    **dict.fromkeys(("input_dim", "mask_value", "standardise", "num_features"), _ONLY_BUILD),
    **dict.fromkeys(
        ("base", "freeze_base"), "is for rnnzoo.build. Give a saved model for the name"
    ),
    "copy_ids": "is for rnnzoo.build. For text, set `copying`",
    **dict.fromkeys(
        ("embeddings", "freeze_embeddings", "fixed_vectors", "subword_vectors"), _USE_VECTORS
    ),
}


class RunSettings(TaskOptions):
    data: str | None = Field(None, description="A named data set, in place of files.")
    train: Any = Field(None, description="The training data.")
    dev: Any = Field(None, description="The data that picks the best epoch. Unset: held out.")
    test: Any = Field(None, description="Data to score once, at the end.")
    out: str | None = Field(
        None, description="The run folder. Unset: runs/NAME, or in Python none."
    )
    overwrite: bool = Field(False, description="Replace the run that the folder holds.")
    task: Literal[*TASKS] | None = Field(  # type: ignore[valid-type]
        None, description="Unset: as the model and the data show."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same model.")
    dev_share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Share held out without `dev`. Unset: 0.1, up to 500 examples.",
    )
    refit: bool | None = Field(
        None, description="Train again with the dev data too. Unset: if a tenth was held out."
    )
    forget: bool | str | list[str | int] | None = Field(
        None,
        description="A saved model's labels to give up: some, or true for all that the data lacks.",
    )
    teacher: str | None = Field(
        None, description="`hf://OWNER/NAME`, a model's folder or a saved model, to label raw text."
    )
    unlabelled: Annotated[Any, When("teacher")] = Field(None, description="That text, one a line.")
    teacher_epochs: Annotated[int | None, When("teacher")] = Field(
        None, ge=1, le=100_000, description="`epochs` for a teacher that is trained."
    )
    soft_targets: Annotated[
        bool | None, When("teacher"), When("task", ("tagging", "classification"))
    ] = Field(
        None,
        description="Learn a teacher's doubts too, not only its best answers. Unset: no.",
    )
    objective: str | None = Field(
        None, description="The dev score that picks the best. Unset: follows the task."
    )
    epochs: int | None = Field(
        None, ge=1, le=100_000, description="Passes over the data. Unset: follows its size."
    )
    patience: int | None = Field(
        None,
        ge=1,
        description="Stop after this many epochs without gain, if the score has clearly fallen "
        "or they are in the last quarter. Unset: half the epochs.",
    )
    batch_size: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Examples in a step, on all devices. Unset: 32, but for translators.",
    )
    max_batch_tokens: int = Field(
        8192, ge=1, description="Most tokens in a padded batch. A longer example goes alone."
    )
    word_dropout: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="Share of words read as unknown, on top of rare ones. Unset: follows the task.",
    )
    average_weights: bool = Field(
        True, description="Score and keep a running average of the weights, not the latest ones."
    )
    tensorboard: Literal["off", "scalars", "default", "full"] = Field(
        "default", description="What to log. `full` draws the final views after every epoch."
    )
    devices: int = Field(1, ge=1, le=64, description="GPUs, or parts of the CPU, to train on.")


def model_argument(positional: Any, keywords: dict[str, Any]) -> Any:
    """The model of a call, which is taken out of `keywords` if it was given as `model=`.

    Beside a positional config, `model=` stays, and replaces the config's own as any setting does.
    """
    model = keywords.pop("model", None) if positional is None else positional
    if model is None:
        raise UserError("Name the model to train, as in model='bilstm'.")
    return model


def name_and_values(model: Any, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The model's name and all values, if `model` is a YAML file. Given values replace its own."""
    is_file = (
        isinstance(model, Path) and not model.is_dir() and model.suffix not in (".keras", ".onnx")
    )
    if not is_file and not str(model).lower().endswith((".yaml", ".yml")):
        return model, dict(given)
    values = read_config(Path(model))
    if "train" in given:
        values.pop("data", None)
    values |= given
    if "model" not in values:
        raise UserError(f"{model}: name the model, as in `model: bilstm`.")
    return values.pop("model"), values


def run_settings(
    entries: Sequence[Entry], values: Mapping[str, Any], other_keys: Iterable[str] = ()
) -> tuple[RunSettings, dict[str, Any]]:
    """Check the run settings among `values`, and return them and the hyperparameters."""
    for_run = {key: value for key, value in values.items() if key in RunSettings.model_fields}
    hparams = {key: value for key, value in values.items() if key not in for_run}
    for key in hparams:
        if key in NOT_FOR_TEXT:
            raise UserError(f"{key} {NOT_FOR_TEXT[key]}.")
        if not any(entry.takes(key) for entry in entries):
            known = [*RunSettings.model_fields, *other_keys, *(k for e in entries for k in e.free)]
            names = ", ".join(entry.name for entry in entries)
            raise UserError(f"Unknown setting {shown(key)} for {names}. {suggest(key, known)}")
    settings = checked(RunSettings, for_run)
    for entry in entries:
        tasks = tasks_for(entry.declared.model_fields)
        if not tasks and not entry.module:
            raise UserError(f"{entry.name} trains on arrays of ids: use rnnzoo.build, and `fit`.")
        if not tasks or not entry.takes("vocab_size"):
            raise UserError(
                f"To train on text, {entry.name} must take vocab_size, and num_classes or num_tags."
            )
        if settings.task not in (None, *tasks):
            raise UserError(f"{entry.name} does {' or '.join(tasks)}, not {settings.task}.")
    return settings, hparams


MIN_EPOCHS = 4


def default_epochs(task: Task, batches: int, tokens: int) -> int:
    """More epochs for little data, to take enough steps, and fewer for much, to bound the time."""
    wanted = min(max(task.epochs, math.ceil(task.least_steps / batches)), 150)
    return max(MIN_EPOCHS, min(wanted, task.token_budget // max(tokens, 1)))
