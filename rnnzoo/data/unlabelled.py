"""The texts to answer in a table, whether or not it has answers too."""

from typing import Any

from rnnzoo.data.cells import is_list, items_of, scalar
from rnnzoo.data.choosing import known_columns, unclear_columns
from rnnzoo.data.columns import Columns, columns_of
from rnnzoo.data.formats import memory
from rnnzoo.data.layout import Layout
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schema import Schema
from rnnzoo.data.table import Row


def input_columns(
    columns: Columns, schema: Schema, options: ReadOptions, saved: Layout
) -> list[int]:
    """The columns of the settings or the layout, or one with a known name, or the only one."""
    known = known_columns(columns, options, saved)
    if schema.input.setting in known:
        return known[schema.input.setting]
    taken = {index for indices in known.values() for index in indices}
    if (named := schema.by_names(columns, (None, None), taken)[0]) is not None:
        return [named]
    if columns.width == 1 and not taken:
        return [0]
    raise unclear_columns(columns, [f"`{schema.input.setting}`"], saved)


def text_in(row: Row, columns: Columns, indices: list[int]) -> str | list[str]:
    """A row's text, or its tokens."""
    cell, place = columns.joined(row, indices), columns.table.place(row[0])
    return items_of(cell, place) if is_list(cell) else scalar(cell, place)


def texts_of_frame(frame: Any, schema: Schema, saved: Layout) -> list[str | list[str]]:
    """One text for each row of a data frame."""
    if not len(frame):
        return []
    columns = columns_of(memory.open_table(frame, None), schema, ReadOptions(), saved)
    indices = input_columns(columns, schema, ReadOptions(), saved)
    return [text_in(row, columns, indices) for row in columns.rows(Report())]
