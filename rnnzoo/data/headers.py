"""Telling whether a table has a header, and where."""

from collections import Counter

from rnnzoo.data.column_names import LANGUAGES, known_columns, named_columns, normal
from rnnzoo.data.examples import Task
from rnnzoo.data.options import COLUMN_SETTINGS, ReadOptions
from rnnzoo.data.separators import Row
from rnnzoo.errors import UserError, shown

_MAX_TITLE_ROWS = 10


def find_header(rows: list[Row], task: Task, options: ReadOptions, name: str) -> int | None:
    """Give the index of the header among a file's first rows, none of which is empty.

    Raises:
        UserError: The first row could as well be a header as an example.
    """
    if options.header is False or not rows:
        return None
    table = [cells for _, cells in rows]
    top = table[:_MAX_TITLE_ROWS]
    first = next((index for index, cells in enumerate(top) if _filled(cells) > 1), 0)
    told = [getattr(options, setting) for setting in COLUMN_SETTINGS[task]]
    wanted = [value for value in told if isinstance(value, str) and not value.isdecimal()]

    for index, cells in enumerate(top[first:], first):
        if wanted and all(named_columns(cells, value) for value in wanted):
            return index
        # Two lines of a word list could be names too, so only a title may stand above them.
        has_title = task == "classification" or all(
            _filled(c) != _filled(cells) for c in top[:index]
        )
        if has_title and _known_names(cells, task) == 2:
            return index
    if options.header or wanted:
        return first

    cells, below = table[first], table[first + 1 :]
    if task == "tagging" or not _could_be_names(cells, below):
        return None
    if task == "classification" and _known_names(cells, task):
        return first
    if _known_names(cells, task) or _stands_out(cells, below, task):
        raise UserError(
            f"{name}:{rows[first][0]}: cannot tell whether {shown(cells)} names the columns or is "
            "an example. Set `header` to true or false."
        )
    return None


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _known_names(cells: list[str], task: Task) -> int:
    """Count how many of the task's two columns these cells would name."""
    cells = [cell for cell in cells if not cell.endswith((".", "!", "?"))]
    if task == "seq2seq" and len({normal(cell) for cell in cells} & LANGUAGES) > 1:
        return 2
    return sum(bool(known_columns(cells, setting)) for setting in COLUMN_SETTINGS[task])


def _could_be_names(cells: list[str], below: list[list[str]]) -> bool:
    """Names are short, are not sentences or numbers, and don't come again in their columns."""
    if any(len(c.split()) > 4 or c.endswith(tuple(".!?。！？")) or c.isdecimal() for c in cells):
        return False
    return not any(a == b != "" for row in below for a, b in zip(cells, row, strict=False))


def _stands_out(cells: list[str], below: list[list[str]], task: Task) -> bool:
    """Tell whether the first row is unlike the rest: single words above sentences or labels."""
    if len(below) < 4:
        return False
    columns = list(zip(*(row for row in below if len(row) == len(cells)), strict=True))
    if task == "classification":
        rare = [sum(count == 1 for count in Counter(column).values()) for column in columns]
        return any(count <= len(below) / 10 for count in rare)
    words_only = all(cell.isidentifier() for cell in cells)
    return words_only and any(all(" " in value for value in column) for column in columns)
