"""From the arguments of `train` and `tune`, or a YAML config, to settings and hyperparameters."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rnnzoo.config.settings import SETTINGS, Settings
from rnnzoo.config.yaml_files import read_config
from rnnzoo.errors import UserError, needs_full_install, shown, suggest
from rnnzoo.registry import Entry
from rnnzoo.tasks import tasks_for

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


def require_keras(what: str) -> None:
    """Say at once that the runtime package cannot do this, and not after reading the data."""
    with needs_full_install(what):
        if find_spec("keras") is None:
            raise ModuleNotFoundError(name="keras")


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


def settings_and_hparams(
    entries: Sequence[Entry], values: Mapping[str, Any], other_keys: Iterable[str] = ()
) -> tuple[Settings, dict[str, Any]]:
    """Check the run's settings among `values`, and return them and the hyperparameters."""
    hparams = {key: value for key, value in values.items() if key not in SETTINGS}
    for key in hparams:
        if key in NOT_FOR_TEXT:
            raise UserError(f"{key} {NOT_FOR_TEXT[key]}.")
        if not any(entry.takes(key) for entry in entries):
            known = [*SETTINGS, *other_keys, *(k for entry in entries for k in entry.free)]
            names = ", ".join(entry.name for entry in entries)
            raise UserError(f"Unknown setting {shown(key)} for {names}. {suggest(key, known)}")
    settings = Settings.of(values)
    for entry in entries:
        tasks = tasks_for(entry.declared.model_fields)
        if not tasks and not entry.module:
            raise UserError(f"{entry.name} trains on arrays of ids: use rnnzoo.build, and `fit`.")
        if not tasks:
            raise UserError(
                f"To train on text, {entry.name} must take vocab_size, and num_classes or num_tags."
            )
        if settings.data.task not in (None, *tasks):
            raise UserError(f"{entry.name} does {' or '.join(tasks)}, not {settings.data.task}.")
    return settings, hparams
