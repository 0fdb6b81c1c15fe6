"""Byte-pair encoding (BPE): subwords that are learned from a seq2seq model's training data."""

import json
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import regex

from rnnzoo.errors import UserError
from rnnzoo.text.identifiers import without_private_identifiers
from rnnzoo.text.normalising import without_surrogates

BPE_VOCAB_SIZE = 8000
MIN_PAIR_FREQUENCY = 3
"""Two subwords are merged only if they are adjacent this often. A word counts once an example."""

# Pre-tokenization: no subword crosses these units. A name or a digit takes no leading space, so it
# is the same subword after `(` as after a word, and can be copied from source to target.
_PRE_TOKEN = regex.compile(
    r"\p{Han}|\d|[\p{Lu}\p{Lt}][\p{L}\p{M}--\p{Han}]{0,40}"
    r"| ?[\p{Ll}\p{Lm}\p{Lo}--\p{Han}][\p{L}\p{M}--\p{Han}]{0,40}| ?[^\s\p{L}\d]|.",
    regex.VERSION1,
)
_UNKNOWN = "\ufffd"


def _words(text: str) -> list[str]:
    return _PRE_TOKEN.findall(" ".join(unicodedata.normalize("NFC", text).split()))


def learn_merges(examples: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """Learn BPE merges from each example's texts. A repeated example counts once."""
    from tokenizers import Tokenizer, models, trainers

    def words() -> Iterator[str]:
        for texts in without_private_identifiers(list(dict.fromkeys(map(tuple, examples)))):
            yield from {without_surrogates(u) for text in texts for u in _words(text) if u[1:]}

    learner = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=BPE_VOCAB_SIZE, min_frequency=MIN_PAIR_FREQUENCY, show_progress=False
    )
    learner.train_from_iterator(words(), trainer)
    return [tuple(pair) for pair in json.loads(learner.to_str())["model"]["merges"]]


class BpeSegmenter:
    """Applies BPE merges. The subwords concatenate to the text, up to runs of white space."""

    def __init__(self, merges: Sequence[tuple[str, str]]) -> None:
        from tokenizers import models

        self._merges = merges
        parts = (part for left, right in merges for part in (left, right, left + right))
        self._pieces = list(dict.fromkeys([_UNKNOWN, *parts]))
        try:
            ids = {piece: number for number, piece in enumerate(self._pieces)}
            self._model = models.BPE(ids, list(merges), unk_token=_UNKNOWN)
        except Exception:  # `tokenizers` raises no narrower type.
            raise UserError("The saved subwords are damaged. Copy the model again.") from None
        self._cut = lru_cache(50_000)(self._segment_word)

    def __reduce__(self) -> tuple[Any, ...]:
        return BpeSegmenter, (self._merges,)

    def __call__(self, text: str) -> list[str]:
        return [piece for word in _words(text) for piece in self._cut(word)]

    def _segment_word(self, word: str) -> list[str]:
        """A character that is in no merge comes back as `_UNKNOWN`, and is its own subword."""
        pieces, end = [], 0
        for token in self._model.tokenize(without_surrogates(word)):
            pieces.append(word[end : (end := end + len(token.value))])
        return pieces

    def pieces_of(self, letters: Iterable[str]) -> list[str]:
        """All subwords that can be spelled with these letters and ASCII's letters and digits."""
        known = dict.fromkeys([*sorted(letters), *string.ascii_letters, *string.digits, " "])
        return [*known, *(piece for piece in self._pieces if known.keys() >= set(piece))]
