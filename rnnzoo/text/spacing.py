"""Tokens that remember their raw text, and detokenization: the white space between tokens."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from rnnzoo.text.normalising import normalised
from rnnzoo.text.word_rules import CLITICS, UNSPACED

_SPACE = re.compile(r"\s|$")
_CLOSING = ".,;:!?%)]}。、」』》】"
_OPENING = "([{$£€¿¡#「『《【"
_JOINING = ("-", "/", "_", "@")
_AFTER_APOSTROPHE = {clitic.partition("'")[2] for clitic in CLITICS}


class Sentence(list[str]):
    """An input's normalised tokens, as a model reads them. Treat the list as immutable.

    Attributes:
        written: The same tokens as the user spelled them, or None if they were cut from the
            normalised text.
        text: The raw text. None if the input was a list of tokens.
        gaps: The white space before each token, if it was given.
    """

    __slots__ = ("gaps", "text", "written")

    def __init__(
        self,
        tokens: Iterable[str] = (),
        written: Sequence[str] | None = None,
        text: str | None = None,
        gaps: Sequence[str] | None = None,
    ) -> None:
        super().__init__(tokens)
        self.written, self.text, self.gaps = written, text, gaps

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))


class TokensOfText(tuple[str, ...]):
    """An example's tokens, with the raw `text` that a reader tokenized to get them."""

    text: str


def as_written(tokens: Sequence[str]) -> Sequence[str]:
    """The tokens as the user spelled them, where that is known."""
    return (tokens.written if isinstance(tokens, Sentence) else None) or tokens


def known_gaps(tokens: Sequence[str]) -> Sequence[str] | None:
    """The white space before each token in its raw text, or None if there is no such text."""
    if not isinstance(tokens, Sentence):
        return None
    if tokens.gaps is not None or tokens.text is None:
        return tokens.gaps
    text = tokens.text if tokens.written is not None else " ".join(normalised(tokens.text).split())
    gaps, before = [], 0
    for start, end in token_offsets(text, as_written(tokens)):
        if text[start].isspace() and end == start + 1:  # A space token stands for a whole run.
            gaps.append("")
            before = start + (text[start] == " ")
            continue
        between = text[before:start]
        gaps.append(between if between in " " else "".join(filter(str.isspace, between)))
        before = end
    return gaps


def token_offsets(text: str, tokens: Iterable[str]) -> list[tuple[int, int]]:
    """The start and end offset of each token in the text that it came from."""
    offsets, end = [], 0
    for token in tokens:
        # A token that is a space stands for any run of white space.
        start = _SPACE.search(text, end).start() if token == " " else text.index(token, end)  # type: ignore[union-attr]
        offsets.append((start, end := start + len(token)))
    return offsets


def gaps_of(tokens: Sequence[str]) -> Sequence[str]:
    """The white space before each token: the original if known, or else by usual typography.

    >>> gaps_of(["I", "do", "n't", "(", "yet", ")", "like", "北", "京", "."])
    ['', ' ', '', ' ', '', '', ' ', '', '', '']
    """
    if (known := known_gaps(tokens)) is not None:
        return known
    if all(len(token) == 1 for token in tokens):  # Characters, with any space as a token.
        return [""] * len(tokens)
    gaps, is_in_quotes = [""], tokens[0] == '"'
    for number in range(1, len(tokens)):
        left, right = tokens[number - 1], tokens[number]
        after = tokens[number + 1].lower() if number + 1 < len(tokens) else ""
        touches = (
            _join_without_space(left, right)
            or (is_in_quotes and '"' in (left, right))
            or (right == "'" and after in _AFTER_APOSTROPHE)
            or (left == "'" and right.lower() in _AFTER_APOSTROPHE)
        )
        gaps.append("" if touches else " ")
        is_in_quotes ^= right == '"'
    return gaps


def _join_without_space(left: str, right: str) -> bool:
    if left.isascii() and right.isascii() and left.isalnum() and right.isalnum():
        return False
    return bool(
        not right.strip(_CLOSING)
        or left in _OPENING
        or left in _JOINING
        or right in _JOINING
        or right.lower() in CLITICS
        or UNSPACED.match(left[-1:])
        or UNSPACED.match(right)
    )


def excerpt(tokens: Sequence[str], parts: Iterable[Sequence[int]]) -> list[Sequence[str]]:
    """For each list of positions, the tokens there, with their original spacing if it is known."""
    gaps = known_gaps(tokens)
    found: list[Sequence[str]] = []
    for positions in parts:
        words = [tokens[position] for position in positions]
        if gaps is None:
            found.append(words)
            continue
        # Where a token is left out, its neighbours stand as they would without it.
        between = (
            gaps[after]
            if after == before + 1
            else " " * (not _join_without_space(tokens[before], tokens[after]))
            for before, after in pairwise(positions)
        )
        found.append(Sentence(words, gaps=["", *between][: len(words)]))
    return found


def spaced_text(tokens: Sequence[str], gaps: Sequence[str]) -> tuple[str, list[int]]:
    """The tokens as one text, with one space for each gap, and where each token ends in it."""
    pairs = enumerate(zip(tokens, gaps, strict=True))
    parts = [f" {token}" if gap and index else token for index, (token, gap) in pairs]
    return "".join(parts), list(accumulate(map(len, parts)))
