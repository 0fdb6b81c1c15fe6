"""A teacher's answers on disk, so that a stopped run need not ask again.

The cache has a line of JSON for each raw text, in their order, and none of their words. The run
folder refuses to resume with other texts.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rnnzoo import atomic
from rnnzoo.data.examples import Example
from rnnzoo.pipeline.pipeline import in_chunks
from rnnzoo.terminal import progress_bar
from rnnzoo.training.folder.run_folder import ANSWERS, ANSWERS_SO_FAR, RunFolder

CHUNK_TEXTS = 1000  # What a stopped run may have to label again.

Row = Sequence[Any]


def cached_rows(
    answer: Callable[[list[Example]], Iterable[Row]],
    revise: Callable[[list[Row]], Iterable[Row]],
    raw: Sequence[Example],
    folder: RunFolder | None,
    verbose: bool,
) -> list[Row]:
    """`answer` the texts a chunk at a time, from where the cache ends, and `revise` all rows."""
    if folder and folder.has(ANSWERS):
        lines = folder.read(ANSWERS).splitlines()
    else:
        lines = _lines(revise(list(map(_row, _answered(answer, raw, folder, verbose)))))
        if folder:
            atomic.write_bytes(folder.file(ANSWERS), b"".join(lines))
    if folder:  # It may hold vectors, from which much of a text can be recovered.
        folder.discard(ANSWERS_SO_FAR)
    return list(map(_row, lines))


def _answered(
    answer: Callable[..., Any], raw: Sequence[Example], folder: RunFolder | None, verbose: bool
) -> list[bytes]:
    lines = []
    if folder:
        lines = [
            line for line in folder.read(ANSWERS_SO_FAR).splitlines(True) if line[-1:] == b"\n"
        ]
        atomic.write_bytes(path := folder.file(ANSWERS_SO_FAR), b"".join(lines))
    rest = [(example.text, example) for example in raw[len(lines) :]]
    with progress_bar("labelling", len(rest), verbose) as advance:
        for chunk in in_chunks(rest, CHUNK_TEXTS):
            lines += (new := _lines(answer([example for _, example in chunk])))
            if folder:
                with atomic.naming(path), path.open("ab") as file:
                    file.writelines(new)
            advance(len(chunk))
    return lines


def _lines(rows: Iterable[Row]) -> list[bytes]:
    return [f"{json.dumps(row)}\n".encode() for row in rows]


def _row(line: bytes) -> Row:
    return _as_tuples(json.loads(line))


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
