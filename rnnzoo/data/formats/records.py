"""A table from records: dicts with named fields, or lists of values."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rnnzoo.data.answers.spans import from_columns
from rnnzoo.data.formats.annotations import detect_tool
from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record
from rnnzoo.data.limits import MAX_COLUMNS
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Export, Row, Stream, Table
from rnnzoo.data.tables.values import is_list
from rnnzoo.errors import UserError, shown

Records = Iterable[tuple[int, Any]]
"""Each record with its row's number."""


class Number(str):
    """A JSON number kept as text, since the label 1.10 is not the label 1.1."""


class RecordCells(list[Any]):
    """A row's cells, with the record that they were taken from."""

    def __init__(self, cells: Iterable[Any], record: Record) -> None:
        super().__init__(cells)
        self.record = record


def table_of_records(
    records: Records, name: str, format_: str, report: Report, row_prefix: str | None = None
) -> Table:
    """The first records give the columns. A field that a record lacks is an empty cell."""
    stream, row_prefix = Stream(records), row_prefix or f"{name}:"
    if stream.head and _is_pair_with_cats(stream.head[0][1]):
        stream = Stream((number, _named(pair)) for number, pair in stream)
    if not stream.head or not isinstance(stream.head[0][1], Mapping):
        return Table(name, format_, Stream(_list_rows(stream, row_prefix)), row_prefix=row_prefix)

    tool = detect_tool([record for _, record in stream.head if isinstance(record, Mapping)])
    entries = _entries(stream, row_prefix, report)
    if not report.needs_answers:
        tasks = Stream(Annotated(e, tool.inputs(e) if tool else e.record, {}) for e in entries)
    else:
        tasks = Stream(tool.annotated(entries) if tool else _without_error_lines(entries))
    answers = list(dict.fromkeys(key for task in tasks.head for key in task.answers))
    keys = (key for task in tasks.head for key in _flattened(task.fields))
    names = list(dict.fromkeys([*keys, *answers]))
    if len(names) > MAX_COLUMNS:
        raise UserError(f"{name}: more than {MAX_COLUMNS:,} different fields. Name them alike.")
    is_export = tool is not None and report.needs_answers

    def rows() -> Iterator[Row]:
        # A finished task that lacks an answer had nothing to mark.
        missing: Any = [] if is_export and not answers else None
        for entry, fields, own, _ in tasks:
            values = _flattened(fields) | {key: own.get(key, []) for key in answers}
            cells = (values.get(key, missing) for key in names)
            yield entry.number, RecordCells(cells, entry.record)

    own_names = answers or list(dict.fromkeys(key for task in tasks.head for key in task.remarks))
    export = None
    if tool and is_export and (own_names or tool.marks_answers):
        export = Export(tool.name, list(map(names.index, own_names)), tool.counts_utf16)
    return Table(name, format_, Stream(rows()), names, row_prefix=row_prefix, export=export)


def _entries(records: Records, row_prefix: str, report: Report) -> Iterator[Entry]:
    for number, record in records:
        place = f"{row_prefix}{number}"
        if not isinstance(record, Mapping):
            raise UserError(f"{place}: expected named fields, but found {shown(record)}.")
        yield Entry(record, number, place, report)


def _without_error_lines(entries: Iterable[Entry]) -> Iterator[Annotated]:
    for entry in entries:
        if len(entry.record) == 1 and "error" in entry.record:
            entry.skip("lines that `predict` could not answer")
        else:
            yield Annotated(entry, entry.record, {})


def _flattened(record: Record) -> dict[str, Any]:
    """Flatten nested objects by one level, with dotted names such as `translation.en`."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if not (isinstance(value, Mapping) and value and key != "probabilities"):
            fields[str(key)] = value
        elif (spans := from_columns(value)) is not None:
            fields[str(key)] = spans
        else:
            fields.update({f"{key}.{inner}": value[inner] for inner in value})
    return fields


def _is_pair_with_cats(record: Any) -> bool:
    """spaCy's training data is (text, {"cats": ...}), or (text, {"entities": spans})."""
    is_pair = isinstance(record, list | tuple) and len(record) == 2
    return is_pair and isinstance(record[1], Mapping) and "cats" in record[1]


def _named(pair: Any) -> Any:
    return {"text": pair[0], **pair[1]} if _is_pair_with_cats(pair) else pair


def _list_rows(records: Records, row_prefix: str) -> Iterator[Row]:
    width = None
    for number, record in records:
        if not is_list(record):
            raise UserError(
                f"{row_prefix}{number}: expected an input with its answer, but found "
                f"{shown(record)}. Give a pair such as (text, label), or named fields."
            )
        cells = [c.get("entities", c) if isinstance(c, Mapping) else c for c in record]
        if len(cells) != (width := width or len(cells)) and cells:
            raise UserError(
                f"{row_prefix}{number}: found {len(cells)} values, but the first example has "
                f"{width}. Give every example the same fields."
            )
        yield number, cells
