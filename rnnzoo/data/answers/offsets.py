"""Character offsets: the units in which annotation tools count them, and detecting a file's."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from rnnzoo.text.word_rules import UNSPACED

_AMBIGUOUS = re.compile("[\U00010000-\U0010ffff]|\r\n")


class OffsetUnit(NamedTuple):
    """How offsets differ from Python's: browsers count UTF-16 units, and may drop a CRLF's CR."""

    utf16: bool = False
    without_cr: bool = False

    def describe(self) -> str:
        ways = ["an emoji as two (UTF-16)"] * self.utf16 + ["CRLF as one"] * self.without_cr
        return " and ".join(ways)


CHARACTERS = OffsetUnit()
OFFSET_UNITS = [OffsetUnit(utf16, no_cr) for no_cr in (False, True) for utf16 in (False, True)]


class RawSpan(NamedTuple):
    """A span with the file's own offsets, the text that it quotes if any, and its raw value."""

    start: int
    end: int
    labels: list[str]
    quoted: str | None
    written: Any


class AnnotatedText:
    """A text with its spans, whose offset unit is not known yet."""

    def __init__(self, text: str, raw_spans: list[RawSpan]) -> None:
        self.text, self.raw_spans = text, raw_spans

    @cached_property
    def _shifts(self) -> dict[OffsetUnit, tuple[list[int], list[int]]]:
        """For each unit: the offsets of emoji and CRLFs, and the cumulative shift after each."""
        tables = {}
        found = list(_AMBIGUOUS.finditer(self.text))
        for unit in OFFSET_UNITS if found else ():
            offsets, shifts = [], [0]
            for match in found:
                offsets.append(match.start() + shifts[-1])
                step = -unit.without_cr if match[0] == "\r\n" else unit.utf16
                shifts.append(shifts[-1] + step)
            tables[unit] = offsets, shifts
        return tables

    @property
    def is_unambiguous(self) -> bool:
        """Whether all units give the same offsets in this text."""
        return self.text.isascii() and "\r\n" not in self.text or not self._shifts

    def locate(self, raw: RawSpan, unit: OffsetUnit) -> tuple[int, int]:
        """Convert a span's offsets from `unit` to Python's string indices."""
        if self.is_unambiguous:
            return raw.start, raw.end
        offsets, shifts = self._shifts[unit]
        start, end = (at - shifts[bisect_left(offsets, at)] for at in raw[:2])
        return start, end

    def matches_quote(self, raw: RawSpan, unit: OffsetUnit) -> bool:
        """Whether the text at a span's offsets is the text that the span quotes."""
        start, end = self.locate(raw, unit)
        return _without_spaces(self.text[start:end]) == _without_spaces(raw.quoted or "")

    def count_misaligned(self, unit: OffsetUnit) -> int:
        """A penalty for the spans that miss word boundaries or their quotes under this unit."""
        count = 0
        for raw in self.raw_spans:
            start, end = self.locate(raw, unit)
            if raw.quoted is not None and self.matches_quote(raw, unit):
                continue
            if not 0 <= start < end <= len(self.text):
                count += 3
                continue
            count += raw.quoted is not None
            count += self.text[start].isspace() or self._cuts_word(start)
            count += self.text[end - 1].isspace() or self._cuts_word(end)
        return count

    def _cuts_word(self, at: int) -> bool:
        pair = self.text[max(at - 1, 0) : at + 1]
        return at > 0 and len(pair) == 2 and pair.isalnum() and not UNSPACED.search(pair)


def detect_offset_unit(texts: Iterable[AnnotatedText], expects_utf16: bool) -> OffsetUnit:
    """The unit under which the spans align best with words. Ties go to the expected one."""
    ambiguous = [text for text in texts if not text.is_unambiguous]
    order = sorted(OFFSET_UNITS, key=lambda c: (c.utf16 != expects_utf16) + c.without_cr)
    return min(order, key=lambda unit: sum(text.count_misaligned(unit) for text in ambiguous))


def _without_spaces(text: str) -> str:
    """Remove white space, including the literal backslash-n of Label Studio's quotes."""
    return "".join(text.replace("\\n", " ").split())
