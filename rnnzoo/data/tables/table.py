"""`Table`, the common form in which every file format delivers its rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, Generic, TypeVar

HEAD_ROWS = 2_000
"""How many rows are sampled to detect the header and the columns."""

MAX_TITLE_ROWS = 10
"""How many rows at the top of a grid may be its header."""

GRID_FORMATS = ("csv", "tsv", "conll", "xlsx")
"""The grid formats: plain rows of cells, which may start with titles, a header, or neither."""

Row = tuple[int, list[Any]]
"""A row's number, which is its first line in a text file, and its cells. An empty row has none."""

_Item = TypeVar("_Item")


class Stream(Generic[_Item]):
    """An iterator that can be consumed once, like a pipe, and whose `head` can be peeked at."""

    def __init__(self, items: Iterable[_Item]) -> None:
        self._rest = iter(items)
        self.head = list(islice(self._rest, HEAD_ROWS))

    def __iter__(self) -> Iterator[_Item]:
        return chain(self.head, self._rest)


@dataclass(frozen=True)
class Export:
    """Metadata of a table that an annotation tool exported.

    Attributes:
        tool: The tool's name.
        answers: The columns that the annotator filled in. Only a setting can choose another.
        counts_utf16: Whether the tool's offsets are known to count UTF-16 code units.
    """

    tool: str
    answers: list[int]
    counts_utf16: bool = False


@dataclass(frozen=True)
class Table:
    """An opened data source, as a stream of rows.

    Attributes:
        name: Its name in messages.
        format: Its format.
        rows: All its rows.
        names: The columns' names, in a format that stores them apart from the rows.
        is_grid: Whether it is a grid, whose first rows may be titles, a header, or examples.
        separator: The delimiter between the cells, in a text file.
        task: The only task that it can serve, if its format or its name says so.
        class_names: For each column of label ids, the names that the source stores.
        row_prefix: What precedes a row's number in messages, if not "name:".
        places: Each row's place, where each is a file of its own.
        export: Set if an annotation tool wrote it.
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
