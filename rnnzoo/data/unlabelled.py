"""Reading the inputs for inference from a file or a data frame. Any labels are ignored."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from rnnzoo.data import files, formats
from rnnzoo.data.formats import memory, unsupported
from rnnzoo.data.formats.records import RecordCells
from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.layout import Layout
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schemas.base import Schema
from rnnzoo.data.schemas.labelled import LABEL_SEPARATORS
from rnnzoo.data.schemas.token_rows import sentence_id_columns, with_breaks
from rnnzoo.data.sources import is_folder, open_folder
from rnnzoo.data.tables.choosing import Chosen, choose_columns, known_columns, unclear_columns
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.headers import columns_called, columns_of
from rnnzoo.data.tables.table import Row, Table
from rnnzoo.data.tables.values import is_list, is_number, items_of, scalar
from rnnzoo.errors import UserError


class Item(NamedTuple):
    """A text to predict on, or the error that kept it from being read.

    Attributes:
        rows: The rows that it came from, by their columns' names. A line of text has none.
        has_token_rows: Whether `rows` has one row for each token.
        names: All the table's columns, of which a JSON record may lack some.
    """

    text: str | list[str] | UserError
    place: str
    rows: list[dict[str, Any]]
    has_token_rows: bool = False
    names: Sequence[str] = ()


def line_items(path: files.PathLike, encoding: str) -> Iterator[Item]:
    name = files.display_name(path)
    lines = files.lines_or_errors(files.raw_lines(path, encoding, aligned=True), name, encoding)
    return (Item(line, f"{name}:{number}", []) for number, line in enumerate(lines, 1))


def document_item(path: files.PathLike, encoding: str) -> Item:
    """A whole file as one text."""
    name = files.display_name(path)
    return Item(files.text_or_error(path, encoding), name, [{"file": name}])


def is_table(path: files.PathLike, encoding: str, saved: Layout, labels: Collection[str]) -> bool:
    """Whether a file's name or first lines show a table, not one text a line. Pipes are unread."""
    if files.extension(path) in formats.TABLE_EXTENSIONS or is_folder(path):
        return True
    if not Path(files.expanded(path)).is_file():
        return False
    try:
        file = TextFile(path, encoding, "auto")
    except UserError:  # Reading it line by line loses only the faulty lines.
        return False
    unsupported.refuse(file)
    known, lines = set(labels), [line for line in file.head if line.strip()]

    def labelled_width(line: str) -> int:
        """A line's cell count if a cell is a known label, else 0. Tags such as `.` are no sign."""
        if len(cells := line.split("\t")) > 1:
            is_as_trained = saved.format == "tsv" and len(cells) == saved.width
            return len(cells) * (is_as_trained or not known.isdisjoint(map(str.strip, cells)))
        answers = (cell for cell in line.split()[1:] if any(map(str.isalpha, cell)))
        return len(line.split()) * ("scheme" in saved.settings and not known.isdisjoint(answers))

    alike = max(Counter(filter(None, map(labelled_width, lines))).values(), default=0)
    return formats.detect_format(file) != "auto" or alike > 0.7 * len(lines)


def table_items(
    path: files.PathLike,
    schema: Schema,
    options: ReadOptions,
    saved: Layout,
    labels: Collection[str],
    report: Report,
) -> Iterator[Item]:
    """The texts of a table. The report gets a note on which column they came from."""
    if options.format == "auto":  # One column alone shows no separator.
        by_name = formats.TABLE_EXTENSIONS.get(files.extension(path), "auto")
        has_one_column = by_name in ("tsv", "conll") and _has_one_column(path, options.encoding)
        options = options.model_copy(update={"format": "tsv"} if has_one_column else {})
    if is_folder(path):
        table = open_folder(path, [schema], options, report)
    else:
        table = formats.open_file(path, options, report)
    if not any(cells for _, cells in table.rows.head):
        return
    setting = schema.input.setting
    columns, indices = _input_columns(table, schema, options, saved)
    if table.is_grid and not columns.names and not options.explicit().keys() & {"header", setting}:
        _refuse_other_layout(columns, schema, saved, labels)
    if table.format not in formats.FIXED_COLUMNS:
        taken = Chosen(columns, {setting: indices}).describe()
        report.note_once(table.name, f"took {taken}.")
    unnamed = setting.removesuffix("_column")
    names = _unique_names(columns.names or [unnamed * (n in indices) for n in range(columns.width)])
    rows = columns.rows(report)

    def record(row: Row) -> dict[str, Any]:
        """A row by name. A nested text, as in a chat, gets a top-level field to be read back."""
        if not isinstance(cells := row[1], RecordCells):
            return dict(zip(names, cells, strict=True))
        inputs = {names[i]: cells[i] for i in indices if cells[i] is not None}
        lifted = {k: v for k, v in inputs.items() if "." not in k and k not in cells.record}
        return {**cells.record, **lifted}

    ids = known_columns(columns, options, saved).get("sentence_column")
    ids = ids or [index for index in sentence_id_columns(columns.names) if index not in indices]
    if not (schema.has_token_rows and _are_tokens(columns, indices[0], bool(ids))):
        for row in filter(_has_cells, rows):
            text = _text_in(row, columns, indices)
            yield Item(text, table.place(row[0]), [record(row)], False, names)
        return
    for has_cells, run in groupby(with_breaks(rows, columns, ids, indices[0] > 0), _has_cells):
        if has_cells:
            sentence = list(run)
            tokens = [str(_text_in(row, columns, indices)) for row in sentence]
            tokens = [token.strip() or token for token in tokens]
            records = list(map(record, sentence))
            yield Item(tokens, table.place(sentence[0][0]), records, True, names)


