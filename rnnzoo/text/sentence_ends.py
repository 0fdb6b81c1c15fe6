"""Sentence splitting: rule-based detection of sentence and paragraph boundaries."""

from bisect import bisect_left
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, pairwise

import regex

from rnnzoo.text.spacing import gaps_of
from rnnzoo.text.word_rules import UNSPACED

_ABBREVIATIONS = """
    mr mrs ms mx dr drs prof sr jr st mt ft rev hon gen col capt lt sgt gov sen rep pres
    inc corp co ltd bros dept univ assn ave blvd rd vs fig vol nr approx cf
    hr fr mme mlle ste sra srta dra sig dott
"""
ABBREVIATIONS = frozenset(_ABBREVIATIONS.split())
"""Words whose full stop ends no sentence. Nor does that of a single letter."""

_CLOSERS = r"[\x22')\]}»」』]*+"
_FINAL_MARKS = regex.compile(
    rf"(?P<marks>\p{{Sentence_Terminal}}++){_CLOSERS}(?P<space>\s*+)(?=(?P<next>.))", regex.S
)
_WORD_BEFORE = regex.compile(r"(?r)([\p{L}\p{M}\p{N}']{0,30}) ?")
_OPENING_PUNCTUATION = frozenset("\"'([-/&")
_LINE_BREAK = regex.compile(r"\r{0,2}\n|[\r\v\x85\u2028]")
_PARAGRAPH_BREAK = regex.compile(r"(?:\n[^\S\n]*+\n|[\f\u2029])\s*+")
_ENDS_WITH_MARK = regex.compile(rf"(?r)\p{{Sentence_Terminal}} ?{_CLOSERS}")

_FULL_LINE = 0.8
"""A line was wrapped if, with the next word, it would reach this share of its paragraph's width."""
_WIDEST_WRAP = 160
_SHORT_LINE = 40
_MIN_LINES = 10


def sentence_ends(
    tokens: Sequence[str], openers: Container[str] = (), trusts_marks: bool = False
) -> dict[int, bool]:
    """Map the index of each token that may begin a sentence to whether it certainly does.

    An uncertain boundary may instead lie inside a name, as in `Yahoo! Finance`.

    Args:
        tokens: With their raw text, if they are a `Sentence`.
        openers: Words that begin a sentence even without final punctuation before them.
        trusts_marks: Treat all final punctuation as certain, unless it ends an abbreviation.

    >>> sentence_ends("Mr . Li left . Ask Yahoo ! Finance".split())
    {5: True, 8: False}
    """
    gaps = [_LINE_BREAK.sub("\n", gap) if gap not in " " else gap for gap in gaps_of(tokens)]
    parts = [gap + token for gap, token in zip(gaps, tokens, strict=True)]
    text, ends = "".join(parts), list(accumulate(map(len, parts)))
    starts = [end - len(token) for end, token in zip(ends, tokens, strict=True)]
    found = [
        *((starts[at], False) for at in _at_openers(tokens, openers)),
        *((offset, is_sure or trusts_marks) for offset, is_sure in _after_final_marks(text)),
        *_after_line_breaks(text),
    ]
    places: dict[int, bool] = {}
    for offset, is_sure in sorted(found):
        position = bisect_left(starts, offset)
        if 0 < position < len(tokens) and ends[position - 1] <= offset:
            places[position] = is_sure or places.get(position, False)
    return places


def has_final_mark(text: str) -> bool:
    return bool(_ENDS_WITH_MARK.match(text))


def _at_openers(tokens: Sequence[str], openers: Container[str]) -> Iterator[int]:
    for position in range(1, len(tokens)):
        if tokens[position] in openers and tokens[position - 1] not in _OPENING_PUNCTUATION:
            yield position


def _after_final_marks(text: str) -> Iterator[tuple[int, bool]]:
    for match in _FINAL_MARKS.finditer(text):
        marks, following = match["marks"], match["next"]
        before = _WORD_BEFORE.match(text, 0, match.start())
        word = before[1] if before else ""
        if marks == "." and (word.lower() in ABBREVIATIONS or _is_initial(word)):
            continue
        if marks.startswith("..") and not following.isupper():  # A pause.
            continue
        if not marks.isascii():
            yield match.end(), True
        elif match["space"] or (marks != "." and UNSPACED.search(word + following)):
            may_be_in_name = word[:1].isupper() or following.islower() or following.isdigit()
            yield match.end(), not may_be_in_name


def _is_initial(word: str) -> bool:
    return len(word) == 1 and word.lower() != word.upper()


def _after_line_breaks(text: str) -> Iterator[tuple[int, bool]]:
    begin = 0
    for end in [*(match.end() for match in _PARAGRAPH_BREAK.finditer(text)), len(text)]:
        lines = text[begin:end].split("\n")
        starts = accumulate(len(line) + 1 for line in lines)
        for start, is_sure in zip(starts, _line_ends(lines), strict=False):
            if is_sure is not None:
                yield begin + start, is_sure
        yield (begin := end), True


def _line_ends(lines: Sequence[str]) -> list[bool | None]:
    """For each line break: None if it only wraps the line, else whether it is a certain boundary.

    It is certain after a short line, if most of the paragraph's lines are whole sentences.
    """
    width = max((len(line) for line in lines if len(line) <= _WIDEST_WRAP), default=0)
    are_full = [
        len(line) <= _WIDEST_WRAP
        and len(line) + 1 + _first_word_length(after) >= _FULL_LINE * width
        for line, after in pairwise(lines)
    ]
    ended = sum(map(has_final_mark, lines))
    are_sentences = len(lines) >= _MIN_LINES and 2 * ended > len(lines)
    is_wrapped = 2 * sum(are_full) > len(are_full) and not are_sentences
    return [
        None if is_full and is_wrapped else are_sentences and len(line) <= _SHORT_LINE
        for line, is_full in zip(lines, are_full, strict=False)
    ]


def _first_word_length(line: str) -> int:
    """A script without spaces can be wrapped after any character, so its words count as 1."""
    word = "".join(line.split(maxsplit=1)[:1])
    return 1 if UNSPACED.match(word) else len(word)
