"""A teacher that is trained first: the student's network on a frozen transformer."""

import json
from base64 import b64decode, b64encode
from dataclasses import replace
from typing import Self

import numpy as np

from rnnzoo.config.resolving import require_hparam
from rnnzoo.config.settings import DistillationSettings
from rnnzoo.data.examples import Example
from rnnzoo.distilling.cache import Row
from rnnzoo.distilling.data import Distillation
from rnnzoo.distilling.teachers.base import Teacher
from rnnzoo.distilling.teachers.neighbour_smoothing import VectorKeeper, smoothed
from rnnzoo.loading import load
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.terminal import say
from rnnzoo.training.data import RunData, TrainingSet
from rnnzoo.training.folder.run_folder import METRICS
from rnnzoo.training.frozen_encoder import with_encoder_feature
from rnnzoo.training.plan import Plan
from rnnzoo.training.run import train
from rnnzoo.training.workspace import Workspace


class TrainedOnLabels(Teacher):
    """If its transformer embeds sentences, its classes are smoothed among similar raw texts."""

    def __init__(self, job: Distillation, labelled: RunData) -> None:
        super().__init__(labelled.train.pipeline)
        require_hparam([job.entry], "context_dim", "teacher")
        own, task = labelled.settings.distillation, type(self.pipeline.task)
        changes = {"encoder": own.teacher, "vectors": None, "epochs": own.teacher_epochs}
        changes |= {"patience": None, "tensorboard": "off", "overwrite": False}
        settings = labelled.settings.changed(**dict(DistillationSettings()), **changes)
        text = self.pipeline.input.for_refit()
        text = with_encoder_feature(text, settings.features, task, [], job.verbose)
        train_set = TrainingSet.fit(labelled.train.corpus, settings, text, [])
        self._data = replace(labelled, settings=settings, train=train_set)
        self._plan, self._verbose = Plan.of(job.entry, job.hparams, self._data), job.verbose
        transformer = Transformer(str(own.teacher))
        self._source = transformer.source
        self._smooths = transformer.embeds_sentences and task.name == "classification"

    @classmethod
    def of(cls, job: Distillation) -> Self | None:
        is_pretrained = is_transformer(str(job.settings.distillation.teacher))
        return cls(job, job.labelled) if job.labelled and is_pretrained else None

    def fingerprint(self) -> str:
        return self._source

    def learn(self, workspace: Workspace) -> None:
        if (folder := workspace.folder) and folder.has(METRICS):
            self.pipeline = replace(load(folder.path), metrics=json.loads(folder.read(METRICS)))
            return
        if self._verbose:
            say(f"Training the teacher on {self._source}.")
        self.pipeline = train(self._plan, self._data, workspace)

    def rows(self, examples: list[Example]) -> list[Row]:
        if not self._smooths:
            return super().rows(examples)
        keeper, teacher = VectorKeeper.of(self.pipeline), self.pipeline
        found = teacher.task.pseudo_labelled(keeper, examples, teacher.input.parse_all(examples))
        vectors = (b64encode(vector.tobytes()).decode() for vector in keeper.vectors())
        return [(e.answer, e.soft_labels, vector) for e, vector in zip(found, vectors, strict=True)]

    def revised(self, rows: list[Row]) -> list[Row]:
        if not self._smooths:
            return rows
        vectors = np.array([np.frombuffer(b64decode(row[2]), "float16") for row in rows])
        return [(soft[0][0], soft) for soft in smoothed([row[1] for row in rows], vectors)]
