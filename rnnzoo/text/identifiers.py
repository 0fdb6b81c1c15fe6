"""Finding and masking personal data (PII): numbers, addresses and ids.

A model must not store one that occurs in a single example. Hashing does not hide them: there are so
few card or phone numbers that all can be tried. False positives cost little, so any word with a
digit counts, and so does everything that punctuation joins to it.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from rnnzoo.text.normalising import normalised, normalised_tokens
from rnnzoo.text.spacing import known_gaps, spaced_text
from rnnzoo.text.word_rules import UNSPACED

MASK = "•"

_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED.pattern}]++"
_PUNCT = r"[\-._:/\\@+=?&#%~]"
# Pre-tokenized input has spaces around every punctuation mark.
_CONNECTOR = rf"(?:{_PUNCT}++|(?: {_PUNCT}++)++ )"
_JOINED_WORDS = regex.compile(rf"(?:@ ?)?{_WORD}(?:{_CONNECTOR}{_WORD})*+", regex.V1)
_IDENTIFYING = regex.compile(
    r"\p{N}|[@_\\]"  # Numbers, e-mail addresses, user names and paths.
    r"|/.{0,80}/|\. ?\p{Ll}{2}|\.\p{L}{2}|(?i:^www\b)"  # URLs, host names and file names.
    r"|(?i:(?:\b[a-f]{2,4} ?[:-]++ ?){2})"  # Hexadecimal addresses that happen to have no digit.
)
_STREET = "street|st|road|rd|avenue|ave|lane|ln|drive|boulevard|blvd|way|place|court|square"
_WITH_SPACES = regex.compile(
    r"(?i:\b[a-z]{2}\d{2} [a-z]{4}(?= \d))"  # The bank's letters in an IBAN.
    rf"|(?i:\d[a-z]?,? (?:[\p{{L}}'-]{{1,30}}+ ){{1,3}}(?:{_STREET})\b)"
    r"|[〇零一二三四五六七八九]{4,}+"
)
_CONTENT = regex.compile(r"[\p{L}\p{M}\p{N}]")


def identifier_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each identifier in a normalised text. They may overlap."""
    joined = (match for match in _JOINED_WORDS.finditer(text) if _IDENTIFYING.search(match[0]))
    return [match.span() for match in (*joined, *_WITH_SPACES.finditer(text))]


def identifier_positions(tokens: Sequence[str]) -> set[int]:
    """The indices of the tokens that overlap an identifier."""
    gap = "" if all(len(token) == 1 for token in tokens) else " "
    text, ends = spaced_text(tokens, known_gaps(tokens) or [gap] * len(tokens))
    return {
        position
        for start, end in identifier_spans(text)
        for position in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)
    }


def private_tokens(sentences: Sequence[Sequence[str]]) -> set[str]:
    """The lower-cased tokens of identifiers that occur in only one sentence.

    Sentences that differ only in case count as one. Single characters reveal nothing, and are left
    out.
    """
    lowered = [tuple(map(str.lower, tokens)) for tokens in sentences]
    doc_freq = Counter(token for words in set(lowered) for token in set(words))
    rare = {token for token, count in doc_freq.items() if count == 1 and len(token) > 1}
    return {
        words[position]
        for words, tokens in zip(lowered, sentences, strict=True)
        if not rare.isdisjoint(words)
        for position in identifier_positions(normalised_tokens(tokens))
    } & rare


def without_private_identifiers(examples: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Each example's texts, with spaces in place of identifiers that no other example contains."""
    distinct = {tuple(map(str.lower, texts)) for texts in examples}
    doc_freq = Counter(x for texts in distinct for x in {x for t in texts for x in identifiers(t)})

    def without(text: str) -> str:
        private = {each for each in identifiers(text) if doc_freq[each.lower()] <= 1}
        if not private:
            return text
        text = normalised(text)
        characters = list(text)
        for start, end in identifier_spans(text):
            if text[start:end] in private:
                characters[start:end] = " " * (end - start)
        return "".join(characters)

    return ([without(text) for text in texts] for texts in examples)


def identifiers(text: str) -> list[str]:
    """A text's identifiers, normalised."""
    text = normalised(text)
    return [text[start:end] for start, end in identifier_spans(text)]


def masked(text: str, source: str = "") -> str:
    """Hide the letters and digits of a text's identifiers. A text that has any is normalised.

    Args:
        text: What is to be shown.
        source: Another text, whose identifiers' words are masked in `text` too.

    >>> masked("Ask ada@b.org or 555-0134 for Ada", source="ada@b.org")
    'Ask •••@•.••• or •••-•••• for •••'
    """
    plain, hidden = normalised(text), " ".join(identifiers(source)).lower()
    words = regex.finditer(_WORD, plain, regex.V1) if hidden else ()
    parts = [word.span() for word in words if len(word[0]) > 2 and word[0].lower() in hidden]
    characters = list(plain)
    for start, end in (spans := [*identifier_spans(plain), *parts]):
        characters[start:end] = _hidden(plain[start:end])
    return "".join(characters) if spans else text


def masked_tokens(tokens: Sequence[str]) -> list[str]:
    """Hide the letters and digits of the tokens that hold a part of an identifier."""
    positions = identifier_positions(normalised_tokens(tokens))
    return [_hidden(token) if at in positions else token for at, token in enumerate(tokens)]


def masked_parts(pieces: Sequence[str], source: str) -> list[str]:
    """Mask each piece, however short, that also occurs in one of the source's identifiers."""
    hidden = " ".join(identifiers(source)).lower()
    return [_hidden(x) if normalised(x).strip().lower() in hidden else x for x in pieces]


def _hidden(text: str) -> str:
    return _CONTENT.sub(MASK, text)
