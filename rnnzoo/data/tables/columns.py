"""A table's columns: their names and first values, and its rows below any header."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from rnnzoo.data.report import Report
from rnnzoo.data.tables.comments import without_comments
from rnnzoo.data.tables.formulas import unescaped
from rnnzoo.data.tables.table import Row, Table
from rnnzoo.data.tables.values import parse_list, preview, text_of
from rnnzoo.errors import UserError, shown

_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces", "|": "bars"}


@dataclass(frozen=True)
class Columns:
    """A table with its header resolved, and a sample of each column to choose by.

    Attributes:
        table: The table.
        names: The columns' names, or None if they have none.
        first_rows: The first rows, with one cell for each column.
        header_row: The header's row number, or 0 if there is no header.
        min_cells: How many cells a row of a grid must have. The rest are empty.
        max_cells: How many it may have. This exceeds `width` if the header ends in empty cells.
        has_comments: Whether a grid's lines that start with `#` may be comments.
    """

    table: Table
    names: list[str] | None
    first_rows: list[list[Any]]
    header_row: int = 0
    min_cells: int = 0
    max_cells: int = 0
    has_comments: bool = False

    @property
    def width(self) -> int:
        return len(self.first_rows[0])

    @cached_property
    def list_columns(self) -> set[int]:
        """The columns whose cells are lists serialised as text, such as `["a", "b"]`."""
        by_column = zip(*self.first_rows, strict=True)
        return {index for index, cells in enumerate(by_column) if _are_lists(cells)}

    @cached_property
    def values(self) -> list[list[Any]]:
        """The sampled values of each column, with serialised lists parsed."""
        return [
            [parse_list(cell) or [] for cell in map(preview, cells)]
            if index in self.list_columns
            else list(cells)
            for index, cells in enumerate(zip(*self.first_rows, strict=True))
        ]

    @cached_property
    def texts(self) -> list[list[str]]:
        """The sampled values of each column, as text."""
        return [list(map(preview, cells)) for cells in self.values]

    def are_tuples_of(self, size: int) -> bool:
        """Whether rows are tuples such as `(text, label)`, whose order gives their roles."""
        return not self.table.is_grid and self.names is None and self.width == size

    def block_sizes(self) -> list[int]:
        """How many rows stand between one empty row and the next, among the first rows."""
        rows = (cells for number, cells in self.table.rows.head if number > self.header_row)
        return [len(list(block)) for has_cells, block in groupby(rows, bool) if has_cells]

    def describe(self, index: int) -> str:
        """Name a column for the user. It quotes no value, since notes are saved with the run."""
        return f"{index + 1} ({shown(self.names[index], 40)})" if self.names else str(index + 1)

    def cell(self, row: Row, index: int) -> Any:
        """One cell's value."""
        number, cells = row
        if index not in self.list_columns or not preview(cells[index]):
            # `predict --out` escapes formulas, and always writes a header.
            return unescaped(cells[index]) if self.header_row else cells[index]
        if (items := parse_list(preview(cells[index]))) is None:
            raise UserError(
                f"{self.table.place(number)}: expected a list, as in the other rows, but found "
                f'{shown(cells[index])}. Write it out whole, as in ["a", "b"].'
            )
        return items

    def joined(self, row: Row, indices: list[int]) -> Any:
        """One cell's value, or the texts of several with a space between them."""
        if len(indices) == 1:
            return self.cell(row, indices[0])
        place = self.table.place(row[0])
        return " ".join(filter(None, (text_of(self.cell(row, i), place) for i in indices)))

    def rows(self, report: Report, joins_overflow: bool = False) -> Iterator[Row]:
        """All rows below the header, each with one cell for each column, or with none.

        Args:
            report: Receives the notes.
            joins_overflow: Whether the last column is free text, to which extra cells belong.
        """
        table = self.table
        if not table.is_grid:
            yield from table.rows
            return
        header = [name.casefold() for name in self.names or []]
        rows = without_comments(table.rows, table, report) if self.has_comments else table.rows
        for number, cells in rows:
            if number <= self.header_row:
                if cells and number < self.header_row:
                    report.skip("lines above the header", table.place(number))
                continue
            if cells and len(cells) != self.width:
                cells = self._fit_row(number, cells, report, joins_overflow)
            if header and cells and [cell.strip().casefold() for cell in cells] == header:
                report.skip("repeats of the header", table.place(number))
                cells = []
            yield number, cells

    def _fit_row(self, number: int, cells: list[str], report: Report, joins: bool) -> list[str]:
        """Pad, trim or join a row's cells to the table's width, or explain why that is unsafe."""
        width, separator, place = self.width, self.table.separator, self.table.place(number)
        used = without_empty_end(cells)
        if len(used) <= width and (len(cells) >= self.min_cells or not separator):
            return (cells + [""] * width)[:width]
        nonempty = [cell for cell in cells if cell.strip()]
        if separator == "\t" and len(nonempty) == width:  # Extra tabs align the columns.
            return nonempty
        if joins and width < len(used) <= self.max_cells:
            report.count("Joined texts that spilled into columns without a name", place)
            return [*used[: width - 1], f"{separator} ".join(map(str.lstrip, used[width - 1 :]))]
        if len(used) < width:
            hint = "Add the missing separator or value, or remove the line if it is no example."
        elif len(used) <= self.max_cells or not separator:
            hint = "Give the further column a name, or move its text into the right cell."
        elif separator in "\t ":
            hint = "Remove the separator from the text, or separate the columns by single tabs."
        else:
            hint = 'Put double quotes (") round a cell that holds the separator.'
            hint += " Single quotes do not count." * any(c.lstrip()[:1] == "'" for c in cells)
        others = f"the header names {width}" if self.names else f"most lines have {width}"
        split = f" when split at {_SEPARATOR_NAMES[separator]}" if separator else ""
        raise UserError(
            f"{place}: found {len(used)} column{'s' * (len(used) != 1)} in "
            f"{shown((separator or ' | ').join(cells))}{split}, but {others}. {hint}"
        )


def _are_lists(cells: Iterable[Any]) -> bool:
    """A majority decides, so that a truncated list is an error and is not read as plain text."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()][:50]
    return sum(parse_list(text) is not None for text in texts) > len(texts) / 2


def without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end > 1 and not cells[end - 1].strip():
        end -= 1
    return cells[:end]
