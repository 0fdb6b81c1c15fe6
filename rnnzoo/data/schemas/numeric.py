"""Refusing numeric sequences, such as sensor data, which a text model would tokenize as words."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from rnnzoo.data.answers.multi_hot import are_flags, multi_hot_width
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.schemas.base import Schema
from rnnzoo.data.schemas.task_detection import sample_columns
from rnnzoo.data.schemas.token_rows import sentence_id_columns
from rnnzoo.data.tables.choosing import Chosen
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import plain_name
from rnnzoo.data.tables.table import Table
from rnnzoo.data.tables.values import is_list, is_number, preview
from rnnzoo.errors import UserError, shown

_SAMPLE_ROWS = 200
_MAX_CATEGORIES = 50
_NULLS = {"", "na", "n/a", "nan", "null", "none", "?"}
_SEPARATORS = re.compile(r"[\s,;\[\]()]+")
_TEXT_NAMES = {"text", "sentence", "token", "tokens", "word", "words"}


def refuse_table_of_numbers(table: Table, schemas: Sequence[Schema], options: ReadOptions) -> None:
    """Refuse a table with no text, and with several numeric columns or one of lists of decimals."""
    if table.export or table.task and not table.is_grid or not _may_hold_numbers(table):
        return
    columns = sample_columns(table, options)
    setting = next((s for s in schemas if not s.has_token_rows), schemas[0]).input.setting
    names, ids = columns.names or [""] * columns.width, sentence_id_columns(columns.names)
    if any(map(_is_text, columns.texts)) or ids or _TEXT_NAMES & set(map(plain_name, names)):
        return
    lists = [i for i, cells in enumerate(columns.values) if _are_lists_of_decimals(cells)]
    numbers = [i for i, texts in enumerate(columns.texts) if _are_measurements(texts)]
    if lists:
        found = f"column {columns.describe(lists[0])} holds lists of numbers"
        raise _refusal(columns, found, setting)
    if len(numbers) > 1 and columns.width > 2:
        listed = ", ".join(map(columns.describe, numbers[:4])) + ", ..." * (len(numbers) > 4)
        raise _refusal(columns, f"the columns {listed} hold numbers, and none holds texts", setting)


def refuse_numbers_as_input(chosen: Chosen, schema: Schema) -> None:
    """Refuse a numeric input column. Digits are valid in seq2seq, and integers may be codes."""
    columns, index = chosen.columns, chosen.input[0]
    cells = [cell for cell in columns.values[index][:_SAMPLE_ROWS] if preview(cell)]
    rows = list(takewhile(bool, map(_numbers_in, cells)))
    if not cells or len(rows) < len(cells):
        return
    has_decimals = sum("." in "".join(row) for row in rows) > len(rows) / 2
    are_lists = all(map(is_list, cells))
    if schema.task == "seq2seq":
        is_numeric_sequence = are_lists and has_decimals
    else:
        is_numeric_sequence = are_lists or has_decimals or min(map(len, rows)) > 2
    if is_numeric_sequence:
        example = shown(preview(cells[0]), 40)
        found = f"column {columns.describe(index)} holds numbers such as {example}"
        raise _refusal(columns, found, schema.input.setting)


def _may_hold_numbers(table: Table) -> bool:
    """A cheap first check, which most tables of text fail."""
    rows = [cells for _, cells in table.rows.head[:_SAMPLE_ROWS] if cells]
    return any(
        len(cells) > 2
        or any(_numbers_in(cell) for cell in cells if is_list(cell) or preview(cell)[:1] == "[")
        for cells in rows
    )


def _refusal(columns: Columns, found: str, setting: str) -> UserError:
    return UserError(
        f"{columns.table.name}: {found}. These are numeric readings, and training from files takes "
        "text. For readings, use rnnzoo.build(name, input_dim=...) and `fit` on arrays: see "
        f"docs/models.md#readings. To read a column as text anyway, name it in `{setting}`."
    )


def _numbers_in(cell: Any) -> list[str]:
    """A cell's numbers, however they are nested or separated. Empty if it holds anything else."""
    parts = [part for part in _SEPARATORS.split(preview(cell)[:1000]) if part.lower() not in _NULLS]
    return parts if all(map(is_number, parts[:50])) else []


def _are_lists_of_decimals(cells: Sequence[Any]) -> bool:
    rows = [_numbers_in(cell) if is_list(cell) else [] for cell in cells[:_SAMPLE_ROWS]]
    return all(rows) and any("." in "".join(row) for row in rows) and not multi_hot_width(cells)


def _are_measurements(texts: Sequence[str]) -> bool:
    """Whether a column is numeric, but not flags or row numbers. Its first cell may be a header."""
    values = [text for text in texts[1:] if text.lower() not in _NULLS]
    if not values or sum(map(is_number, values)) < 0.9 * len(values) or are_flags(values):
        return False
    row_numbers = ([str(n) for n in range(first, first + len(values))] for first in (0, 1, 2))
    return values not in row_numbers


def _is_text(texts: Sequence[str]) -> bool:
    """Whether a column is free text, and not times, ids or categories such as wind directions."""
    values = [text[:200] for text in texts[:_SAMPLE_ROWS] if text.lower() not in _NULLS]
    wordy = [v for v in values if sum(map(str.isalpha, v)) > sum(map(str.isdigit, v))]
    distinct = set(texts[1:] or texts)
    are_few = len(distinct) <= min(_MAX_CATEGORIES, len(texts) / 2)
    is_category = are_few and all(len(kind.split()) <= 2 for kind in distinct)
    return len(wordy) > len(values) / 2 and not is_category
