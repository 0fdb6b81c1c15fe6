"""The interface of a teacher."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from rnnzoo.config.settings import Settings
from rnnzoo.data.examples import Example
from rnnzoo.distilling.cache import Row, cached_rows
from rnnzoo.distilling.data import Distillation
from rnnzoo.errors import UserError
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask
from rnnzoo.text.spacing import as_written
from rnnzoo.training.folder.run_folder import RunFolder
from rnnzoo.training.workspace import Workspace


class Teacher(ABC):
    """What labels raw texts for a student. One that is no model of ours overrides `label`.

    Attributes:
        pipeline: Its task, labels and tokenizer, and its model if it has one.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    @classmethod
    @abstractmethod
    def of(cls, job: Distillation) -> Self | None:
        """None if the setting `teacher` is for another kind."""

    @abstractmethod
    def fingerprint(self) -> str:
        """What must be the same for a run to resume with its cached answers."""

    def learn(self, workspace: Workspace) -> None:  # noqa: B027
        """Get ready to label, in a folder of its own."""

    def label(self, examples: Sequence[Example]) -> list[Example]:
        """The examples with its answers, and with any soft labels."""
        teacher = self.pipeline
        parsed = teacher.input.parse_all(examples)
        return teacher.task.pseudo_labelled(teacher.network, examples, parsed)

    def rows(self, examples: list[Example]) -> list[Row]:
        """What the cache holds of some answers. It may hold more, for `revised` to read."""
        return [(example.answer, example.soft_labels) for example in self.label(examples)]

    def revised(self, rows: list[Row]) -> list[Row]:
        """Each text's final answer and soft labels, now that all texts have been seen."""
        return rows

    def label_all(
        self, raw: list[Example], cache: RunFolder | None, verbose: bool
    ) -> list[Example]:
        text, task = self.pipeline.input, self.pipeline.task
        if isinstance(task, Seq2SeqTask):  # Its answers are texts that repeat the raw ones' words.
            cache = None
        rows = cached_rows(self.rows, self.revised, raw, cache, verbose)
        if task.has_step_labels:
            raw = [replace(e, text=tuple(as_written(text.parse(e.text, e.place)))) for e in raw]
        return [Example(e.text, row[0], e.place, row[1]) for e, row in zip(raw, rows, strict=True)]


def refuse_training_settings(settings: Settings) -> None:
    if settings.distillation.teacher_epochs or settings.features.encoder_layers:
        raise UserError(
            "This teacher is trained already. Leave out `teacher_epochs` and `encoder_layers`."
        )
