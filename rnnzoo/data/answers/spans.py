"""Converting entity spans with character offsets, as annotation tools save them, to IOB2 tags."""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise, zip_longest
from typing import Any

from rnnzoo.data.answers.offsets import CHARACTERS, OFFSET_UNITS, AnnotatedText, OffsetUnit, RawSpan
from rnnzoo.data.report import Report
from rnnzoo.data.tables.values import is_list, scalar, whole_number
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import Span, encode
from rnnzoo.text.tokenizers import Tokenizer

NameOf = Callable[[str, str], str]
"""From a label, which may be a number, and its place to the label's name."""

LABEL_FIELDS = ("label", "labels", "type", "entity", "entity_group", "tag")

_STARTS, _ENDS = ("start", "start_offset", "begin"), ("end", "end_offset")
_CUT = "Split words in which a span begins or ends"


def holds_spans(cells: Iterable[Any]) -> bool:
    """Whether any of a column's cells is a non-empty list of spans."""
    firsts = (next(iter(cell), None) for cell in cells if is_list(cell))
    return any(_has_span_fields(x) if isinstance(x, Mapping) else is_list(x) for x in firsts)


def from_columns(cell: Mapping[Any, Any]) -> list[dict[Any, Any]] | None:
    """Turn Hugging Face's `Sequence` of spans, one list a field, into spans. Else give None."""
    if not (_has_span_fields(cell) and all(map(is_list, cell.values()))):
        return None
    return [dict(zip(cell, values, strict=True)) for values in zip_longest(*cell.values())]


def annotated_text(text: str, cell: Iterable[Any], place: str, names: NameOf) -> AnnotatedText:
    return AnnotatedText(text, [_parse_span(item, place, names) for item in cell])


def tokens_and_tags(
    annotated: AnnotatedText, unit: OffsetUnit, place: str, tokenizer: Tokenizer, report: Report
) -> tuple[list[str], list[str]]:
    """Tokenize a text, also splitting wherever a span begins or ends, and tag it in IOB2."""
    text = annotated.text
    spans = {
        span
        for raw in annotated.raw_spans
        for span in _character_spans(annotated, raw, unit, place, report)
    }
    kept = _without_overlaps(spans, place, report)
    edges = sorted({edge for span in kept for edge in span[:2]})
    cuts: list[tuple[int, int]] = []
    for _, start, end in tokenizer.tokenize(text):
        inside = edges[bisect_left(edges, start + 1) : bisect_left(edges, end)]
        cuts += pairwise([start, *inside, end])
        if inside:
            report.count(_CUT, place)
    starts = [start for start, _ in cuts]
    entities = {Span(bisect_left(starts, a), bisect_left(starts, b), label) for a, b, label in kept}
    return [text[start:end] for start, end in cuts], tags_of(entities, len(cuts), place, report)


def tags_of(spans: set[Span], count: int, place: str, report: Report) -> list[str]:
    """IOB2 tags for `count` tokens, from token spans. `|` means "either", so it becomes `/`."""
    kept = _without_overlaps(spans, place, report)
    return encode([Span(a, b, label.replace("|", "/")) for a, b, label in kept], count, "IOB2")


def refuse_shifted_spans(count: int, report: Report) -> None:
    """Refuse data in which most of the `count` spans split a word: its offsets must be off."""
    cut, place = report.counted(_CUT)
    if cut > max(count / 2, 2):
        raise UserError(
            f"{place}: {cut:,} of {count:,} spans begin or end inside a word. Offsets must count "
            "characters from 0, so that text[start:end] is the entity. If they do, set `tokenizer` "
            "to char."
        )


def _has_span_fields(item: Mapping[Any, Any]) -> bool:
    return any(key in item for key in _STARTS) and any(key in item for key in LABEL_FIELDS)


def _parse_span(item: Any, place: str, names: NameOf) -> RawSpan:
    quoted, parts = None, list[Any]()
    if isinstance(item, Mapping):
        fields = (_STARTS, _ENDS, LABEL_FIELDS)
        parts = [next((item[key] for key in keys if key in item), None) for keys in fields]
        quoted = item.get("text")
    elif is_list(item):
        parts = list(item)[:3]
    start, end = [whole_number(str(part)) for part in [*parts, None, None][:2]]
    given = parts[2] if parts[2:] and is_list(parts[2]) else parts[2:]
    labels = [names(scalar(label, place).strip(), place) for label in given]
    if start is None or end is None or not labels or not all(labels):
        raise UserError(
            f"{place}: {shown(item)} is no span. Give [start, end, label], or those as fields."
        )
    return RawSpan(start, end, labels, quoted if isinstance(quoted, str) else None, item)


def _character_spans(
    annotated: AnnotatedText, raw: RawSpan, unit: OffsetUnit, place: str, report: Report
) -> list[Span]:
    """Convert a raw span to string indices, trim its white space, and repeat it for each label."""
    if raw.quoted is not None:  # A model's spans may count in another way than the annotator's.
        unit = next((c for c in (unit, *OFFSET_UNITS) if annotated.matches_quote(raw, c)), unit)
    start, end = annotated.locate(raw, unit)
    text, found = annotated.text, annotated.text[start:end]
    is_exact = raw.quoted is None or annotated.matches_quote(raw, unit)
    if not (is_exact or _is_widened(found, raw.quoted or "")):
        raise UserError(
            f"{place}: a span quotes {shown(raw.quoted)}, but its offsets give {shown(found)}. "
            "The text has changed since it was labelled."
        )
    if not 0 <= start < end <= len(text) or not found.strip():
        raise UserError(
            f"{place}: the span {shown(raw.written)} marks no word of this text, which has "
            f"{len(text):,} characters. Mend or remove it."
        )
    if (start, end) != annotated.locate(raw, CHARACTERS):
        report.count(f"Converted offsets that count {unit.describe()}", place)
    start += len(found) - len(found.lstrip())
    return [Span(start, start + len(found.strip()), label) for label in raw.labels]


def _is_widened(found: str, quoted: str) -> bool:
    """Label Studio may widen a selection to whole words, and still quote what was selected."""
    before, middle, after = found.strip().partition(quoted.strip() or "\0")
    return bool(middle) and not any(map(str.isspace, before + after))


def _without_overlaps(spans: set[Span], place: str, report: Report) -> list[Span]:
    """A token has only one tag, so keep the longest of overlapping spans."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        at = bisect_left(kept, span)
        neighbours = kept[max(at - 1, 0) : at + 1]
        if any(other.start < span.end and span.start < other.end for other in neighbours):
            report.skip("spans that overlap a longer one", place)
        else:
            insort(kept, span)
    return kept
