"""One module for each format. Each opens a file as a `Table`."""

from dataclasses import replace

from rnnzoo.data.files import PathLike, check_size, display_name, extension
from rnnzoo.data.formats import conllu, delimited, fasttext, json_text, parquet, unsupported, xlsx
from rnnzoo.data.formats.annotations import brat, webanno
from rnnzoo.data.formats.exported_grid import as_export_if_recognised
from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Table

_BINARY = {"parquet": parquet, "xlsx": xlsx}
# In the order in which they are tried on a file's first lines. Any other text is `delimited`.
_TEXT = {"webanno": webanno, "json": json_text, "fasttext": fasttext, "conllu": conllu}

BY_EXTENSION = {
    ".ann": "brat",
    ".conllu": "conllu",
    ".csv": "csv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsm": "xlsx",
    ".xlsx": "xlsx",
}
_FOR_TAGGING = (".conll", ".iob", ".iob2", ".bio")
TABLE_EXTENSIONS = BY_EXTENSION | {".tsv": "tsv"} | dict.fromkeys(_FOR_TAGGING, "conll")
FIXED_COLUMNS = {
    "parallel": "parallel files",
    "fasttext": "fastText lines",
    "folders": "a folder for each class",
    "brat": "brat files",
}
"""The formats whose columns cannot be chosen, with their names in messages."""


def format_by_name(path: PathLike, options: ReadOptions) -> str:
    """The format that the settings or the extension give, or "auto"."""
    return BY_EXTENSION.get(extension(path), "auto") if options.format == "auto" else options.format


def open_file(path: PathLike, options: ReadOptions, report: Report) -> Table:
    """Open a file as a table. It is read only once, so a pipe works too."""
    format_ = format_by_name(path, options)
    if format_ == "brat":
        return brat.open_table([path], display_name(path), options.encoding, report)
    if format_ in _BINARY:
        table = _BINARY[format_].open_table(path, options, report)
    else:
        if report.needs_answers:  # `predict` streams, in memory that does not grow.
            check_size(path)
        table = _open_text(TextFile(path, options.encoding, format_), report)
    may_be_export = table.is_grid and options.header is not False and report.needs_answers
    return as_export_if_recognised(table, report) if may_be_export else table


def detect_format(file: TextFile) -> str:
    """The format that the settings, the extension or the first lines give, or "auto"."""
    if file.format != "auto" and not (file.format == "tsv" and webanno.recognises(file)):
        return file.format
    return next((name for name, module in _TEXT.items() if module.recognises(file)), "auto")


def _open_text(file: TextFile, report: Report) -> Table:
    """Open a file of any text format."""
    unsupported.refuse(file)
    format_ = detect_format(file)
    module = json_text if format_ == "jsonl" else _TEXT.get(format_, delimited)
    table = module.open_table(file, report)
    if table.is_grid and extension(file.name) in _FOR_TAGGING:
        return replace(table, task="tagging")
    return table
