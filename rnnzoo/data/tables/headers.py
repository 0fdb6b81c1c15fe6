"""Header detection: whether a CSV file, a sheet or another grid has a header, and where."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rnnzoo.data.layout import Layout
from rnnzoo.data.limits import MAX_COLUMNS, MAX_LINE_LENGTH, cell_too_long
from rnnzoo.data.options import Column, ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.tables.columns import Columns, without_empty_end
from rnnzoo.data.tables.comments import without_comments
from rnnzoo.data.tables.roles import ColumnRules
from rnnzoo.data.tables.table import GRID_FORMATS, MAX_TITLE_ROWS, Row, Table
from rnnzoo.data.tables.values import is_number
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import standard_spelling


def columns_of(
    table: Table, rules: ColumnRules, options: ReadOptions, saved: Layout | None
) -> Columns:
    """Sample a table's first rows, and find its header if it is a grid. No row is consumed."""
    has_comments = table.is_grid and rules.has_token_rows
    head = without_comments(table.rows.head, table, Report()) if has_comments else table.rows.head
    rows = [row for row in head if row[1]]
    for number, cells in () if table.separator else rows:  # Text files limit each whole line.
        if any(isinstance(cell, str | list) and len(cell) > MAX_LINE_LENGTH for cell in cells):
            raise cell_too_long(table.place(number))
    header_number, header = 0, list[str]()
    if table.is_grid:
        rows = [(number, [cell.strip() for cell in cells]) for number, cells in rows]
        if (found := _find_header(rows, rules, options, saved, table.name)) is not None:
            (header_number, header), rows = rows[found], rows[found + 1 :]
    if not (body := [cells for _, cells in rows]):
        raise UserError(f"{table.name}: found no examples. Check that this is the right data.")
    if not table.is_grid:
        return Columns(table, table.names, body)

    names = without_empty_end(header) or None
    widths = Counter(len(without_empty_end(cells)) for cells in body)
    usual_width = max(widths, key=lambda width: (width > 1, widths[width]))
    width = len(names) if names else usual_width
    if width > MAX_COLUMNS:
        raise UserError(f"{table.name}: it has more than the limit of {MAX_COLUMNS:,} columns.")
    min_cells = min(usual_width, width)
    fitting = [
        row for row in body if len(row) >= min_cells and len(without_empty_end(row)) <= width
    ]
    first_rows = [(cells + [""] * width)[:width] for cells in fitting or body[:1]]
    return Columns(table, names, first_rows, header_number, min_cells, len(header), has_comments)


def columns_called(names: Sequence[str], wanted: str) -> list[int]:
    """The indices of the columns with a name. Case is ignored if none matches exactly."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    folded = wanted.strip().casefold()
    return exact or [index for index, name in enumerate(names) if name.casefold() == folded]


def _find_header(
    rows: list[Row], rules: ColumnRules, options: ReadOptions, saved: Layout | None, name: str
) -> int | None:
    """The index of the header among a grid's first non-empty rows, or None if it has none.

    Raises:
        UserError: The first row could as well be a header as an example.
    """
    if options.header is False or not rows:
        return None
    grid = [cells for _, cells in rows]
    top = grid[:MAX_TITLE_ROWS]
    first = next((index for index, cells in enumerate(top) if _count_values(cells) > 1), 0)
    explicit = _names(options.column_settings().values())
    trained = _names(saved.columns.values()) if saved else []

    for index, cells in enumerate(top[first:], first):
        if any(
            names and all(columns_called(cells, n) for n in names) for names in (explicit, trained)
        ):
            return index
        # A pair in a word list could look like column names, so only titles may be above it.
        only_titles_above = _count_values(cells) not in map(_count_values, top[:index])
        if rules.names_all_roles(cells) and (only_titles_above or rules.allows_any_title):
            return index
    if options.header or explicit:
        return first

    cells, below = grid[first], grid[first + 1 :]
    verdict: bool | None
    if saved and _may_be_other_header(cells, below, rules, saved):
        # Taken as a header, its unknown names make `choose_columns` ask for the columns.
        verdict = None if rules.input.setting in options.explicit() else True
    elif not _could_be_names(cells, below):
        return None
    elif saved and "header" in saved.settings:
        verdict = saved.settings["header"]
    else:
        verdict = rules.may_be_header(cells, below)
    if verdict is None:
        raise UserError(
            f"{name}:{rows[first][0]}: cannot tell whether {shown(cells)} names the columns or is "
            "an example. Set `header` to true or false."
        )
    return first if verdict else None


def _names(values: Iterable[Column | list[Column]]) -> list[str]:
    columns = [c for value in values for c in (value if isinstance(value, list) else [value])]
    return [c for c in columns if isinstance(c, str) and not c.replace(",", "").isdecimal()]


def _count_values(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _could_be_names(cells: list[str], below: list[list[str]]) -> bool:
    """Column names are short, are not sentences or numbers, and do not recur in their columns."""
    if any(len(c.split()) > 4 or c.endswith(tuple(".!?。！？")) or c.isdecimal() for c in cells):
        return False
    return not _recurs_below(cells, below)


def _may_be_other_header(
    cells: list[str], below: list[list[str]], rules: ColumnRules, saved: Layout
) -> bool:
    """Whether the first row may be a header with other names than the training data's.

    If the training data had a header, a first row counts as an example only on evidence: a label
    that recurs below, a number, an entity tag, or a sentence as its input.
    """
    if not (saved.names and saved.format in GRID_FORMATS and below and _count_values(cells) > 1):
        return False
    if _recurs_below(cells, below) or any(map(is_number, cells)):
        return False
    if rules.has_token_rows and any(map(standard_spelling, cells)):
        return False
    inputs = [str(column) for column in saved.columns.get(rules.input.setting, [])]
    positions = [index for name in inputs for index in columns_called(saved.names, name)]
    texts = [cells[index] for index in positions if index < len(cells)]
    return not any(
        text.endswith(tuple(".!。！")) or len(text.split()) > 4 and not text.endswith("?")
        for text in texts
    )


def _recurs_below(cells: list[str], below: list[list[str]]) -> bool:
    others = (row for row in below if row != cells)  # Concatenated files repeat their header.
    return any(a == b != "" for row in others for a, b in zip(cells, row, strict=False))
