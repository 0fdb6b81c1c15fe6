"""A sheet of an Excel workbook. A formula gives the value that Excel last computed."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from rnnzoo.data import files
from rnnzoo.data.limits import MAX_DOCUMENT_SIZE, MAX_SHEET_ROWS, UnpackedSize, check_rows
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Row, Stream, Table
from rnnzoo.errors import UserError, needs_full_install, shown, suggest


def open_table(path: files.PathLike, options: ReadOptions, report: Report) -> Table:
    with needs_full_install("Reading a workbook"):
        import openpyxl

    name = files.display_name(path)
    # It warns about styles and extensions, which hold no data.
    with files.opened(path) as stream, warnings.catch_warnings(action="ignore"):
        try:
            stream = files.seekable(stream)
            file_size = stream.seek(0, io.SEEK_END)
            _check_archive(stream, name, file_size)
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet = _chosen_sheet(book.worksheets, options.sheet, name, file_size)
            rows = list(_rows(sheet, name, file_size))
        except (UserError, MemoryError):
            raise
        except Exception:  # openpyxl reports a faulty file with errors of every kind.
            raise UserError(
                f"{name}: this is damaged, has a password, or is no .xlsx workbook. Save it again."
            ) from None
    # A table may start in any column.
    margin = min((next(n for n, c in enumerate(row) if c) for _, row in rows if row), default=0)
    return Table(name, "xlsx", Stream((n, cells[margin:]) for n, cells in rows), is_grid=True)


def _check_archive(stream: IO[bytes], name: str, file_size: int) -> None:
    unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    if unpacked > MAX_DOCUMENT_SIZE:
        raise UserError(
            f"{name}: it unpacks past the limit of {MAX_DOCUMENT_SIZE:,} bytes. Save it as CSV."
        )
    UnpackedSize(name, file_size).add(unpacked)


def _chosen_sheet(sheets: list[Any], wanted: str | int | None, name: str, file_size: int) -> Any:
    titles = [sheet.title for sheet in sheets]
    if wanted is None:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        used = [each for each in visible if any(cells for _, cells in _rows(each, name, file_size))]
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


def _rows(sheet: Any, name: str, file_size: int) -> Iterator[Row]:
    """A sheet omits empty cells and stores each string once, so measure it while reading."""
    size, was_gap = UnpackedSize(name, file_size), False
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        check_rows(number, name, MAX_SHEET_ROWS)
        if values or not was_gap:
            cells = ["" if value is None else _text(value) for value in values]
            size.add(len(cells) + sum(map(len, cells)))
            yield number, cells if "".join(cells).strip() else []
        was_gap = not values


def _text(value: Any) -> str:
    """Unescape control characters such as `_x000D_`, which openpyxl leaves as they are."""
    if "_x" not in (text := str(value)):
        return text
    from openpyxl.utils.escape import unescape

    return re.sub(r"\r\n?", "\n", unescape(text))
