"""Comment lines and `-DOCSTART-` markers in CoNLL-style files, which have one token a line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Row, Table

_METADATA = re.compile(r"# ?(\w[\w .-]{0,60} =( |$)|(newdoc|newpar)( |$))")


def without_comments(rows: Iterable[Row], table: Table, report: Report) -> Iterator[Row]:
    """Drop comments, and make `-DOCSTART-` a break. A `#` with a tag beside it is a token."""
    sample = [cells for _, cells in table.rows.head if cells and not cells[0].startswith("#")]
    widths = Counter(map(len, sample))
    width = max(widths, key=widths.__getitem__, default=0)
    is_numbered = width > 2 and all(re.fullmatch("[0-9.-]+", cells[0]) for cells in sample)
    for number, cells in rows:
        if not cells or not cells[0].startswith(("#", "-DOCSTART-")):
            yield number, cells
        elif cells[0].startswith("-"):
            yield number, []
        elif _METADATA.match(table.separator.join(cells)):
            continue
        elif is_numbered or _is_comment(cells, table.separator, width):
            report.skip("comment lines", table.place(number))
        else:
            yield number, cells


def _is_comment(cells: list[str], separator: str, width: int) -> bool:
    if separator == " ":
        return not cells[0].strip("#") and len(cells) != width
    return not "".join(cells[1:]).strip() and (" " in cells[0] or not cells[0].strip("#"))
