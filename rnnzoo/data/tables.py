"""Files with columns: CSV, TSV, CoNLL and CoNLL-U, as rows of equal width."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice

from rnnzoo.data.columns import Columns
from rnnzoo.data.examples import Task
from rnnzoo.data.formats import TextFile
from rnnzoo.data.headers import find_header
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.separators import (
    SEPARATOR_NAMES,
    Row,
    find_separator,
    is_quoted,
    split_rows,
    unquoted,
)
from rnnzoo.data.values import split_on_spaces
from rnnzoo.errors import UserError, shown

_CONLLU_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_METADATA = re.compile(r"# ?(\w[\w .-]{0,60} =( |$)|(newdoc|newpar)( |$))")


@dataclass(frozen=True)
class Table:
    """A file's columns, and its rows below any header. The rows can be read once."""

    name: str
    separator: str
    columns: Columns
    rows: Iterator[Row]


def open_table(file: TextFile, task: Task, options: ReadOptions, report: Report) -> Table:
    """Find a file's separator and header, and check each row's width as it is read."""
    separator = find_separator(file, task)
    lines = (("" if n == 0 and re.fullmatch("sep=.", s) else s) for n, s in enumerate(file.lines))
    rows = split_rows(lines, separator, file.name)
    if task == "tagging":
        rows = _without_markup(rows, file, separator, report)
    head = list(islice(rows, len(file.head)))
    quoted = _quoted_columns(head) if separator == "\t" else None
    filled = [
        (n, [cell.strip() for cell in _unquoted(cells, quoted)]) for n, cells in head if cells
    ]

    header = None if file.format == "conllu" else find_header(filled, task, options, file.name)
    names = _CONLLU_NAMES if file.format == "conllu" else None
    body = filled
    if header is not None:
        for number, _ in filled[:header]:
            report.skip("lines above the header", f"{file.name}:{number}")
        names, body = _trimmed(filled[header][1]), filled[header + 1 :]
    if not body:
        raise UserError(f"{file.name}: found no examples. Check that this is the right file.")

    shape = _Shape.of(file, separator, names, body)
    sample = [cells + [""] * shape.width for _, cells in body if shape.fits(cells)]
    values = [[cells[index] for cells in sample] for index in range(shape.width)]
    columns = Columns(f"{file.name}:{filled[header or 0][0]}", names, list(values))
    start = 0 if header is None else filled[header][0]
    rows = dropwhile(lambda row: row[0] <= start, chain(head, rows))
    return Table(file.name, separator, columns, _checked(rows, shape, quoted, names, report))


@dataclass(frozen=True)
class _Shape:
    """Rows have `least` to `width` cells, not counting empty ones after that."""

    name: str
    separator: str
    least: int
    width: int

    @classmethod
    def of(
        cls, file: TextFile, separator: str, names: list[str] | None, body: list[Row]
    ) -> "_Shape":
        widths = Counter(len(_trimmed(cells)) for _, cells in body)
        usual = max(widths, key=lambda width: (width > 1, widths[width]))
        width = len(names) if names else usual
        if width < 2:
            raise UserError(
                f"{file.name}:{body[0][0]}: found only one column in {shown(body[0][1][0])}. Put "
                "the input and its answer on each line with a tab between, give two parallel "
                "files, or set `format`."
            )
        return cls(
            file.name, separator, width if file.format == "conllu" else min(usual, width), width
        )

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.least and not "".join(cells[self.width :]).strip()

    def fitted(self, number: int, cells: list[str]) -> list[str]:
        if self.fits(cells):
            return (cells + [""] * self.width)[: self.width]
        kept = [cell for cell in cells if cell.strip()]
        if self.separator == "\t" and len(kept) == self.width:  # Tabs were doubled to line up.
            return kept
        count = len(_trimmed(cells))
        if count < self.width:
            mend = "Add the missing separator or value, or remove the line if it is no example."
        elif self.separator in "\t ":
            mend = "Remove the separator from the text, or separate the columns by single tabs."
        else:
            mend = "Put quotes round a cell that holds the separator."
        raise UserError(
            f"{self.name}:{number}: found {count} column{'s' * (count != 1)} in "
            f"{shown(self.separator.join(cells))}, but the file has {self.width}, separated by "
            f"{SEPARATOR_NAMES[self.separator]}. {mend}"
        )


def _checked(
    rows: Iterable[Row],
    shape: _Shape,
    quoted: set[int] | None,
    names: list[str] | None,
    report: Report,
) -> Iterator[Row]:
    for number, cells in rows:
        if cells:
            if len(cells) != shape.width:
                cells = shape.fitted(number, cells)
            if quoted is not None and '"' in "".join(cells):
                cells = _unquoted(cells, quoted)
            if cells == names:
                report.skip("repeats of the header", f"{shape.name}:{number}")
                cells = []
        yield number, cells


def _without_markup(
    rows: Iterable[Row], file: TextFile, separator: str, report: Report
) -> Iterator[Row]:
    """Drop comments, and make `-DOCSTART-` a break. A `#` with a tag beside it is a token."""
    sample = (split_on_spaces(line) for line in file.head if not line.startswith("#"))
    widths = Counter(len(cells) for cells in sample if cells)
    width = max(widths, key=widths.__getitem__, default=0)
    for number, cells in rows:
        if not cells or not cells[0].startswith(("#", "-DOCSTART-")):
            yield number, cells
        elif cells[0].startswith("-"):
            yield number, []
        elif file.format == "conllu" or _METADATA.match(separator.join(cells)):
            continue
        elif _is_remark(cells, separator, width):
            report.skip("comment lines", f"{file.name}:{number}")
        else:
            yield number, cells


def _is_remark(cells: list[str], separator: str, width: int) -> bool:
    if separator == " ":
        return not cells[0].strip("#") and len(cells) != width
    return len(_trimmed(cells)) == 1 and (" " in cells[0] or not cells[0].strip("#"))


def _quoted_columns(head: list[Row]) -> set[int]:
    """Find the columns of a TSV file in which every cell is quoted."""
    rows = [cells for _, cells in head if len(cells) > 1]
    columns = enumerate(zip(*rows, strict=False))
    return {index for index, cells in columns if len(rows) > 1 and all(map(is_quoted, cells))}


def _unquoted(cells: list[str], quoted: set[int] | None) -> list[str]:
    if quoted is None:
        return cells
    return [unquoted(cell, index in quoted) for index, cell in enumerate(cells)]


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end > 1 and not cells[end - 1].strip():
        end -= 1
    return cells[:end]
