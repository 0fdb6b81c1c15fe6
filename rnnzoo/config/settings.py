"""The settings of a run, beside the model's hyperparameters."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from rnnzoo.config.yaml_files import PATH_SETTINGS, anchored
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.sources import is_on_disk, is_path
from rnnzoo.declarations import Section, When, checked, unmet
from rnnzoo.features.options import FeatureOptions
from rnnzoo.tasks import TASKS
from rnnzoo.tasks.options import TaskOptions

SPLITS = ("train", "dev", "test")


class DataSettings(Section):
    task: Literal[*TASKS] | None = Field(  # type: ignore[valid-type]
        None, description="Unset: as the model and the data show."
    )
    data: str | None = Field(None, description="A named data set, in place of files.")
    train: Any = Field(None, description="The training data.")
    dev: Any = Field(None, description="The data that picks the best epoch. Unset: held out.")
    test: Any = Field(None, description="Data to score once, at the end.")
    dev_share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="Share held out without `dev`. Unset: 0.1, up to 500 examples.",
    )


class TrainingSettings(Section):
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same model.")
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
        description="Examples in a step, on all devices. Unset: 32, except for seq2seq.",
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
    refit: bool | None = Field(
        None, description="Retrain on training plus dev data. Unset: if a tenth was held out."
    )
    forget: bool | str | list[str | int] | None = Field(
        None,
        description="Labels that fine-tuning may forget, or true for all that the data lacks.",
    )
    devices: int = Field(1, ge=1, le=64, description="GPUs, or parts of the CPU, to train on.")


class DistillationSettings(Section):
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
        description="Also train on the teacher's soft labels. Unset: no.",
    )


class OutputSettings(Section):
    out: str | None = Field(
        None, description="The run folder. Unset: runs/NAME, or in Python none."
    )
    overwrite: bool = Field(False, description="Replace the run that the folder holds.")
    tensorboard: Literal["off", "scalars", "default", "full"] = Field(
        "default", description="What to log. `full` draws the final views after every epoch."
    )


@dataclass(frozen=True)
class Settings:
    """All sections. Each part of a run is given only the section that it reads."""

    data: DataSettings
    reading: ReadOptions
    features: FeatureOptions
    task_options: TaskOptions
    training: TrainingSettings
    distillation: DistillationSettings
    output: OutputSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """Validate flat keys, all of which are in `SETTINGS`."""
        return cls(*(checked(each, _own(each, values)) for each in _SECTIONS.values()))

    @property
    def flat(self) -> dict[str, Any]:
        return {key: value for name in _SECTIONS for key, value in getattr(self, name)}

    def changed(self, **values: Any) -> "Settings":
        """A copy with other values for some flat keys."""
        sections = (getattr(self, name) for name in _SECTIONS)
        return Settings(*(each.model_copy(update=_own(type(each), values)) for each in sections))

    def to_config(self) -> dict[str, Any]:
        """The settings that repeat the run, as plain data. Examples in memory are left out."""
        values = self.flat
        for key in PATH_SETTINGS:
            # Two raw texts look like a pair of paths.
            is_file = is_path(values[key]) if key == "unlabelled" else is_on_disk(values[key])
            values[key] = anchored(values[key], Path()) if is_file else None
        return {
            key: value
            for key, value in values.items()
            if value is not None
            and key not in ("out", "overwrite")
            and not unmet(SETTINGS[key], values)
        }


_SECTIONS: dict[str, Any] = {field.name: field.type for field in fields(Settings)}
SETTINGS: dict[str, FieldInfo] = {
    key: field for section in _SECTIONS.values() for key, field in section.model_fields.items()
}
"""Every setting's declaration, by its flat key."""


def _own(section: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in section.model_fields}
