"""Parquet, with the names of labels that Hugging Face's `datasets` stores in it."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rnnzoo.data import files
from rnnzoo.data.answers.spans import LABEL_FIELDS
from rnnzoo.data.formats.records import table_of_records
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Table
from rnnzoo.errors import UserError, needs_full_install


def open_table(path: files.PathLike, options: ReadOptions, report: Report) -> Table:
    with needs_full_install("Reading Parquet"):
        import pyarrow
        import pyarrow.parquet

        from rnnzoo.data.formats.parquet_size import check_size

    name, names = files.display_name(path), {}

    def records() -> Iterator[dict[str, Any]]:
        with files.opened(path) as stream:
            try:
                check_size(stream := files.seekable(stream), name)
                file = pyarrow.parquet.ParquetFile(stream)
                stored = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
                names.update(class_names(stored.get("info", {}).get("features", {})))
                for batch in file.iter_batches(1024):
                    yield from batch.to_pylist()
            except (UserError, MemoryError):
                raise
            except (pyarrow.ArrowException, OSError, ValueError, AttributeError):
                raise UserError(f"{name}: this is damaged, or is not Parquet.") from None

    table = table_of_records(enumerate(records(), 1), name, "parquet", report)
    return replace(table, class_names=names)


def class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    """The names of each column that is a `ClassLabel`, a list of them, or spans that have one."""
    return {column: names for column, each in features.items() if (names := _names(each))}


def _names(feature: Any) -> list[str] | None:
    if isinstance(feature, list) and feature:
        return _names(feature[0])
    if not isinstance(feature, dict):
        return None
    if isinstance(names := feature.get("names"), list):
        return list(map(str, names))
    nested = (_names(feature.get(key)) for key in ("feature", *LABEL_FIELDS))
    return next(filter(None, nested), None)
