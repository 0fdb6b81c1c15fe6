"""Inputs in one file, and their answers on the same lines of another."""

import os
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from rnnzoo.data.examples import Task
from rnnzoo.data.files import PathLike, display_name, lines
from rnnzoo.errors import UserError

ANSWER_FILES: dict[Task, str] = {
    "tagging": "seq.out",
    "classification": "label",
    "seq2seq": "seq.out",
}


def is_folder(source: object) -> bool:
    """Tell whether a source names a folder."""
    return isinstance(source, str | os.PathLike) and os.path.isdir(_expanded(source))  # noqa: PTH112


def parallel_paths(source: object) -> tuple[PathLike, PathLike] | None:
    """Give the two paths of a source such as `("a", "b")` or `"a,b"`, or else None."""
    if isinstance(source, list | tuple) and len(source) == 2:
        is_paths = all(isinstance(item, str | os.PathLike) for item in source)
        return (source[0], source[1]) if is_paths else None
    if isinstance(source, str | os.PathLike) and not os.path.exists(_expanded(source)):  # noqa: PTH110
        paths = [path.strip() for path in os.fspath(source).split(",")]
        if len(paths) == 2 and all(paths):
            return paths[0], paths[1]
    return None


def folder_file(folder: PathLike, name: str) -> Path | None:
    """Find a file in a folder, gzipped or not."""
    paths = (Path(_expanded(folder), name + ending) for ending in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)


def folder_paths(folder: PathLike, task: Task) -> tuple[PathLike, PathLike]:
    """Give a folder's `seq.in`, and its `seq.out` or `label`."""
    inputs, answers = folder_file(folder, "seq.in"), folder_file(folder, ANSWER_FILES[task])
    if inputs is None or answers is None:
        raise UserError(
            f"{display_name(folder)} is a folder without both seq.in and {ANSWER_FILES[task]}. "
            "Give the path of a data file."
        )
    return inputs, answers


def parallel_values(
    paths: tuple[PathLike, PathLike], encoding: str
) -> Iterator[tuple[str, str, str]]:
    """Give each line's input, answer and place. Lines that are empty in both files are passed."""
    names = [display_name(path) for path in paths]
    both = zip_longest(lines(paths[0], encoding), lines(paths[1], encoding))
    for number, (given, answer) in enumerate(both, 1):
        if not (given or "").strip() and not (answer or "").strip():
            continue
        if given is None or answer is None:
            longer, shorter = names if answer is None else names[::-1]
            raise UserError(
                f"{longer}:{number}: {shorter} has ended before this line. Parallel files need "
                "the same number of lines."
            )
        yield given, answer, f"{names[0]}:{number}"


def _expanded(path: PathLike) -> str:
    return os.path.expanduser(path)  # noqa: PTH111
