"""Opening a source (a file, a glob pattern, a folder or Python objects) as tables."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

from rnnzoo.data import formats
from rnnzoo.data.files import PathLike, display_name, expanded
from rnnzoo.data.formats import class_folders, memory, parallel
from rnnzoo.data.formats.annotations import brat
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schemas.base import Schema
from rnnzoo.data.schemas.task_detection import unclear_task
from rnnzoo.data.tables.table import Table
from rnnzoo.errors import UserError

Source = PathLike | Iterable[Any]
"""A file; a pattern such as `part-*.csv`; a folder with `seq.in` and `seq.out` or `label`, with
brat's files, or with a folder for each class; two parallel files, as a pair or as "a,b"; or
examples as tuples, dicts or a data frame."""


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def is_folder(path: PathLike) -> bool:
    return _is_there(path, os.path.isdir)


def is_on_disk(source: Any) -> bool:
    """Whether data is a path or a pair of paths, and not examples in memory."""
    is_pair = isinstance(source, list | tuple) and len(source) == 2
    return all(map(is_path, source if is_pair else [source]))


def open_tables(
    source: Any, schemas: Sequence[Schema], options: ReadOptions, report: Report
) -> Iterator[Table]:
    """Open a source's files one at a time. Only a glob pattern has several."""
    if not is_on_disk(source):
        yield memory.open_table(source, report)
    elif not is_path(source):
        yield parallel.open_table(tuple(source), options.encoding)
    elif is_folder(source):
        yield open_folder(source, schemas, options, report)
    elif _are_brat(paths := matching_files(source), options):
        yield brat.open_table(paths, display_name(source), options.encoding, report)
    elif len(paths) > 1 or not (pair := _as_pair(paths[0])):
        yield from (formats.open_file(path, options, report) for path in paths)
    else:
        yield parallel.open_table(pair, options.encoding)


def matching_files(source: PathLike) -> list[PathLike]:
    """The files that a pattern matches, in order. A file's own name is never a pattern."""
    pattern = expanded(source)
    if _is_there(source) or not set(pattern) & set("*?["):
        return [source]
    # Brackets are as likely to be part of a folder's name.
    for each in (pattern, pattern.replace("[", "[[]")):
        found = glob.glob(each, recursive=True)  # noqa: PTH207 (`Path` takes no absolute pattern)
        if paths := sorted(path for path in found if Path(path).is_file()):
            return [*paths]
    raise UserError(f"{display_name(source)}: no file has or matches this name. Check the path.")


def _is_there(path: PathLike, test: Any = os.path.exists) -> bool:
    return test(expanded(path))  # Unlike `Path`'s methods, these raise no error for an odd name.


def _are_brat(paths: Sequence[PathLike], options: ReadOptions) -> bool:
    """brat documents form one table, so that their offset unit is detected from all of them."""
    return all(formats.format_by_name(path, options) == "brat" for path in paths)


def _as_pair(source: PathLike) -> tuple[str, str] | None:
    paths = [path.strip() for path in os.fspath(source).split(",")]
    is_pair = len(paths) == 2 and all(paths) and not _is_there(source)
    return (paths[0], paths[1]) if is_pair else None


def open_folder(
    folder: PathLike, schemas: Sequence[Schema], options: ReadOptions, report: Report
) -> Table:
    """Open parallel files, brat's files, or a folder for each class."""
    if table := _parallel_files(folder, schemas, options):
        return table
    root, name = Path(expanded(folder)), display_name(folder)
    paths = sorted(_visible_files(root))
    if annotations := [path for path in paths if path.suffix.lower() == ".ann"]:
        annotated = {path.with_suffix("") for path in annotations}
        for path in paths:
            if path.suffix == ".txt" and path.with_suffix("") not in annotated:
                report.skip("texts without an .ann file", display_name(path))
        return brat.open_table(annotations, name, options.encoding, report)
    if table := class_folders.open_table(root, paths, options.encoding, report):
        return table
    wanted = " or ".join(dict.fromkeys(schema.answer_file for schema in schemas))
    raise UserError(
        f"{name} is a folder without both seq.in and {wanted}, without brat's .ann files, and "
        "without a folder of .txt files for each class. Give the path of a data file, or a "
        "pattern such as 'folder/*.csv'."
    )


def _visible_files(root: Path) -> Iterator[Path]:
    """List files recursively, without hidden ones such as `.DS_Store`, and without link loops."""
    for parent, folders, names in os.walk(root, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and not real.is_relative_to(Path(parent, name).resolve())
        ]
        yield from (Path(parent, name) for name in names if name[0] != ".")


def _parallel_files(
    folder: PathLike, schemas: Sequence[Schema], options: ReadOptions
) -> Table | None:
    def find(name: str) -> Path | None:
        paths = (Path(expanded(folder), name + ending) for ending in ("", ".gz"))
        return next((path for path in paths if path.is_file()), None)

    texts, name = find("seq.in"), display_name(folder)
    tasks = {path: s.task for s in reversed(schemas) if (path := find(s.answer_file))}
    if texts is None or not tasks:
        return None
    if len(tasks) > 1:
        raise unclear_task(name, sorted(tasks.values(), reverse=True))
    ((answers, task),) = tasks.items()
    table = parallel.open_table((texts, answers), options.encoding)
    return replace(table, task=task) if len(schemas) > 1 else table
