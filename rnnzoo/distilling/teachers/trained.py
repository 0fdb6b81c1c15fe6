"""A teacher that is trained first: the student's network on a frozen transformer."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from rnnzoo.config.resolving import require_hparam
from rnnzoo.config.settings import DistillationSettings
from rnnzoo.data.examples import Example
from rnnzoo.distilling.cache import Row
from rnnzoo.distilling.data import DistillationData
from rnnzoo.distilling.teachers.base import Teacher
from rnnzoo.distilling.teachers.neighbour_smoothing import VectorKeeper, smoothed
from rnnzoo.loading import load
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.registry import Entry
from rnnzoo.terminal import say
from rnnzoo.training.data import RunData, TrainingSet
from rnnzoo.training.folder.run_folder import METRICS
from rnnzoo.training.frozen_encoder import with_encoder_feature
from rnnzoo.training.plan import Plan
from rnnzoo.training.run import train
from rnnzoo.training.workspace import Workspace


class TrainedOnLabels(Teacher):
    """If its transformer embeds sentences, its classes are smoothed among similar raw texts."""

    def __init__(self, labelled: RunData, entry: Entry, hparams: Mapping[str, Any]) -> None:
        super().__init__(labelled.train.pipeline)
        require_hparam([entry], "context_dim", "teacher")
        own = labelled.settings.distillation
        self._transformer, self._network = Transformer(str(own.teacher)), (entry, hparams)
        settings = labelled.settings.changed(
            **dict(DistillationSettings()),
            **{"encoder": own.teacher, "vectors": None, "epochs": own.teacher_epochs},
            **{"patience": None, "tensorboard": "off", "overwrite": False},
        )
        self._data = replace(labelled, settings=settings)
        self._smooths = (
            self._transformer.embeds_sentences and settings.data.task == "classification"
        )

    @classmethod
    def of(cls, data: DistillationData, entry: Entry, hparams: Mapping[str, Any]) -> Self | None:
        is_pretrained = is_transformer(str(data.settings.distillation.teacher))
        return cls(data.labelled, entry, hparams) if data.labelled and is_pretrained else None

    def fingerprint(self) -> str:
        return self._transformer.source

    def learn(self, workspace: Workspace, verbose: bool) -> None:
        if (folder := workspace.folder) and folder.has(METRICS):
            self.pipeline = replace(load(folder.path), metrics=json.loads(folder.read(METRICS)))
            return
        if verbose:
            say(f"Training the teacher on {self._transformer.source}.")
        settings, task = self._data.settings, type(self.pipeline.task)
        text = with_encoder_feature(
            self.pipeline.input.for_refit(), settings.features, task, [], verbose
        )
        data = replace(
            self._data, train=TrainingSet.fit(self._data.train.corpus, settings, text, [])
        )
        self.pipeline = train(Plan.of(*self._network, data), data, workspace)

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
