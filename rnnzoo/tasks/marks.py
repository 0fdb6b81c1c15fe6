"""Punctuation that a tagger never saw. It is kept from the model, so it can change no entity."""

from collections.abc import Sequence

from rnnzoo.features.base import Sentences
from rnnzoo.text.schemes import Scheme, Span, encode, spans

MARKS = ".,?!;:…。，？！"
_LEAST_SHARE = 0.02  # Of sentences with any mark, from which data counts as punctuated.


def unseen_marks(sentences: Sentences) -> str:
    """All the marks if the sentences have next to none, as transcribed speech has. Else nothing."""
    punctuated = sum(any(not token.strip(MARKS) for token in tokens) for tokens in sentences)
    return MARKS if punctuated < _LEAST_SHARE * len(sentences) else ""


def kept_positions(tokens: Sequence[str], marks: str) -> list[int]:
    return [position for position, token in enumerate(tokens) if token.strip(marks) or not token]


def with_marks(tags: Sequence[str], kept: Sequence[int], length: int, scheme: Scheme) -> list[str]:
    """Tags for all `length` tokens. A mark is outside, unless it stands inside an entity."""
    found = (
        Span(kept[start], kept[end - 1] + 1, label) for start, end, label in spans(tags, scheme)
    )
    return encode(found, length, scheme)
