"""The interface of an annotation tool's reader: it separates human labels from other fields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rnnzoo.data.report import Report

Record = Mapping[Any, Any]


class Entry(NamedTuple):
    """A record, its row's number, and its place for messages, and the report of its file."""

    record: Record
    number: int
    place: str
    report: Report

    def skip(self, what: str = "tasks that nobody has labelled") -> None:
        self.report.skip(what, self.place)


class Annotated(NamedTuple):
    """An annotation task that someone has finished.

    Attributes:
        entry: Where it came from.
        fields: Its text and metadata, and any answers that a model suggested.
        answers: The annotator's own fields. A missing one means that they marked nothing.
        remarks: Those of the `fields` that the annotator typed in. They are the answers of an
            export that has no others.
    """

    entry: Entry
    fields: Record
    answers: Record
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tool:
    """How to read one tool's export.

    Attributes:
        name: Its name in messages.
        recognises: Whether the first records are this tool's.
        annotated: Gives the finished tasks, and reports the others as skipped.
        inputs: A task's fields for `predict`, finished or not.
        counts_utf16: Whether its offsets are known to count UTF-16 code units.
        marks_answers: Whether its files always show which fields are the annotator's.
    """

    name: str
    recognises: Callable[[Sequence[Record]], bool]
    annotated: Callable[[Iterable[Entry]], Iterator[Annotated]]
    inputs: Callable[[Entry], Record] = lambda entry: entry.record
    counts_utf16: bool = False
    marks_answers: bool = True


def field_of(value: Any, key: str) -> Any:
    """A field of a JSON object. None if it is missing, or if the value is no object."""
    return value.get(key) if isinstance(value, Mapping) else None


def yes_or_no(label: Any, is_yes: bool) -> str:
    """The class name for a binary annotation: the label, or "not" and the label."""
    return str(label) if is_yes else f"not {label}"
