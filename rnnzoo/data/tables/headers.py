"""Telling whether a grid has a header, and where."""

from collections.abc import Sequence

from rnnzoo.data.layout import Layout
from rnnzoo.data.options import Column, ReadOptions
from rnnzoo.data.schemas.base import Schema
from rnnzoo.data.tables.cells import is_number
from rnnzoo.data.tables.table import GRID_FORMATS, MAX_TITLE_ROWS, Row
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import standard_spelling


def columns_called(names: Sequence[str], wanted: str) -> list[int]:
    """Find the columns with a name, in another case if need be."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    folded = wanted.strip().casefold()
    return exact or [index for index, name in enumerate(names) if name.casefold() == folded]


def find_header(
    rows: list[Row], schema: Schema, options: ReadOptions, saved: Layout | None, name: str
) -> int | None:
    """Give the index of the header among a grid's first rows, none of which is empty.

    Raises:
        UserError: The first row could as well be a header as an example.
    """
    if options.header is False or not rows:
        return None
    grid = [cells for _, cells in rows]
    top = grid[:MAX_TITLE_ROWS]
    first = next((index for index, cells in enumerate(top) if _count_values(cells) > 1), 0)
    told = _names([value for key, value in options.told().items() if key.endswith("_column")])
    earlier = _names(list(saved.columns.values())) if saved else []

    for index, cells in enumerate(top[first:], first):
        if any(names and all(columns_called(cells, n) for n in names) for names in (told, earlier)):
            return index
        # Two lines of a word list could be names too, so only a title may stand above them.
        only_titles_above = all(
            _count_values(above) != _count_values(cells) for above in top[:index]
        )
        if schema.count_names(cells) == 2 and (only_titles_above or schema.answer_file == "label"):
            return index
    if options.header or told:
        return first

    cells, below = grid[first], grid[first + 1 :]
    verdict: bool | None
    if saved and _may_be_other_header(cells, below, schema, saved):
        # As a header, its unknown names lead to the question of which columns to use.
        verdict = None if schema.input.setting in options.told() else True
    elif not _could_be_names(cells, below):
        return None
    elif saved and "header" in saved.settings:
        verdict = saved.settings["header"]
    else:
        verdict = schema.may_be_header(cells, below)
    if verdict is None:
        raise UserError(
            f"{name}:{rows[first][0]}: cannot tell whether {shown(cells)} names the columns or is "
            "an example. Set `header` to true or false."
        )
    return first if verdict else None


def _names(values: list[Column | list[Column]]) -> list[str]:
    columns = [c for value in values for c in (value if isinstance(value, list) else [value])]
    return [c for c in columns if isinstance(c, str) and not c.replace(",", "").isdecimal()]


def _count_values(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _could_be_names(cells: list[str], below: list[list[str]]) -> bool:
    """Names are short, are not sentences or numbers, and don't come again in their columns."""
    if any(len(c.split()) > 4 or c.endswith(tuple(".!?。！？")) or c.isdecimal() for c in cells):
        return False
    return not _recurs(cells, below)


def _may_be_other_header(
    cells: list[str], below: list[list[str]], schema: Schema, saved: Layout
) -> bool:
    """Where the training data had a header, a later first row must show that it is an example.

    It does so by a label that comes again, a number, an entity tag, or a sentence as its input.
    """
    if not (saved.names and saved.format in GRID_FORMATS and below and _count_values(cells) > 1):
        return False
    if _recurs(cells, below) or any(map(is_number, cells)):
        return False
    if schema.has_token_rows and any(map(standard_spelling, cells)):
        return False
    inputs = [str(column) for column in saved.columns.get(schema.input.setting, [])]
    positions = [index for name in inputs for index in columns_called(saved.names, name)]
    texts = [cells[index] for index in positions if index < len(cells)]
    return not any(
        text.endswith(tuple(".!。！")) or len(text.split()) > 4 and not text.endswith("?")
        for text in texts
    )


def _recurs(cells: list[str], below: list[list[str]]) -> bool:
    others = (row for row in below if row != cells)  # Joined files repeat their header.
    return any(a == b != "" for row in others for a, b in zip(cells, row, strict=False))
