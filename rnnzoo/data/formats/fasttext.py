"""fastText's lines, such as `__label__spam Buy now`."""

import re
from collections.abc import Iterator

from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Row, Stream, Table

_MARK = "__label__"
_COMMENT = re.compile(r"(?<!\S)__comment__")  # Doccano writes these at the end of a line.


def recognises(file: TextFile) -> bool:
    lines = file.opening_lines()
    return sum(bool(re.search(rf"(^|\s){_MARK}\S", line)) for line in lines) > len(lines) / 2


def open_table(file: TextFile, report: Report) -> Table:
    rows = Stream(_rows(file, report))
    return Table(file.name, "fasttext", rows, ["text", "label"], task="classification")


def _rows(file: TextFile, report: Report) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), 1):
        if "__comment__" in line and (comment := _COMMENT.search(line)):
            line = line[: comment.start()]
            report.skip("comments at the end of a line", f"{file.name}:{number}")
        if words := line.split():
            marked = (part for w in words if w.startswith(_MARK) for part in w.split(_MARK)[1:])
            labels = [label.rstrip(",;") for label in marked]
            text = " ".join(word for word in words if not word.startswith(_MARK))
            yield number, [text, labels or None]
