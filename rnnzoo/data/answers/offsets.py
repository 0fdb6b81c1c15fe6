"""The ways in which tools count a text's characters, and finding which one a file uses."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from rnnzoo.text.word_rules import UNSPACED

_UNEVEN = re.compile("[\U00010000-\U0010ffff]|\r\n")


class Counting(NamedTuple):
    """How offsets differ from Python's. A browser counts an emoji as two, and may drop a CR."""

    utf16: bool = False
    without_cr: bool = False

    def describe(self) -> str:
        ways = ["an emoji as two (UTF-16)"] * self.utf16 + ["CRLF as one"] * self.without_cr
        return " and ".join(ways)


CHARACTERS = Counting()
COUNTINGS = (CHARACTERS, Counting(True, False), Counting(False, True), Counting(True, True))


class Mark(NamedTuple):
    """A span as the file has it, with the text that it quotes, if any."""

    start: int
    end: int
    labels: list[str]
    quoted: str | None
    written: Any


class MarkedText:
    """A text with its marks."""

    def __init__(self, text: str, marks: list[Mark]) -> None:
        self.text, self.marks = text, marks

    @cached_property
    def _uneven(self) -> dict[Counting, tuple[list[int], list[int]]]:
        """For each counting, its offsets of the uneven characters, and its lead after each."""
        tables = {}
        found = list(_UNEVEN.finditer(self.text))
        for counting in COUNTINGS if found else ():
            offsets, leads = [], [0]
            for match in found:
                offsets.append(match.start() + leads[-1])
                step = -counting.without_cr if match[0] == "\r\n" else counting.utf16
                leads.append(leads[-1] + step)
            tables[counting] = offsets, leads
        return tables

    @property
    def is_even(self) -> bool:
        """Whether all countings agree on it."""
        return self.text.isascii() and "\r\n" not in self.text or not self._uneven

    def located(self, mark: Mark, counting: Counting) -> tuple[int, int]:
        """A mark's offsets in characters."""
        if self.is_even:
            return mark.start, mark.end
        offsets, leads = self._uneven[counting]
        start, end = (at - leads[bisect_left(offsets, at)] for at in mark[:2])
        return start, end

    def quotes(self, mark: Mark, counting: Counting) -> bool:
        """Whether the mark's own quote stands at its offsets."""
        start, end = self.located(mark, counting)
        return squeezed(self.text[start:end]) == squeezed(mark.quoted or "")

    def misfits(self, counting: Counting) -> int:
        """How many of its marks' ends are out of place, if they count in this way."""
        count = 0
        for mark in self.marks:
            start, end = self.located(mark, counting)
            if mark.quoted is not None and self.quotes(mark, counting):
                continue
            if not 0 <= start < end <= len(self.text):
                count += 3
                continue
            count += mark.quoted is not None
            count += self.text[start].isspace() or self._cuts_word(start)
            count += self.text[end - 1].isspace() or self._cuts_word(end)
        return count

    def _cuts_word(self, at: int) -> bool:
        pair = self.text[max(at - 1, 0) : at + 1]
        return at > 0 and len(pair) == 2 and pair.isalnum() and not UNSPACED.search(pair)


def best_counting(texts: Iterable[MarkedText], expects_utf16: bool) -> Counting:
    """The counting by which the marks fit the words best. Of equals, the expected one."""
    uneven = [text for text in texts if not text.is_even]
    order = sorted(COUNTINGS, key=lambda c: (c.utf16 != expects_utf16) + c.without_cr)
    return min(order, key=lambda counting: sum(text.misfits(counting) for text in uneven))


def squeezed(text: str) -> str:
    """Without white space. Label Studio quotes a line break as a backslash and an n."""
    return "".join(text.replace("\\n", " ").split())
