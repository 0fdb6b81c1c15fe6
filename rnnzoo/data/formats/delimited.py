"""CSV, TSV and CoNLL: lines of cells with one separator between them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import itemgetter

from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.limits import MAX_LINE_LENGTH
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Row, Stream, Table
from rnnzoo.data.tables.values import split_on_spaces
from rnnzoo.errors import UserError, shown

_CANDIDATES = {"tsv": "\t", "conll": "\t ", "csv": "\t;,|"}
_FORMATS = {"\t": "tsv", " ": "conll"}
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_SPACED_TYPE = re.compile(r"\S+(?: \S+){0,4} (B-\w+(?: \w+){1,4})")
_MIN_SHARE = 0.8  # Of lines that must have equally many cells, if the format is not given.


def open_table(file: TextFile, report: Report) -> Table:
    if file.format in ("auto", "conll") and _is_label_studio_conll(file):
        return _label_studio_table(file)
    separator = _find_separator(file)
    if separator is None:
        list(islice(file.lines(), len(file.head)))  # Raises first if a line is too long.
        raise _no_columns(file)
    # Excel reads and writes a first line such as `sep=;`.
    lines = ("" if n == 0 and re.fullmatch("sep=.", s) else s for n, s in enumerate(file.lines()))
    rows = Stream(_split(lines, separator, file.name, file.head))
    if separator == "\t":
        rows = Stream(_without_quotes(rows))
    format_ = "conll" if file.format == "conll" else _FORMATS.get(separator, "csv")
    task = "tagging" if format_ == "conll" else None
    return Table(file.name, format_, rows, is_grid=True, separator=separator, task=task)


def _is_label_studio_conll(file: TextFile) -> bool:
    """Label Studio writes `token -X- _ tag`, and leaves spaces in a type such as `Place name`."""
    lines = [line for line in file.opening_lines() if not line.startswith("-DOCSTART-")]
    fits = ("\t" not in line and split_on_spaces(line)[1:3] == ["-X-", "_"] for line in lines)
    return bool(lines) and all(fits)


def _label_studio_table(file: TextFile) -> Table:
    rows = (
        (number, [*cells[:3], " ".join(cells[3:])] if len(cells) > 4 else cells)
        for number, cells in _split(file.lines(), " ", file.name, file.head)
    )
    return Table(file.name, "conll", Stream(rows), is_grid=True, separator=" ", task="tagging")


def _find_separator(file: TextFile) -> str | None:
    """The separator that splits the most lines into equally many cells, or None if none does."""
    candidates = _CANDIDATES.get(file.format, "\t;, |")
    sample = [line for line in file.head if line.strip() and not line.startswith("# ")][:300]
    shares = {separator: _share_with_same_width(sample, separator) for separator in candidates}
    if not sample or file.format == "tsv" or shares["\t"] >= 0.5 and file.format != "csv":
        return "\t"
    best = max(shares, key=shares.__getitem__)
    if file.format == "csv":
        return best if shares[best] else ","
    return best if shares[best] >= _MIN_SHARE or file.format == "conll" else None


def _no_columns(file: TextFile) -> UserError:
    number, line = next((n, line) for n, line in enumerate(file.head, 1) if line.strip())
    hint = "Save it with one example a line, and a tab between the input and its answer."
    if all(re.fullmatch(r".+[/_].+", word) for word in line.split()):
        hint = "Save word/TAG text with one token a line, a tab, and its tag."
    elif spaced := next(filter(None, map(_SPACED_TYPE.fullmatch, file.head)), None):
        hint = f"If {shown(spaced[1], 40)} is one tag, save the file with tabs between its columns."
    return UserError(
        f"{file.name}:{number}: found no columns in lines such as {shown(line, 60)}: no tab, "
        f"comma or other separator gives the lines equally many cells. {hint}"
    )


def _split(lines: Iterable[str], separator: str, name: str, head: list[str]) -> Iterator[Row]:
    """Split lines into cells. Only in CSV can quotes hold a separator or a line break."""
    if separator not in "\t ":
        yield from _csv_rows(lines, separator, name, head)
        return
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            yield number, []
        else:
            yield number, line.split("\t") if separator == "\t" else split_on_spaces(line)


def _csv_rows(lines: Iterable[str], separator: str, name: str, head: list[str]) -> Iterator[Row]:
    """Parse CSV. Spaces are kept, unless they precede a quote or pad every first-row cell."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    first = next((line for line in head if line.strip() and line[:4] != "sep="), "")
    is_padded = first.count(separator) == first.count(f"{separator} ") > 0
    quoted_cell = re.compile(rf'(?:^|(?<=[{separator}])) *+("(?:[^"]++|"")*+"?)')
    number = 1

    def ended_lines() -> Iterator[str]:
        for current, line in enumerate(lines, 1):
            if ' "' in line:
                open_quote = '"' * (current > number)  # The line continues a quoted cell.
                line = quoted_cell.sub(itemgetter(1), open_quote + line)[len(open_quote) :]
            yield f"{line}\n"

    reader = csv.reader(ended_lines(), delimiter=separator, skipinitialspace=is_padded, strict=True)
    try:
        for cells in reader:
            yield number, cells if "".join(cells).strip() else []
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{name}:{number}: {_explain_csv_error(error, separator, head)}") from None


def _explain_csv_error(error: csv.Error, separator: str, head: list[str]) -> str:
    if "field limit" in str(error):
        return (
            f"a cell is longer than the limit of {MAX_LINE_LENGTH:,} characters. Split its text, "
            "or close the quote that opens it."
        )
    in_single_quotes = re.compile(rf"(^|[{separator}]) *+'[^'{separator}]*+[{separator}][^']*+'")
    if line := next((line for line in head if in_single_quotes.search(line)), ""):
        return (
            f"the file puts single quotes round cells, as in {shown(line, 60)}, but only double "
            'quotes count. Save it with those, and write each one inside a cell as "".'
        )
    return (
        "a quote opens a cell here, but does not close at the cell's end. Put the whole cell in "
        'quotes, and write each quote inside it as "".'
    )


def _share_with_same_width(lines: list[str], separator: str) -> float:
    widths: Counter[int] = Counter()
    with suppress(UserError):  # A wrong separator, or the sample's end, may break a quoted cell.
        for _, cells in _split(lines, separator, "", lines):
            widths[len(cells)] += 1
    alike = max((count for width, count in widths.items() if width > 1), default=0)
    return alike / max(widths.total() - widths[0], 1)


def _without_quotes(rows: Stream[Row]) -> Iterator[Row]:
    """Undo a spreadsheet's quoting of TSV cells.

    Quotes round a cell may be part of its text. They are removed only if the whole column has them,
    or if doubled quotes inside the cell show that a spreadsheet added them.
    """
    sample = [cells for _, cells in rows.head if len(cells) > 1]
    columns = enumerate(zip(*sample, strict=False))
    quoted = {n for n, cells in columns if len(cells) > 1 and all(map(_QUOTED.fullmatch, cells))}
    for number, cells in rows:
        if '"' in "".join(cells):
            cells = [_unquoted(cell, index in quoted) for index, cell in enumerate(cells)]
        yield number, cells


def _unquoted(cell: str, always: bool) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and (always or '""' in match[1]) else cell
