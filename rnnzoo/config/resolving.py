"""The settings that follow from the task and the model."""

from collections.abc import Sequence
from typing import Any

from rnnzoo.config.settings import SETTINGS, Settings
from rnnzoo.declarations import unmet
from rnnzoo.errors import UserError
from rnnzoo.features import FITTED_FEATURES
from rnnzoo.pretrained.hub import ModelFiles, is_hub_name
from rnnzoo.registry import Entry
from rnnzoo.tasks import TASKS

_DEFAULTS = {"ngrams": True, "recase": 0.16, "soft_targets": False}
_NEEDED_HPARAMS = {"tag_weights": "tag_weights", "encoder": "context_dim", "copying": "copy_ids"}


def resolved(settings: Settings, entries: Sequence[Entry]) -> Settings:
    """Once the task is known: refuse settings that would have no effect, and fill in unset ones."""
    values = settings.flat
    for key, declaration in SETTINGS.items():
        value = values[key]  # A data frame or an array would be compared cell by cell.
        if (when := unmet(declaration, values)) and (
            hasattr(value, "shape") or value != declaration.default
        ):
            raise UserError(f"{key} has no effect here: it applies only with {when}.")
    if values["encoder_layers"] and not (values["encoder"] or values["teacher"]):
        raise UserError(
            "encoder_layers has no effect here: it applies only with encoder or teacher."
        )
    if values["tokenizer"] == "subword" and values["task"] != "seq2seq":
        raise UserError("The tokenizer subword is for seq2seq. Other models read words' letters.")
    defaults: dict[str, Any] = _DEFAULTS | {"word_dropout": TASKS[values["task"]].word_dropout}
    for feature in FITTED_FEATURES:
        if feature.setting and feature.is_wanted(settings.features):
            require_hparam(entries, feature.hparam, feature.setting)
        if feature.setting and feature.on_by_default:
            defaults[feature.setting] = all(entry.takes(feature.hparam) for entry in entries)
    for setting, hparam in _NEEDED_HPARAMS.items():
        if values[setting]:
            require_hparam(entries, hparam, setting)
    if not all(entry.takes("copy_ids") for entry in entries):
        defaults["copying"] = False
    for key, default in defaults.items():
        if values[key] is None and not unmet(SETTINGS[key], values):
            values[key] = default
    if values["lowercase"] is None:
        values["lowercase"] = bool(values["casing"])
    for key in ("vectors", "encoder", "teacher"):
        if is_hub_name(values[key]):  # Pin its revision, so that the config gives the same files.
            values[key] = ModelFiles(values[key]).source
    return settings.changed(**values)


def require_hparam(entries: Sequence[Entry], hparam: str, setting: str) -> None:
    for entry in entries:
        if not entry.takes(hparam):
            raise UserError(
                f"{setting} needs a model that takes {hparam}, and {entry.name} does not."
            )
