"""What a task reads: two columns, and how their cells become examples."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from rnnzoo.data.answers.spans import are_spans
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schemas.label_names import LabelNames
from rnnzoo.data.tables.table import Row
from rnnzoo.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from rnnzoo.data.tables.choosing import Chosen
    from rnnzoo.data.tables.columns import Columns

Choice = tuple[int | None, int | None]
"""The indices of the input's column and the answer's, as far as they are known."""


def plain_name(name: str) -> str:
    """Spell a name so that case, spaces and signs don't matter: `Sentence #` is `sentence`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


@dataclass(frozen=True)
class Role:
    """A column's job.

    Attributes:
        setting: The setting that chooses it.
        names: The names that people give it, in groups from the surest to the least sure.
    """

    setting: str
    names: tuple[str, ...]

    def find(self, names: Sequence[str]) -> list[int]:
        """The columns whose names suit it best."""
        spelled = list(map(plain_name, names))
        for group in map(str.split, self.names):
            if found := [index for index, name in enumerate(spelled) if name in group]:
                return found
        return []


class Cells(NamedTuple):
    """The chosen cells of a row."""

    text: Any
    answer: Any
    place: str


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


class Schema(ABC):
    """How one task finds its examples in a table.

    Attributes:
        task: The task's name.
        input: The input's column.
        answer: The answer's column.
        more_settings: Its settings beside those of the two columns.
        names_setting: The one among them that names numbered answers.
        answer_file: The file that holds the answers, in a folder with `seq.in`.
        has_token_rows: Whether a row may be one token, so that files have comments and breaks.
    """

    task: ClassVar[str]
    input: ClassVar[Role]
    answer: ClassVar[Role]
    more_settings: ClassVar[tuple[str, ...]] = ()
    names_setting: ClassVar[str | None] = None
    answer_file: ClassVar[str]
    has_token_rows: ClassVar[bool] = False

    @property
    def settings(self) -> tuple[str, ...]:
        return (self.input.setting, self.answer.setting, *self.more_settings)

    def serves(self, task: str) -> bool:
        """Whether it can read a format that is made for `task`."""
        return task == self.task

    def count_names(self, cells: Sequence[str]) -> int:
        """How many of its two columns a row would name, if it were the header."""
        cells = [cell for cell in cells if not cell.endswith((".", "!", "?"))]
        texts, answers = self.input.find(cells), self.answer.find(cells)
        return min(bool(texts) + bool(answers), len({*texts, *answers}))

    def may_be_header(self, cells: list[str], below: list[list[str]]) -> bool | None:
        """Judge a first row that could be names, but is not both known ones. None asks the user."""
        return False

    def by_names(self, columns: "Columns", choice: Choice, taken: set[int]) -> Choice:
        """Add to a choice each column that alone has a well-known name, and is not `taken`."""
        found = list(choice)
        for side, role in enumerate((self.input, self.answer)):
            names = ["" if i in taken | {*found} else n for i, n in enumerate(columns.names or [])]
            if found[side] is None and len(known := role.find(names)) == 1:
                found[side] = known[0]
        return found[0], found[1]

    def suits(self, columns: "Columns", index: int) -> bool:
        """Whether a column that an annotator filled in holds this task's kind of answer."""
        return not any(map(are_spans, columns.values[index]))

    def flag_columns(self, columns: "Columns", free: list[int]) -> list[int]:
        """Those of the `free` columns that hold one answer together, if the task has such."""
        return []

    def by_values(self, columns: "Columns", free: list[int], choice: Choice) -> Choice:
        """Finish a choice from the `free` columns. Here: in order, if there are just enough."""
        text, answer = choice
        if len(free) != choice.count(None):
            return choice
        return free[0] if text is None else text, free[-1] if answer is None else answer

    @abstractmethod
    def examples(
        self, rows: Iterable[Row], chosen: "Chosen", reading: Reading
    ) -> Iterator[Example]:
        """Make the examples of one table."""

    def settle(self, corpus: Corpus, reading: Reading) -> Corpus:
        """Check and finish what can be judged only from all the examples."""
        return corpus
