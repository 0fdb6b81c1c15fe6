"""Labelled examples, the corpus that holds them, and keys for comparing them."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rnnzoo.data.layout import Layout
from rnnzoo.text.schemes import Scheme
from rnnzoo.text.tokenizers import Tokenizer

_NON_WORD = re.compile(r"\W+")
_CONTENT_CATEGORIES = ("Mc", "Mn", "Sc", "Sm", "So")
"""Unicode's combining marks (the vowels of Hindi and Thai), currencies, operators and emoji."""


@dataclass(frozen=True, slots=True)
class Example:
    """An input and its gold answer.

    Attributes:
        text: Raw text, or a tuple of tokens.
        answer: A tuple of tags, a label, a tuple of labels, a number or a text, by task.
        place: "file:line", or "example 3" for data in memory.
        soft_labels: From a teacher: its most probable answers, each with its probability.
    """

    text: Any
    answer: Any
    place: str
    soft_labels: tuple[tuple[Any, float], ...] = ()


@dataclass(frozen=True)
class Corpus:
    """The examples of one source.

    Attributes:
        task: The task's name.
        examples: At least one.
        layout: The columns and settings with which they were read.
        notes: Sentences for the user about what was taken, repaired and skipped.
        scheme: The scheme of the tags, which are all legal in it. None for other tasks.
        partial: Whether some tags are partial labels.
        tokenizer: The tokenizer that split the texts, if the source had character spans.
    """

    task: str
    examples: list[Example]
    layout: Layout
    notes: tuple[str, ...] = ()
    scheme: Scheme | None = None
    partial: bool = False
    tokenizer: Tokenizer | None = None


def fingerprint(examples: Iterable[Example]) -> str:
    """Hash the examples' content and order, wherever they came from."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.text, example.answer]).encode())
    return digest.hexdigest()


def text_key(example: Example) -> str:
    """A key that duplicates and near-duplicates share: the one meaning of "the same text".

    Case, spacing and punctuation are ignored, so a raw text also matches its tokens. Spacing and
    punctuation count only where they are the content: in numbers (`1.5`, `3-4`, `-2`), in a text
    without letters, and in character-level inputs (`we'll`, `a b c`).
    """
    words = (example.text if isinstance(example.text, str) else " ".join(example.text)).split()
    text = " ".join(words).casefold()
    if not any(map(str.isalpha, text)):
        return text
    if _is_character_level(trimmed := text.rstrip(" .,!?")):
        return trimmed
    return _NON_WORD.sub(_content_of, text)


def _is_character_level(text: str) -> bool:
    """Whether it is one word, or single characters. Scripts without case may have no spaces."""
    words = text.split()
    is_short = len(words) == 1 or all(len(word) == 1 for word in words)
    return is_short and all(map(str.islower, filter(str.isalpha, text)))


def _content_of(gap: re.Match[str]) -> str:
    """What to keep of the characters between two words."""
    signs = gap[0].replace(" ", "")
    if gap.string[gap.end() : gap.end() + 1].isdecimal():
        if gap.string[gap.start() - 1 : gap.start()].isdecimal():
            return signs or " "
        if signs.endswith("-") or gap[0].endswith(" ."):  # As in -2 and .5
            return signs
    return signs and "".join(c for c in signs if unicodedata.category(c) in _CONTENT_CATEGORIES)
