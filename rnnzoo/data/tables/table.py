"""The one form in which every format hands over its records."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Generic, TypeVar

HEAD_ROWS = 2_000
"""How many rows are looked at to settle a layout."""

MAX_TITLE_ROWS = 10
"""How many rows at the top of a grid may be its header."""

GRID_FORMATS = ("csv", "tsv", "conll", "xlsx")
"""The formats whose rows are as a person typed them."""

Row = tuple[int, list[Any]]
"""A row's number, which is its first line in a text file, and its cells. A break has no cells."""

_Item = TypeVar("_Item")


class Stream(Generic[_Item]):
    """Items that can be read once, as from a pipe. The first ones can be looked at before that."""

    def __init__(self, items: Iterable[_Item], head_size: int = HEAD_ROWS) -> None:
        self._rest = iter(items)
        self.head = list(islice(self._rest, head_size))

    def __iter__(self) -> Iterator[_Item]:
        return chain(self.head, self._rest)


@dataclass(frozen=True)
class Export:
    """What is known of a table that an annotation tool wrote.

    Attributes:
        tool: What messages call the tool.
        answers: The columns that the annotator filled in. No other is taken for the answer unasked.
        counts_utf16: Whether the tool's offsets are known to count UTF-16 code units.
    """

    tool: str
    answers: list[int]
    counts_utf16: bool = False


@dataclass(frozen=True)
class Table:
    """An open source.

    Attributes:
        name: What messages call it.
        format: Its format.
        rows: All its rows.
        names: The columns' names, in a format that has them apart from the rows.
        is_grid: Whether the rows are as a person typed them: with titles, a header, or neither.
        separator: What stood between the cells, in a text file.
        task: The only task that it can serve, if its format or its name says so.
        class_names: For a column of numbers, the names that the source gives them.
        row_prefix: What stands before a row's number in a place, if not "name:".
        places: Each row's place, where each is a file of its own.
        export: What is known of the tool that wrote it, if one did.
    """

    name: str
    format: str
    rows: Stream[Row]
    names: list[str] | None = None
    is_grid: bool = False
    separator: str = ""
    task: str | None = None
    class_names: dict[str, list[str]] = field(default_factory=dict)
    row_prefix: str | None = None
    places: Sequence[str] = ()
    export: Export | None = None

    def place(self, number: int) -> str:
        if self.places:
            return self.places[number - 1]
        return f"{self.name}:{number}" if self.row_prefix is None else f"{self.row_prefix}{number}"
