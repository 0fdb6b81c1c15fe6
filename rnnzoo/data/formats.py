"""Opening a data file, and telling its format from its name and its first lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from rnnzoo.data.files import PathLike, display_name, extension, lines
from rnnzoo.data.limits import MAX_LINE_LENGTH
from rnnzoo.data.options import Format, ReadOptions

HEAD_LINES = 2_000

_BY_EXTENSION: dict[str, Format] = {
    ".csv": "csv",
    ".conllu": "conllu",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_CONLLU_ROW = re.compile(r"[0-9][0-9.-]*(\t[^\t]+){5}\t(_|[0-9]+)(\t[^\t]+){3}")


@dataclass(frozen=True)
class TextFile:
    """An open data file.

    Attributes:
        name: What messages call it.
        format: Its format. "auto" stands for columns whose separator is still to be found.
        head: Its first lines, to look at.
        lines: All its lines, which can be read once.
    """

    name: str
    format: Format
    head: list[str]
    lines: Iterator[str]


def open_file(path: PathLike, options: ReadOptions) -> TextFile:
    """Open a file once, so that a pipe works too, and settle its format."""
    stream = lines(path, options.encoding)
    head, size = [], 0
    for line in stream:
        head.append(line)
        size += len(line)
        if len(head) == HEAD_LINES or size > MAX_LINE_LENGTH:
            break
    format_ = _detect(extension(path), head) if options.format == "auto" else options.format
    return TextFile(display_name(path), format_, head, chain(head, stream))


def _detect(extension: str, head: list[str]) -> Format:
    if extension in _BY_EXTENSION:
        return _BY_EXTENSION[extension]
    first = [line.strip() for line in head if line.strip() and not line.startswith("#")][:10]
    if first and _is_json_object(first[0]):
        return "jsonl"
    if sum(bool(re.search(r"(^|\s)__label__\S", line)) for line in first) > len(first) / 2:
        return "fasttext"
    return "conllu" if first and all(map(_CONLLU_ROW.fullmatch, first)) else "auto"


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
