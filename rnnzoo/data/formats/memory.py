"""Examples that a Python caller gives: tuples, dicts, a data frame or a Hugging Face data set."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any

from rnnzoo.data.formats.parquet import class_names
from rnnzoo.data.formats.records import table_of_records
from rnnzoo.data.limits import check_rows
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Table
from rnnzoo.data.tables.values import is_list
from rnnzoo.errors import UserError, shown

NAME = "The given data"


def is_frame(source: Any) -> bool:
    """Whether it is a pandas or Polars data frame. Iterating over one would give its columns."""
    return hasattr(source, "to_dict") and hasattr(source, "columns")


def open_table(source: Any, report: Report) -> Table:
    items = source
    if report.needs_answers and is_list(source) and isinstance(source, Sized):
        check_rows(len(source), NAME)
    if is_frame(source):
        items = source.to_dicts() if hasattr(source, "to_dicts") else source.to_dict("records")
    elif not is_list(source):
        raise UserError(f"Cannot read {shown(source)}. Give a path, or a list of examples.")
    table = table_of_records(enumerate(items, 1), NAME, "memory", report, "example ")
    if not is_frame(source) and hasattr(getattr(source, "features", None), "to_dict"):
        return replace(table, class_names=class_names(source.features.to_dict()))
    return table
