"""Undoing normalisation: copied names and numbers get back the source's spelling."""

from collections.abc import Iterable

import regex

from rnnzoo.text.normalising import normalised
from rnnzoo.text.word_rules import UNSPACED

_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}\p{{Default_Ignorable_Code_Point}}]--{UNSPACED.pattern}]++"
_WORD = regex.compile(rf"{_LETTERS}(?:['’‘´＇.．\u2010\u2011－-]{_LETTERS})*+", regex.V1)
_PART = regex.compile(_LETTERS, regex.V1)
_NAME_OR_NUMBER = regex.compile(r"[\p{Lu}\p{N}]")


def written_forms(source: str) -> dict[str, str]:
    """The source's words, and their parts, that normalising changes, by their normalised form."""
    if source.isascii():
        return {}
    words = [*_WORD.findall(source), *_PART.findall(source)]
    forms = {normalised(word): word for word in reversed(words)}
    return {plain: word for plain, word in forms.items() if plain and plain != word}


def respelled(output: str, source: str) -> str:
    """Spell the names and numbers of an output as the source does.

    >>> respelled("O'Brien a 12 ans.", "O’Brien’s son is １２. Ask O’Brien.")
    'O’Brien a １２ ans.'
    """
    if not (names := _names(source)):
        return output

    def written(word: regex.Match[str]) -> str:
        return names.get(word[0]) or _PART.sub(lambda part: names.get(part[0], part[0]), word[0])

    return _WORD.sub(written, output)


def keeps_spellings(pairs: Iterable[tuple[str, str]]) -> bool:
    """False if the targets mostly normalise the names that they take from their sources."""
    balance = 0
    for source, target in pairs:
        for plain, word in _names(source).items():
            balance += 1 if word in target else -(plain in target)
    return balance >= 0


def _names(source: str) -> dict[str, str]:
    forms = written_forms(source).items()
    return {plain: word for plain, word in forms if _NAME_OR_NUMBER.search(plain)}
