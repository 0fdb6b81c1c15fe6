"""Punctuation that a tagger never saw. It is kept from the model, so it can change no entity."""

from collections.abc import Sequence

from rnnzoo.features.base import Sentences

MARKS = ".,?!;:…。，？！"
_LEAST_SHARE = 0.02  # Of sentences with any mark, from which data counts as punctuated.


def unseen_marks(sentences: Sentences) -> str:
    """All the marks if the sentences have next to none, as transcribed speech has. Else nothing."""
    punctuated = sum(any(not token.strip(MARKS) for token in tokens) for tokens in sentences)
    return MARKS if punctuated < _LEAST_SHARE * len(sentences) else ""


def hidden_positions(tokens: Sequence[str], marks: str) -> set[int]:
    return {position for position, token in enumerate(tokens) if token and not token.strip(marks)}
