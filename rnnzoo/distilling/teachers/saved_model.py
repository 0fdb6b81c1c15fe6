"""A model that `rnnzoo train` saved, as a teacher."""

from typing import Self

from rnnzoo.distilling.data import Distillation
from rnnzoo.distilling.teachers.base import Teacher, refuse_training_settings
from rnnzoo.errors import UserError
from rnnzoo.loading import load, model_fingerprint
from rnnzoo.pipeline.pipeline import Pipeline


class SavedModel(Teacher):
    def __init__(self, path: str) -> None:
        if not isinstance(pipeline := load(path), Pipeline):
            raise UserError(
                f"{path} takes ids, not text. A teacher is a model that `rnnzoo train` wrote."
            )
        super().__init__(pipeline)
        self._path = path

    @classmethod
    def of(cls, job: Distillation) -> Self | None:
        refuse_training_settings(job.settings)
        return cls(str(job.settings.distillation.teacher))

    def fingerprint(self) -> str:
        return model_fingerprint(self._path)
