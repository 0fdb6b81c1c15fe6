"""The ids that a model reads for each token: its word, letters, casing and pretrained vector."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from rnnzoo.text.vocabulary import Vocabulary

MAX_LETTERS = 32
"""The character encoder reads the first and last 16 letters of a longer word."""

NUM_CASINGS = 8


def casing_of(form: str) -> int:
    """1 lower, 2 title, 3 upper, 4 digits, 5 has a digit, 6 mixed case, 7 other. 0 is padding."""
    if not form.isalpha() and any(map(str.isdigit, form)):
        return 4 if form.isdigit() else 5
    if form.islower():
        return 1
    if form.istitle():
        return 2
    if form.isupper():
        return 3
    return 6 if form.lower() != form else 7


def word_of(form: str, lowercase: bool) -> str:
    """The spelling under which a token is looked up."""
    form = unicodedata.normalize("NFC", form)
    return form.lower() if lowercase else form


def _letters(form: str) -> str:
    form, half = word_of(form, lowercase=False), MAX_LETTERS // 2
    return form if len(form) <= MAX_LETTERS else form[:half] + form[-half:]


@dataclass(frozen=True)
class Features:
    """The vocabularies, which come from training data alone, but for that of pretrained vectors."""

    words: Vocabulary
    lowercase: bool
    chars: Vocabulary | None = None
    casing: bool = False
    vectors: Vocabulary | None = None

    @classmethod
    def fit(
        cls,
        sentences: Iterable[Sequence[str]],
        *,
        lowercase: bool,
        min_count: int,
        characters: bool,
        casing: bool,
    ) -> "Features":
        words: Counter[str] = Counter()
        letters: Counter[str] = Counter()
        for form, count in Counter(chain.from_iterable(sentences)).items():
            words[word_of(form, lowercase)] += count
            for letter in _letters(form):
                letters[letter] += count
        # Letters seen once count as unknown, which trains the unknown letter's vector.
        chars = Vocabulary.of(letters, min_count=2) if characters else None
        return cls(Vocabulary.of(words, min_count), lowercase, chars, casing)

    def sizes(self) -> dict[str, int]:
        """The hyperparameters that these features decide."""
        sizes = {"vocab_size": len(self.words)}
        if self.chars:
            sizes["char_vocab_size"] = len(self.chars)
        if self.casing:
            sizes["num_casings"] = NUM_CASINGS
        return sizes

    def tables(self, forms: Sequence[str]) -> dict[str, np.ndarray]:
        """For each of the model's inputs, a row of padding and then a row for each form."""
        tables = {"tokens": self.words.encode(word_of(form, self.lowercase) for form in forms)}
        if self.chars:
            spellings = [_letters(form) for form in forms]
            lengths = np.array([len(spelling) for spelling in spellings], "int32")
            tables["chars"] = np.zeros((len(forms), MAX_LETTERS), "int32")
            real = np.arange(MAX_LETTERS) < lengths[:, None]
            tables["chars"][real] = self.chars.encode("".join(spellings))
        if self.casing:
            tables["casing"] = np.array([casing_of(form) for form in forms], "int32")
        if known := self.vectors:
            exact = (word_of(form, lowercase=False) for form in forms)
            tables["vectors"] = known.encode(w if w in known else w.lower() for w in exact)
        return {key: np.insert(table, 0, 0, axis=0) for key, table in tables.items()}

    def to_json(self) -> dict[str, Any]:
        lists = {"words": self.words, "chars": self.chars, "vectors": self.vectors}
        plain = {key: vocabulary and vocabulary.tokens for key, vocabulary in lists.items()}
        return plain | {"lowercase": self.lowercase, "casing": self.casing}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Features":
        lists = [data[key] for key in ("chars", "vectors")]
        chars, vectors = (None if tokens is None else Vocabulary(tokens) for tokens in lists)
        return cls(Vocabulary(data["words"]), data["lowercase"], chars, data["casing"], vectors)
