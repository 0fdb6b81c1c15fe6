"""A sheet of an Excel workbook. A formula gives the value that Excel last showed."""

import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from rnnzoo.data import files
from rnnzoo.data.limits import MAX_DOCUMENT_SIZE
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.table import Row, Stream, Table
from rnnzoo.errors import UserError, needs_full_install, shown, suggest


def open_table(path: files.PathLike, options: ReadOptions, report: Report) -> Table:
    with needs_full_install("Reading a workbook"):
        import openpyxl

    name = files.display_name(path)
    # It warns about styles and extensions, which hold no data.
    with files.opened(path) as stream, warnings.catch_warnings(action="ignore"):
        try:
            stream = files.seekable(stream)
            if sum(m.file_size for m in zipfile.ZipFile(stream).infolist()) > MAX_DOCUMENT_SIZE:
                raise UserError(f"{name}: unpacked, it is over {MAX_DOCUMENT_SIZE:,} bytes.")
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            rows = list(_rows(_chosen_sheet(book.worksheets, options.sheet, name)))
        except UserError:
            raise
        except Exception:  # openpyxl reports a faulty file with errors of every kind.
            raise UserError(
                f"{name}: this is damaged, has a password, or is no .xlsx workbook. Save it again."
            ) from None
    # A table may start in any column.
    margin = min((next(n for n, c in enumerate(row) if c) for _, row in rows if row), default=0)
    return Table(name, "xlsx", Stream((n, cells[margin:]) for n, cells in rows), is_grid=True)


def _chosen_sheet(sheets: list[Any], wanted: str | int | None, name: str) -> Any:
    titles = [sheet.title for sheet in sheets]
    if wanted is None:
        shown_sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        used = [sheet for sheet in shown_sheets if any(cells for _, cells in _rows(sheet))]
        if len(used) > 1:
            listed = ", ".join(shown(sheet.title) for sheet in used)
            raise UserError(f"{name}: several sheets hold data: {listed}. Set `sheet` to one.")
        return (used or sheets)[0]
    for sheet in sheets:
        if sheet.title.casefold() == str(wanted).casefold():
            return sheet
    if isinstance(wanted, int) and 1 <= wanted <= len(sheets):
        return sheets[wanted - 1]
    raise UserError(f"{name}: there is no sheet {shown(wanted)}. {suggest(wanted, titles)}")


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        yield number, cells if "".join(cells).strip() else []
