"""The roles that a task gives to columns, and the rules that recognise those columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rnnzoo.data.tables.columns import Columns

Choice = tuple[int | None, ...]
"""For each role, the index of its column, or None while that is unknown."""


def plain_name(name: str) -> str:
    """Normalise a column name's case, spaces and punctuation: `Sentence #` becomes `sentence`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


@dataclass(frozen=True)
class Role:
    """What a column is for, such as the text or the label.

    Attributes:
        setting: The setting that selects the column.
        names: Its well-known names, in space-separated groups from the most to the least certain.
    """

    setting: str
    names: tuple[str, ...]

    def find(self, names: Sequence[str]) -> list[int]:
        """The indices of the columns whose names are in the first group that matches any."""
        spelled = list(map(plain_name, names))
        for group in map(str.split, self.names):
            if found := [index for index, name in enumerate(spelled) if name in group]:
                return found
        return []


class ColumnRules:
    """How one task recognises a table's header and columns. Each `Schema` extends it.

    Attributes:
        task: The task's name.
        input: The role of the input's column.
        answer: The role of the answer's column.
        has_token_rows: Whether a row may be one token, so that files have comments and breaks.
        allows_any_title: Whether rows above the header may fill as many cells as the header.
    """

    task: ClassVar[str]
    input: ClassVar[Role]
    answer: ClassVar[Role]
    has_token_rows: ClassVar[bool] = False
    allows_any_title: ClassVar[bool] = False

    @property
    def roles(self) -> tuple[Role, ...]:
        """The columns that a table must have: the input, the answer, and any that a task adds."""
        return self.input, self.answer

    def count_known_names(self, cells: Sequence[str]) -> int:
        """How many roles a row would name in different columns, if it were the header."""
        cells = [cell for cell in cells if not cell.endswith((".", "!", "?"))]
        found = [role.find(cells) for role in self.roles]
        return min(sum(map(bool, found)), len(set().union(*found)))

    def names_all_roles(self, cells: Sequence[str]) -> bool:
        return self.count_known_names(cells) == len(self.roles)

    def may_be_header(self, cells: list[str], below: list[list[str]]) -> bool | None:
        """Whether a first row that does not name all roles is a header. None asks the user."""
        return False

    def by_names(self, columns: Columns, choice: Choice, taken: set[int]) -> Choice:
        """Give each open role the only column, not yet `taken`, that has a well-known name."""
        found = list(choice)
        for at, role in enumerate(self.roles):
            names = ["" if i in taken | {*found} else n for i, n in enumerate(columns.names or [])]
            if found[at] is None and len(known := role.find(names)) == 1:
                found[at] = known[0]
        return tuple(found)

    def by_values(self, columns: Columns, free: list[int], choice: Choice) -> Choice:
        """Fill the open roles from the `free` columns: in order, if there are just enough."""
        if len(free) != choice.count(None):
            return choice
        remaining = iter(free)
        return tuple(next(remaining) if index is None else index for index in choice)

    def holds_answers(self, columns: Columns, index: int) -> bool:
        """Whether a column that an annotator filled in holds this task's kind of answer."""
        return True

    def multi_hot_columns(self, columns: Columns, free: list[int]) -> list[int]:
        """The `free` columns that together hold a multi-hot answer, if the task takes those."""
        return []
