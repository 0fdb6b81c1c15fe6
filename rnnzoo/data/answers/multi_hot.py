"""Multi-hot labels: a flag of 0 or 1 for each label, in a list or in separate columns."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from rnnzoo.data.limits import MAX_COLUMNS
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.values import is_list, is_number, preview
from rnnzoo.errors import UserError, shown

_FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_SAMPLE_ROWS, _MIN_SHARE = 100, 0.7
_SEPARATORS = re.compile(r"[\s,;|]+")


class MultiHotLabels(list[str]):
    """The labels whose flag is 1. An empty list means "no label", and not "unlabelled"."""


Converter = Callable[[Any, str], MultiHotLabels | None]
"""From an answer's cell and its place to its labels, or to None if nobody has labelled it."""


def parse_flag(value: Any) -> bool | None:
    text = "" if is_list(value) else preview(value).lower()
    if text in _FLAGS or not is_number(text) or "," in text:
        return _FLAGS.get(text)
    return {0.0: False, 1.0: True}.get(float(text))


def are_flags(cells: Sequence[Any]) -> bool:
    """Whether most of a column's values are 0/1 flags. Any other value is an error later."""
    filled = list(filter(preview, cells[:_SAMPLE_ROWS])) or list(filter(preview, cells))
    return sum(parse_flag(cell) is not None for cell in filled) > _MIN_SHARE * len(filled)


def multi_hot_width(cells: Sequence[Any]) -> int:
    """The length of the multi-hot vectors in a column, or 0 if it holds something else.

    Lists of label ids look different: they vary in length, and repeat no number.
    """
    rows = [_items(cell) for cell in islice(filter(preview, cells), _SAMPLE_ROWS)]
    candidates = [row for row in rows if len(row) > 1 and parse_flag(row[0]) is not None]
    flags = [found for row in candidates if None not in (found := list(map(parse_flag, row)))]
    if len(flags) <= _MIN_SHARE * len(rows):
        return 0
    has_repeats = any(len(set(row)) < len(row) for row in flags)
    return len(flags[0]) if has_repeats or len(set(map(len, rows))) == 1 else 0


def converter(columns: Columns, indices: list[int], name_count: int) -> Converter | None:
    """The function that decodes these columns, or None if they are not multi-hot."""
    if len(indices) > 1:
        return _column_converter(columns, indices)
    if not (width := multi_hot_width(columns.values[indices[0]])):
        return None
    if name_count not in (0, width):
        raise UserError(
            f"{columns.table.name}: each text has {width} flags of 0 and 1, but `label_names` has "
            f"{name_count} names. Give one name for each."
        )
    places = list(map(str, range(width)))
    return lambda cell, place: _flagged(places, _items(cell), place) if preview(cell) else None


def _column_converter(columns: Columns, indices: list[int]) -> Converter:
    """One column for each label. If no cell is 0, people marked only the 1s, and a blank is 0."""
    names = [columns.names[i] if columns.names else str(n) for n, i in enumerate(indices)]
    parents = {name.partition(".")[0] if "." in name else None for name in names}
    if len(parents) == 1 and None not in parents:  # The fields of an inner object.
        names = [name.partition(".")[2] for name in names]
    has_zeros = any(parse_flag(cell) is False for i in indices for cell in columns.values[i])

    def labels(cells: list[Any], place: str) -> MultiHotLabels | None:
        if not has_zeros:
            cells = [preview(cell) or 0 for cell in cells]
        return _flagged(names, cells, place) if any(map(preview, cells)) else None

    return labels


def _flagged(names: list[str], items: list[Any], place: str) -> MultiHotLabels:
    if len(items) != len(names):
        raise UserError(
            f"{place}: found {len(items)} flags of 0 and 1, but the first text has {len(names)}. "
            "Give each text one for every label."
        )
    flags = list(map(parse_flag, items))
    if None in flags:
        at = flags.index(None)
        raise UserError(
            f"{place}: expected 0 or 1 for the label {shown(names[at])}, but found "
            f"{shown(items[at])}. Mend it or remove the example."
        )
    return MultiHotLabels(name for name, flag in zip(names, flags, strict=True) if flag)


def _items(cell: Any) -> list[Any]:
    return list(cell) if is_list(cell) else _SEPARATORS.split(preview(cell), MAX_COLUMNS)
