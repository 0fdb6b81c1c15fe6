"""`Schema`, the interface through which a task reads a table."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from rnnzoo.data.answers.spans import holds_spans
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schemas.label_names import LabelNames
from rnnzoo.data.tables.choosing import Chosen
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import Choice, ColumnRules, Role
from rnnzoo.data.tables.table import Row
from rnnzoo.text.tokenizers import Tokenizer

__all__ = ["Choice", "ReadContext", "Role", "Schema"]  # All that a task needs to write its schema.


@dataclass
class ReadContext:
    """The settings and state that a schema uses while it reads one source.

    Attributes:
        name: The source's name in messages.
        options: The user's settings, merged over those of the saved layout.
        explicit_settings: The names of the settings that the user gave for this source.
        report: Receives the notes.
        is_training: True if this source sets the layout, and false if it follows a saved one.
        is_only_file: False if a glob pattern matched several files.
        tokenizer: Splits texts that are annotated with character spans.
        names: Maps integer labels to their names.
        has_spans: Set by a schema that used the tokenizer.
        tag_places: The row where each tag first occurs, in files with one token a row.
    """

    name: str
    options: ReadOptions
    explicit_settings: set[str]
    report: Report
    is_training: bool
    is_only_file: bool
    tokenizer: Tokenizer | None
    names: LabelNames = field(default_factory=lambda: LabelNames(None, None))
    has_spans: bool = False
    tag_places: dict[str, str] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        self.report.note(f"{self.name}: {sentence}")


class Schema(ColumnRules, ABC):
    """How one task finds its columns in a table, and turns their cells into examples.

    Attributes:
        more_settings: Its settings other than those of its roles.
        names_setting: The one among them that gives names to integer labels.
        answer_file: The file that holds the answers, in a folder with `seq.in`.
    """

    more_settings: ClassVar[tuple[str, ...]] = ()
    names_setting: ClassVar[str | None] = None
    answer_file: ClassVar[str]

    @property
    def settings(self) -> tuple[str, ...]:
        return (*(role.setting for role in self.roles), *self.more_settings)

    def serves(self, task: str) -> bool:
        """Whether it can read a format that is made for `task`."""
        return task == self.task

    def holds_answers(self, columns: Columns, index: int) -> bool:
        return not holds_spans(columns.values[index])

    @abstractmethod
    def examples(
        self, rows: Iterable[Row], chosen: Chosen, reading: ReadContext
    ) -> Iterator[Example]:
        """Make the examples of one table."""

    def finalise(self, corpus: Corpus, reading: ReadContext) -> Corpus:
        """Run the checks and repairs that need the whole corpus."""
        return corpus
