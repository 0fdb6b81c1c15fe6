"""The settings that follow from the task and the model."""

from typing import Any

from rnnzoo.config.settings import RunSettings
from rnnzoo.declarations import When, marks
from rnnzoo.errors import UserError
from rnnzoo.features import FITTED_FEATURES
from rnnzoo.pretrained.hub import ModelFiles, is_hub_name
from rnnzoo.registry import Entry
from rnnzoo.tasks import TASKS

RECASE = 0.16


def resolved(settings: RunSettings, entries: list[Entry]) -> RunSettings:
    """Refuse settings that would have no effect, and fill in those that are unset."""
    values = dict(settings)

    def unmet(key: str) -> When | None:
        conditions = marks(RunSettings.model_fields[key], When)
        return next((when for when in conditions if not when.holds(values)), None)

    for key, declaration in RunSettings.model_fields.items():
        if values[key] != declaration.default and (when := unmet(key)):
            raise UserError(f"{key} has no effect here: it applies only with {when}.")
    if settings.encoder_layers and not (settings.encoder or settings.teacher):
        raise UserError(
            "encoder_layers has no effect here: it applies only with encoder or teacher."
        )
    # Each row: a setting, what a model must take for it, whether it is on, and whether by default.
    needs = [(f.setting, f.hparam, f.is_wanted(settings), f.on_by_default) for f in FITTED_FEATURES]
    needs += [("tag_weights", "tag_weights", bool(settings.tag_weights), False)]
    needs += [("encoder", "context_dim", bool(settings.encoder), False)]
    needs += [("copying", "copy_ids", bool(settings.copying), False)]
    if settings.tokenizer == "subword" and values["task"] != "seq2seq":
        raise UserError("The tokenizer subword is for seq2seq. Other models read words' letters.")
    defaults: dict[str, Any] = {"ngrams": True, "word_dropout": TASKS[values["task"]].word_dropout}
    for setting, hparam, is_on, by_default in needs:
        lacking = [entry.name for entry in entries if not entry.takes(hparam)]
        if setting and lacking and is_on:
            raise UserError(
                f"{setting} needs a model that takes {hparam}, and {lacking[0]} does not."
            )
        if setting and by_default:
            defaults[setting] = not lacking
    if not all(entry.takes("copy_ids") for entry in entries):
        defaults["copying"] = False
    defaults |= {"recase": RECASE, "soft_targets": False}
    values |= {key: v for key, v in defaults.items() if values[key] is None and not unmet(key)}
    if settings.lowercase is None:
        values["lowercase"] = bool(values["casing"])
    for key in ("vectors", "encoder", "teacher"):  # So that a config gives the same files again.
        if is_hub_name(values[key]):
            values[key] = ModelFiles(values[key]).source
    return settings.model_copy(update=values)
