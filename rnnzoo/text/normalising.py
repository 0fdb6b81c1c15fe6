"""Unicode normalisation: one spelling for characters that differ only in their typography.

This is NFC with a part of NFKC. The rest of NFKC changes what a text says: it makes `102` of
`10²`, `AcmeTM` of `Acme™`, and `ph` of the phoneme `pʰ`.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import regex

CHARACTER = regex.compile(r"\X")
"""Matches a character together with its combining marks."""

_TO_ASCII = {
    **dict.fromkeys("‘’‚‛ʼ′´", "'"),
    **dict.fromkeys("“”„‟″", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2212", "-"),  # Hyphens, the figure dash and the minus.
}
_PRESENTATION_FORMS = "Wide Narrow NoBreak Font Small Vertical Initial Medial Final Isolated"
_VARIANT = regex.compile(
    "["
    + "".join(rf"\p{{Decomposition_Type={form}}}" for form in _PRESENTATION_FORMS.split())
    + r"\ufb00-\ufb17Ĳĳ"  # Ligatures.
    + r"\u2f00-\u2fd5"  # Kangxi radicals, which PDF files have in place of Chinese characters.
    + r"…µ\p{Zs}"
    + "".join(_TO_ASCII)
    + r"\p{Default_Ignorable_Code_Point}--[ ]]",
    regex.V1,
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def normalised(text: str) -> str:
    """The text in plain letters, digits and quotes, composed, and without invisible characters.

    >>> normalised("Ｚｏe\\u0308’s ﬁrst 10²")
    "Zoë's first 10²"
    """
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _VARIANT.sub(lambda match: _plain(match[0]), text))


def normalised_tokens(tokens: Sequence[str]) -> Sequence[str]:
    """Normalise each token. One that has only invisible characters stays as it is."""
    if "".join(tokens).isascii():
        return tokens
    joined = "\0".join(tokens)  # One call is far quicker than one for each token.
    if (plain := normalised(joined)) == joined:
        return tokens
    parts = plain.split("\0")
    if len(parts) != len(tokens):
        parts = list(map(normalised, tokens))
    return [part or token for part, token in zip(parts, tokens, strict=True)]


def without_surrogates(text: str) -> str:
    """Put `?` for each lone surrogate, which the `tokenizers` library refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def cut_as_normalised(
    chunk: str, cut: Callable[[str], list[str]], by_code_point: bool = False
) -> list[str]:
    """Split text without white space at the places where `cut` splits its normalised form.

    The pieces keep their spelling. Invisible characters between two of them are left out, and no
    cut falls inside one character, such as a ligature.
    """
    if (plain := normalised(chunk)) == chunk:
        return cut(chunk)
    if chunk.translate(_one_for_one(chunk)) == plain and len(plain) == len(chunk):
        characters: Sequence[str] = chunk
        forms: Sequence[str] = plain
    else:
        characters = chunk if by_code_point else CHARACTER.findall(chunk)
        forms = list(map(normalised, characters))
    ends, length = set(), 0
    for piece in cut(plain) if (plain := "".join(forms)) else ():
        ends.add(length := length + len(piece))
    pieces, first, length = [], None, 0
    for position, form in enumerate(forms):
        if form and first is None:
            first = position
        if form and (length := length + len(form)) in ends:
            pieces.append("".join(characters[first : position + 1]))
            first = None
    return pieces


def _one_for_one(text: str) -> dict[int, str]:
    """A `str.translate` table of this text's replacements that keep its length."""
    return {ord(each): _plain(each) for each in _VARIANT.findall(text) if len(_plain(each)) == 1}


@cache
def _plain(character: str) -> str:
    if _INVISIBLE.match(character):
        return ""
    if character.isspace():
        return " "
    plain = _TO_ASCII.get(character) or unicodedata.normalize("NFKC", character)
    # A few forms would bring a space into a word.
    return character if " " in plain else "".join(_TO_ASCII.get(each, each) for each in plain)
