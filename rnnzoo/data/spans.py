"""Entities that are marked by character offsets, as annotation tools save them."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import Any

from rnnzoo.data.cells import is_list, scalar
from rnnzoo.data.label_names import whole_number
from rnnzoo.data.schema import Reading
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import Span, encode
from rnnzoo.text.tokenizers import Tokenizer

_STARTS, _ENDS = ("start", "start_offset", "begin"), ("end", "end_offset")
_LABELS = ("label", "labels", "type", "entity", "entity_group", "tag")
_CUT = "Split words in which a span begins or ends"


def are_spans(cell: Any) -> bool:
    """Tell whether a cell is a list of spans, with at least one."""
    first = next(iter(cell), None) if is_list(cell) else None
    if isinstance(first, Mapping):
        return any(key in first for key in _STARTS) and any(key in first for key in _LABELS)
    return is_list(first)


def tokens_and_tags(
    text: str, cell: Iterable[Any], place: str, tokenizer: Tokenizer, reading: Reading
) -> tuple[list[str], list[str]]:
    """Cut a text into tokens, and further wherever a span begins or ends. The tags are IOB2."""
    spans = {span for item in cell for span in _parsed(item, text, place, reading)}
    kept = _without_overlaps(spans, place, reading)
    tokens = tokenizer.tokenize(text)
    edges = sorted({edge for span in kept for edge in span[:2]})
    cuts: list[tuple[int, int]] = []
    for _, start, end in tokens:
        inside = edges[bisect_left(edges, start + 1) : bisect_left(edges, end)]
        cuts += pairwise([start, *inside, end])
        if inside:
            reading.report.count(_CUT, place)
    starts = [start for start, _ in cuts]
    entities = [Span(bisect_left(starts, a), bisect_left(starts, b), label) for a, b, label in kept]
    return [text[start:end] for start, end in cuts], encode(entities, len(cuts), "IOB2")


def refuse_shifted_spans(count: int, reading: Reading) -> None:
    """Most of `count` spans cutting a word means that their offsets count in another way."""
    cut, place = reading.report.counted(_CUT)
    if cut > max(count / 2, 2):
        raise UserError(
            f"{place}: {cut:,} of {count:,} spans begin or end inside a word. Offsets must count "
            "characters from 0, so that text[start:end] is the entity. If they do, set `tokenizer` "
            "to char."
        )


def _parsed(item: Any, text: str, place: str, reading: Reading) -> list[Span]:
    """A span in characters, without white space at its ends, once for each of its labels."""
    quoted, parts = None, list[Any]()
    if isinstance(item, Mapping):
        parts = [
            next((item[k] for k in keys if k in item), None) for keys in (_STARTS, _ENDS, _LABELS)
        ]
        quoted = item.get("text")
    elif is_list(item):
        parts = list(item)[:3]
    start, end = [whole_number(str(part)) for part in [*parts, None, None][:2]]
    given = parts[2] if parts[2:] and is_list(parts[2]) else parts[2:]
    labels = [reading.names(scalar(label, place).strip(), place) for label in given]
    if start is None or end is None or not labels or not all(labels):
        raise UserError(
            f"{place}: {shown(item)} is no span. Give [start, end, label], or those as fields."
        )
    if isinstance(quoted, str) and not _is_same(text[start:end], quoted):
        start, end = _from_utf16(text, start), _from_utf16(text, end)
        if not _is_same(text[start:end], quoted):
            raise UserError(
                f"{place}: a span quotes {shown(quoted)}, but its offsets give "
                f"{shown(text[start:end])}. The text has changed since it was labelled."
            )
    marked = text[start:end]
    if not 0 <= start < end <= len(text) or not marked.strip():
        raise UserError(
            f"{place}: the span {shown(item)} marks no word of this text, which has "
            f"{len(text):,} characters. Mend or remove it."
        )
    start += len(marked) - len(marked.lstrip())
    return [Span(start, start + len(marked.strip()), label.replace("|", "/")) for label in labels]


def _is_same(marked: str, quoted: str) -> bool:
    """Label Studio quotes a line break as a backslash and an n."""
    return len({"".join(text.replace("\\n", " ").split()) for text in (marked, quoted)}) == 1


def _from_utf16(text: str, offset: int) -> int:
    """Tools that run in a browser may count an emoji as two."""
    return bisect_left([0, *accumulate(1 + (ord(each) > 0xFFFF) for each in text)], offset)


def _without_overlaps(spans: set[Span], place: str, reading: Reading) -> list[Span]:
    """A token has one tag, so of spans that overlap the longest stays."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        at = bisect_left(kept, span)
        if any(
            other.start < span.end and span.start < other.end
            for other in kept[max(at - 1, 0) : at + 1]
        ):
            reading.report.skip("spans that overlap a longer one", place)
        else:
            insort(kept, span)
    return kept
