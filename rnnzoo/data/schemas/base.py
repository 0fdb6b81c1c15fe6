"""What a task reads: two columns, and how their cells become examples."""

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

__all__ = ["Choice", "Reading", "Role", "Schema"]  # All that a task needs to write its schema.


@dataclass
class Reading:
    """What a schema needs to know while it reads.

    Attributes:
        name: What messages call the source.
        options: The settings, with those of the saved layout.
        told_settings: Those of them that the user gave for this source.
        report: Receives the notes.
        is_training: Whether this source sets the layout, or follows one.
        is_only_file: Whether the source is not one of several files that a pattern matches.
        tokenizer: What cuts texts that have character spans.
        names: What the numbers in the answer's column stand for.
        has_spans: Set by a schema that did cut texts.
        tag_places: The row where each tag first occurs, in files with one token a row.
    """

    name: str
    options: ReadOptions
    told_settings: set[str]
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
    """How one task finds its examples in a table.

    Attributes:
        more_settings: Its settings beside those of the two columns.
        names_setting: The one among them that names numbered answers.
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
    def examples(self, rows: Iterable[Row], chosen: Chosen, reading: Reading) -> Iterator[Example]:
        """Make the examples of one table."""

    def settle(self, corpus: Corpus, reading: Reading) -> Corpus:
        """Check and finish what can be judged only from all the examples."""
        return corpus
