"""A model that `rnnzoo train` saved, as a teacher."""

from collections.abc import Mapping
from typing import Any, Self

from rnnzoo.distilling.data import DistillationData
from rnnzoo.distilling.teachers.base import Teacher, refuse_training_settings
from rnnzoo.errors import UserError
from rnnzoo.loading import load, model_fingerprint
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import Entry


class SavedModel(Teacher):
    def __init__(self, path: str) -> None:
        if not isinstance(pipeline := load(path), Pipeline):
            raise UserError(
                f"{path} takes ids, not text. A teacher is a model that `rnnzoo train` wrote."
            )
        super().__init__(pipeline)
        self._path = path

    @classmethod
    def of(cls, data: DistillationData, entry: Entry, hparams: Mapping[str, Any]) -> Self | None:
        refuse_training_settings(data.settings)
        return cls(str(data.settings.distillation.teacher))

    def fingerprint(self) -> str:
        return model_fingerprint(self._path)
