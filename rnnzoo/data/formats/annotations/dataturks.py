"""Dataturks' JSON Lines: a `content` and its `annotation`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool, field_of
from rnnzoo.data.tables.values import is_list, is_missing
from rnnzoo.errors import UserError, shown


def _recognises(head: Sequence[Record]) -> bool:
    annotations = (record.get("annotation", ()) for record in head if "content" in record)
    return any(is_list(a) and any(is_list(field_of(m, "points")) for m in a) for a in annotations)


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    for entry in entries:
        marks: Any = entry.record.get("annotation")
        if is_missing(marks):
            entry.skip()
            continue
        try:
            spans = [span for mark in marks for span in _spans(mark, entry)]
        except (LookupError, TypeError, ValueError, OverflowError):
            raise UserError(
                f"{entry.place}: {shown(marks)} is no annotation as Dataturks exports them. Each "
                "needs a `label`, and `points` with a `start` and an `end`."
            ) from None
        yield Annotated(entry, entry.record, {"annotation": spans})


def _spans(mark: Any, entry: Entry) -> Iterator[Record]:
    """Dataturks' `end` offset is inclusive, so 1 is added."""
    if not len(mark["label"]):
        entry.skip("spans without a label")
        return
    for point in mark["points"]:
        yield {**point, "end": int(float(point["end"])) + 1, "label": mark["label"]}


TOOL = Tool("Dataturks", _recognises, _annotated)
