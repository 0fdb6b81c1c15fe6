"""A table from records: dicts with named fields, or lists of values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rnnzoo.data.cells import is_list
from rnnzoo.data.formats import annotations
from rnnzoo.data.limits import MAX_COLUMNS
from rnnzoo.data.report import Report
from rnnzoo.data.table import Row, Stream, Table
from rnnzoo.errors import UserError, shown


class Number(str):
    """A JSON number, as it was written: the label 1.10 is not 1.1."""


class RecordCells(list[Any]):
    """A row's cells, with the record that they were taken from."""

    def __init__(self, cells: Iterable[Any], record: Mapping[Any, Any]) -> None:
        super().__init__(cells)
        self.record = record


def table_of_records(
    records: Iterable[tuple[int, Any]],
    name: str,
    format_: str,
    row_prefix: str,
    report: Report,
) -> Table:
    """The first records give the columns. A field that a record lacks is an empty cell."""
    stream = Stream(records)
    if not stream.head or not isinstance(stream.head[0][1], Mapping):
        return Table(name, format_, Stream(_list_rows(stream, row_prefix)), row_prefix=row_prefix)

    def named() -> Iterator[tuple[int, Mapping[Any, Any], annotations.Fields]]:
        convert = annotations.converter([r for _, r in stream.head if isinstance(r, Mapping)])
        for number, record in stream:
            place = f"{row_prefix}{number}"
            if not isinstance(record, Mapping):
                raise UserError(f"{place}: expected named fields, but found {shown(record)}.")
            is_converted = report.needs_answers
            fields = convert(record, place, report) if is_converted else annotations.Fields(record)
            if fields is not None:
                yield number, record, annotations.Fields(_flat(fields.values), fields.missing)

    kept = Stream(named())
    names = list(dict.fromkeys(key for *_, fields in kept.head for key in fields.values))
    if len(names) > MAX_COLUMNS:
        raise UserError(f"{name}: more than {MAX_COLUMNS:,} different fields. Name them alike.")
    rows = (
        (number, RecordCells((fields.values.get(key, fields.missing) for key in names), record))
        for number, record, fields in kept
    )
    return Table(name, format_, Stream(rows), names, row_prefix=row_prefix)


def _flat(record: Mapping[Any, Any]) -> dict[str, Any]:
    """An inner object's fields are named as in `translation.en`."""
    fields = {}
    for key, value in record.items():
        if isinstance(value, Mapping) and value and key != "probabilities":
            fields.update({f"{key}.{inner}": value[inner] for inner in value})
        else:
            fields[str(key)] = value
    return fields


def _list_rows(records: Iterable[tuple[int, Any]], row_prefix: str) -> Iterator[Row]:
    width = None
    for number, record in records:
        if not is_list(record):
            raise UserError(
                f"{row_prefix}{number}: expected an input with its answer, but found "
                f"{shown(record)}. Give a pair such as (text, label), or named fields."
            )
        # spaCy's training data is (text, {"entities": spans}).
        cells = [c.get("entities", c) if isinstance(c, Mapping) else c for c in record]
        if len(cells) != (width := width or len(cells)) and cells:
            raise UserError(
                f"{row_prefix}{number}: found {len(cells)} values, but the first example has "
                f"{width}. Give every example the same fields."
            )
        yield number, cells