def texts_of_frame(frame: Any, schema: Schema, saved: Layout) -> list[str | list[str]]:
    """One text for each row of a data frame."""
    if not len(frame):
        return []
    table = memory.open_table(frame, report := Report(needs_answers=False))
    columns, indices = _input_columns(table, schema, ReadOptions(), saved)
    return [_text_in(row, columns, indices) for row in columns.rows(report)]


def _has_cells(row: Row) -> bool:
    return bool(row[1])


def _has_one_column(path: files.PathLike, encoding: str) -> bool:
    if not Path(files.expanded(path)).is_file():  # A pipe can be read only once.
        return False
    lines = TextFile(path, encoding, "auto").opening_lines()
    separator = "\t" if files.extension(path) == ".tsv" else None
    return all(len(line.split(separator)) == 1 for line in lines)


def _input_columns(
    table: Table, schema: Schema, options: ReadOptions, saved: Layout
) -> tuple[Columns, list[int]]:
    """Find the input's columns: by settings or layout, by a well-known name, or by values."""
    setting = schema.input.setting
    # The input's name alone marks a header here, since there may be no column of answers.
    names = saved.columns.get(setting, [])
    first = next((cells for _, cells in table.rows.head if cells), [])
    if table.is_grid and table.task is None and (found := schema.input.find(first)):
        is_as_trained = names and all(columns_called(first, str(name)) for name in names)
        names = names if is_as_trained else [first[found[0]].strip()]
    input_only = saved.model_copy(update={"columns": {setting: names}})
    columns = columns_of(table, schema, options, input_only)
    known = known_columns(columns, options, saved)
    if setting in known:
        return columns, known[setting]
    taken = set().union(*known.values())
    if (named := schema.by_names(columns, (None, None), taken)[0]) is not None:
        return columns, [named]
    if columns.width == 1 and not taken:
        return columns, [0]
    if "data.text" in (columns.names or []):  # Label Studio's tasks, before any is annotated.
        return columns, columns_called(columns.names or [], "data.text")
    with suppress(UserError):
        if columns.names is None:
            return columns, choose_columns(columns, schema, options, saved).input
    raise unclear_columns(columns, [setting], saved)


def _refuse_other_layout(
    columns: Columns, schema: Schema, saved: Layout, labels: Collection[str]
) -> None:
    """Refuse to go by position if the column that held labels in training now holds free text."""
    answers = known_columns(columns, ReadOptions(), saved).get(schema.answer.setting)
    if not labels or not answers or schema.has_token_rows:
        return
    cells, known = columns.texts[answers[0]], set(labels)
    parts = {part for cell in cells for part in (cell, *LABEL_SEPARATORS.split(cell))} - {""}
    is_varied = len(set(cells)) > max(len(cells) / 2, 1)
    if is_varied and not any(part in known or is_number(part) for part in parts):
        raise unclear_columns(columns, [schema.input.setting], saved)


def _are_tokens(columns: Columns, index: int, has_ids: bool) -> bool:
    """Whether a row is one token, and not a sentence."""
    texts = columns.texts[index]
    if any(map(is_list, columns.values[index])) or sum(" " in t for t in texts) > len(texts) / 4:
        return False
    return has_ids or len(columns.block_sizes()) > 1 or columns.table.task == "tagging"


def _text_in(row: Row, columns: Columns, indices: list[int]) -> str | list[str]:
    """A row's text, or its tokens."""
    cell, place = columns.joined(row, indices), columns.table.place(row[0])
    return items_of(cell, place) if is_list(cell) else scalar(cell, place)


def _unique_names(names: list[str]) -> list[str]:
    """Add its number to the name of a column that has none, or repeats an earlier one."""
    return [
        name if name and names.index(name) == at else f"{name or 'column'}_{at + 1}"
        for at, name in enumerate(names)
    ]
