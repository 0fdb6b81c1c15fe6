"""Finding a file's column separator, and splitting its lines into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rnnzoo.data.examples import Task
from rnnzoo.data.formats import TextFile
from rnnzoo.data.limits import MAX_LINE_LENGTH
from rnnzoo.data.values import split_on_spaces
from rnnzoo.errors import UserError

Row = tuple[int, list[str]]
"""A row's first line number and its cells. An empty row has no cells."""

SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces", "|": "bars"}

_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')


def find_separator(file: TextFile, task: Task) -> str:
    """Take the separator that gives the most lines the same number of columns."""
    if file.format in ("tsv", "conllu"):
        return "\t"
    choices = {"conll": "\t ", "csv": "\t;,|"}.get(file.format)
    choices = choices or ("\t;, |" if task == "tagging" else "\t;,|")
    sample = [line for line in file.head if line.strip() and not line.startswith("# ")][:300]
    shares = {separator: _share_alike(sample, separator) for separator in choices}
    if shares["\t"] >= 0.5 and file.format != "csv":
        return "\t"
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] or file.format != "csv" else ","


def split_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    """Split lines into rows. Quotes can hold a separator or a line break in CSV only."""
    if separator not in "\t ":
        yield from _csv_rows(lines, separator, name)
        return
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            yield number, []
        else:
            yield number, line.split("\t") if separator == "\t" else split_on_spaces(line)


def is_quoted(cell: str) -> bool:
    """Tell whether a whole cell is in quotes, with any quotes inside it doubled."""
    return bool(_QUOTED.fullmatch(cell))


def unquoted(cell: str, always: bool) -> str:
    """Undo a spreadsheet's quoting of a TSV cell.

    Plain quotes round a cell may be part of the text, so they go only with `always`. Doubled
    quotes inside show that they are not.
    """
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and (always or '""' in match[1]) else cell


def _csv_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    ended = (f"{line}\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells if "".join(cells).strip() else []
            number = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{name}:{number}: a quote opens a cell here, but does not close at the cell's end. "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from None


def _share_alike(lines: list[str], separator: str) -> float:
    widths: Counter[int] = Counter()
    with suppress(UserError):  # A wrong separator, or the sample's end, may break a quoted cell.
        for _, cells in split_rows(lines, separator, ""):
            widths[len(cells)] += 1
    alike = max((count for width, count in widths.items() if width > 1), default=0)
    return alike / max(widths.total() - widths[0], 1)
