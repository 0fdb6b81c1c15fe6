"""GLiNER's training data: `tokenized_text`, and `ner` with each entity's first and last token."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rnnzoo.data.answers.spans import tags_of
from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool
from rnnzoo.data.tables.values import is_list, preview, whole_number
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import Span


def _recognises(head: Sequence[Record]) -> bool:
    """Records with a tag for each token, or a label for the text, are an ordinary table."""
    marks = (mark for record in head if is_list(record.get("ner")) for mark in record["ner"])
    has_spans = is_list(next(marks, [])) and ("ner" in head[0] or len(head[0]) == 1)
    return is_list(head[0].get("tokenized_text")) and has_spans


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    for entry in entries:
        fields = _inputs(entry)
        if not (is_list(fields["tokens"]) and is_list(fields.get("ner"))):
            entry.skip()
            continue
        count = len(fields["tokens"])
        spans = {_span(mark, count, entry.place) for mark in fields["ner"]}
        yield Annotated(entry, fields, {"ner": tags_of(spans, count, entry.place, entry.report)})


def _span(mark: Any, count: int, place: str) -> Span:
    first, last, label = [*map(preview, mark), "", "", ""][:3] if is_list(mark) else ("", "", "")
    start, end = whole_number(first), whole_number(last)
    if start is None or end is None or not label or not 0 <= start <= end < count:
        raise UserError(
            f"{place}: {shown(mark)} marks no entity among {count:,} tokens. Give [first token, "
            "last token, label], counted from 0."
        )
    return Span(start, end + 1, label)


def _inputs(entry: Entry) -> Record:
    return {**entry.record, "tokens": entry.record.get("tokenized_text")}


TOOL = Tool("GLiNER", _recognises, _annotated, _inputs)
