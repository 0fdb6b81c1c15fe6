"""An annotation tool's CSV export, also after it has been through a spreadsheet."""

from collections.abc import Iterator

from rnnzoo.data.formats.annotations import detect_tool
from rnnzoo.data.formats.annotations.tool import Record
from rnnzoo.data.formats.records import table_of_records
from rnnzoo.data.report import Report
from rnnzoo.data.tables.formulas import unescaped
from rnnzoo.data.tables.table import MAX_TITLE_ROWS, Table
from rnnzoo.errors import UserError


def as_export_if_recognised(grid: Table, report: Report) -> Table:
    """Read a grid as a tool's records if it has that tool's header. Any other stays as it is."""
    top = [row for row in grid.rows.head if row[1]][:MAX_TITLE_ROWS]
    for start, cells in top:
        if detect_tool([dict.fromkeys(names := [cell.strip() for cell in cells])]):
            records = _records(grid, start, names, report)
            return table_of_records(records, grid.name, grid.format, report)
    return grid


def _records(
    grid: Table, start: int, names: list[str], report: Report
) -> Iterator[tuple[int, Record]]:
    for number, cells in grid.rows:
        if not cells or number == start:
            continue
        if number < start:
            report.skip("lines above the header", grid.place(number))
        elif [cell.strip() for cell in cells] == names:
            report.skip("repeats of the header", grid.place(number))
        elif "".join(cells[len(names) :]).strip():
            raise UserError(
                f"{grid.place(number)}: found {len(cells)} columns, but the header names "
                f'{len(names)}. Put double quotes (") round a cell that holds the separator.'
            )
        else:
            values = dict(zip(names, map(unescaped, cells), strict=False))
            yield number, dict.fromkeys(names, "") | values
