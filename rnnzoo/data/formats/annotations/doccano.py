"""Doccano's JSON, JSON Lines and CSV exports."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool
from rnnzoo.data.tables.values import parse_list

_ANSWERS = ("label", "entities", "cats")


def _recognises(head: Sequence[Record]) -> bool:
    """Newer versions export `Comments`. Older ones call the text `data`."""
    keys = set(head[0])
    has_comments = {"id", "text", "Comments"} <= keys and not keys.isdisjoint(_ANSWERS)
    return has_comments or keys == {"id", "data", "label"}


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    for entry in entries:
        answers = {key: _split(entry.record[key]) for key in _ANSWERS if key in entry.record}
        yield Annotated(entry, entry.record, answers)


def _split(cell: Any) -> Any:
    """Doccano's CSV joins sorted labels with `#`. Split them, but keep a label such as `C#`."""
    if not isinstance(cell, str) or "#" not in cell or parse_list(cell) is not None:
        return cell
    labels = cell.split("#")
    return labels if all(labels) and labels == sorted(labels) else cell


TOOL = Tool("Doccano", _recognises, _annotated, counts_utf16=True)
