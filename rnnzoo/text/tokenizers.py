"""Word, white-space, character and subword tokenizers, and the choice of one for some data."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeVar

import regex
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from rnnzoo.errors import UserError
from rnnzoo.text.bpe import BpeSegmenter, learn_merges
from rnnzoo.text.identifiers import private_tokens
from rnnzoo.text.normalising import CHARACTER, cut_as_normalised, normalised, normalised_tokens
from rnnzoo.text.spacing import Sentence, TokensOfText, known_gaps, token_offsets
from rnnzoo.text.word_rules import (
    UNSPACED,
    WordRules,
    WordSplitter,
    keeps_punctuation_attached,
    learn_rules,
)
from rnnzoo.text.word_segmentation import learn_boundaries, merge_words

TokenizerKind = Literal["auto", "word", "whitespace", "char", "subword"]
Normalising = Literal["never", "text", "tokens"]

_Item = TypeVar("_Item")
_SAMPLE_SIZE = 20_000
_CLAUSE_COMMA = regex.compile(r"(?<=[0-9])(?=，[0-9])")  # In Chinese, it ends a number.


class Token(NamedTuple):
    """A token and its character offsets: `text[start:end]` is the token."""

    text: str
    start: int
    end: int


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["word", "whitespace", "char", "subword"]
    normalise: Normalising = "never"
    keep_spaces: bool = False
    code_points: bool = False
    rules: WordRules = WordRules()
    boundaries: dict[str, FiniteFloat] = {}
    merges: list[tuple[str, str]] = []


class Tokenizer:
    """Splits text at white space, and then into words, characters or subwords.

    Args:
        kind: "word", "whitespace", "char" or "subword".
        **settings: `keep_spaces` lets `join` restore the text: `split` then starts a word that
            follows white space with a space, or gives the space as a character. `code_points`
            makes combining marks characters of their own. `rules` and `boundaries` say where
            words end, and `merges` which subwords there are. With `normalise`, a model reads
            normalised tokens. "text" normalises first. "tokens" cuts the raw text where its
            normalised form would be cut, so that each token has a place in it.

    >>> Tokenizer("word").split("Ada's in 北京!")
    ["Ada's", 'in', '北', '京', '!']
    """

    def __init__(self, kind: str, **settings: Any) -> None:
        self._settings = _Settings.model_validate({"kind": kind, **settings})
        self._cut_words = WordSplitter(self._settings.rules)
        self.kind = self._settings.kind
        self._pieces = BpeSegmenter(self._settings.merges) if kind == "subword" else None

    def read(self, text: str | Sequence[str]) -> Sequence[str]:
        """The tokens that a model gets for a raw text or a token list, normalised as configured."""
        normalise = self._settings.normalise
        if normalise == "never":
            return self.split(text) if isinstance(text, str) else text
        if isinstance(text, TokensOfText):
            return Sentence(normalised_tokens(text), text, text.text)
        if not isinstance(text, str):
            tokens = normalised_tokens(text)
            return text if tokens is text else Sentence(tokens, text, gaps=known_gaps(text))
        if normalise == "text":
            return Sentence(self.split(normalised(text)), None, text)
        written = self.split(text)
        return Sentence(normalised_tokens(written), written, text)

    def normalising(self, normalise: Normalising) -> "Tokenizer":
        """A copy of this tokenizer with another `normalise` setting."""
        return Tokenizer(**dict(self._settings) | {"normalise": normalise})

    def split(self, text: str) -> list[str]:
        """Tokenize a text, keeping its original spelling."""
        if self._pieces:
            return self._pieces(text)
        chunks = text.split()
        cut = self._cut if text.isascii() else self._cut_as_written
        if self.kind == "whitespace":
            return chunks if text.isascii() else [t for chunk in chunks for t in cut(chunk)]
        keep_spaces = self._settings.keep_spaces
        tokens: list[str] = []
        has_plain_words = self.kind == "word" and not keep_spaces
        for chunk in chunks:
            if has_plain_words and chunk.isascii() and (chunk.isalnum() or len(chunk) == 1):
                tokens.append(chunk)  # A fast path for most words.
                continue
            pieces = cut(chunk)
            if keep_spaces and tokens and pieces:
                pieces[:1] = [" ", pieces[0]] if self.kind == "char" else [f" {pieces[0]}"]
            tokens += pieces
        return tokens

    def tokenize(self, text: str) -> list[Token]:
        """Give the tokens with their offsets, and never with white space."""
        pieces = [piece for chunk in text.split() for piece in self._cut_as_written(chunk)]
        return [Token(text[start:end], start, end) for start, end in token_offsets(text, pieces)]

    def join(self, tokens: Iterable[str]) -> str:
        """Make text from tokens. Words that were split without `keep_spaces` get spaces between."""
        if self.kind in ("char", "subword") or self.starts_words_with_spaces:
            return " ".join("".join(tokens).split())
        parts: list[str] = []
        for token in tokens:
            if parts and not (self.kind == "word" and _both_unspaced(parts[-1], token)):
                parts.append(" ")
            parts.append(token)
        return "".join(parts)

    @property
    def starts_words_with_spaces(self) -> bool:
        return self.kind == "word" and self._settings.keep_spaces

    def other_tokens(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """The subwords that these sentences lack, but that other texts in their alphabet may have.

        A subword that occurs only within a private number or address counts as lacking.
        """
        if not self._pieces:
            return []
        seen, private = set().union(*sentences), private_tokens(sentences)
        pieces = self._pieces.pieces_of(set("".join(seen)))
        return [piece for piece in pieces if piece not in seen or piece.lower() in private]

    def to_json(self) -> dict[str, Any]:
        """Describe the tokenizer in plain data, for `from_json`."""
        return self._settings.model_dump(mode="json")

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Tokenizer":
        """Rebuild the tokenizer that `to_json` described."""
        try:
            return cls(**data)
        except (TypeError, ValidationError):
            raise UserError(
                "The saved tokenizer is damaged. Copy or train the model again."
            ) from None

    def _cut_as_written(self, chunk: str) -> list[str]:
        if self._settings.normalise != "tokens" or chunk.isascii():
            return self._cut(chunk)
        parts = _CLAUSE_COMMA.split(chunk) if self.kind == "word" and "，" in chunk else [chunk]
        by_code_point = self._settings.code_points
        return [x for part in parts for x in cut_as_normalised(part, self._cut, by_code_point)]

    def _cut(self, chunk: str) -> list[str]:
        if self.kind == "char":
            simple = self._settings.code_points or chunk.isascii()
            return list(chunk) if simple else CHARACTER.findall(chunk)
        if self.kind == "whitespace" or (chunk.isascii() and chunk.isalnum()):
            return [chunk]
        pieces = self._cut_words(chunk)
        weights = self._settings.boundaries
        return merge_words(pieces, weights) if weights else pieces


def tokenizer_for_texts(kind: TokenizerKind, texts: Iterable[str]) -> Tokenizer:
    """Make a tokenizer for raw texts.

    "auto" takes characters for single words, white space for spaced symbols such as phonemes, and
    words otherwise.
    """
    if kind == "auto":
        kind = _kind_of_texts([normalised(text).split() for text in _sample(list(texts))])
    return Tokenizer(kind, normalise="text", keep_spaces=kind == "char")


def kind_for_sequences(kind: TokenizerKind, texts: Iterable[str]) -> TokenizerKind:
    """The kind for one side of seq2seq pairs.

    "auto" takes subwords for sentences, and characters also for short texts that are mostly made of
    new words, as inflected forms and names are.
    """
    if kind != "auto":
        return kind
    sample = [normalised(text).split() for text in _sample(list(dict.fromkeys(texts)))]
    if (kind := _kind_of_texts(sample)) != "word":
        return kind
    return "char" if _are_word_forms(sample) else "subword"


def tokenizer_for_sequences(
    kind: TokenizerKind, pairs: Sequence[Sequence[str]], reversible: bool
) -> Tokenizer:
    """Make a seq2seq tokenizer. BPE is learned on both sides, so a name is split alike in each.

    With `reversible`, `join(split(text))` gives the text back, up to runs of white space. That is
    for targets, which are never normalised.
    """
    normalise = "never" if reversible else "text"
    if kind == "subword":
        merges = learn_merges([(normalised(source), target) for source, target in pairs])
        return Tokenizer(kind, normalise=normalise, merges=merges)
    return Tokenizer(kind, normalise=normalise, keep_spaces=reversible or kind == "char")


def tokenizer_for_spans(kind: TokenizerKind) -> Tokenizer:
    """Make a tokenizer for texts with character spans. It cuts wherever an entity may end."""
    if kind in ("char", "whitespace"):
        return Tokenizer(kind, normalise="tokens")
    return Tokenizer("word", normalise="tokens", rules=WordRules(in_words=""))


def tokenizer_for_tokens(kind: TokenizerKind, sentences: Sequence[Sequence[str]]) -> Tokenizer:
    """Make a tokenizer that splits raw text the way these sentences were split.

    >>> tokenizer_for_tokens("auto", [["Do", "n't", "go", "."]]).split("Ada isn't here.")
    ['Ada', 'is', "n't", 'here', '.']
    """
    sentences = list(map(normalised_tokens, _sample(sentences)))
    tokens = {token for sentence in sentences for token in sentence}
    if kind == "auto" and tokens and all(map(CHARACTER.fullmatch, tokens)):
        kind = "char"
    if kind == "char":
        lone_marks = any(regex.fullmatch(r"\p{M}", token) for token in tokens)
        code_points = lone_marks and all(len(token) == 1 for token in tokens)
        has_spaces = " " in tokens
        return Tokenizer(kind, normalise="tokens", code_points=code_points, keep_spaces=has_spaces)
    if kind == "whitespace" or (kind == "auto" and keeps_punctuation_attached(sentences)):
        return Tokenizer("whitespace", normalise="tokens")
    rules = learn_rules(sentences)
    boundaries = learn_boundaries(sentences, WordSplitter(rules))
    return Tokenizer("word", normalise="tokens", rules=rules, boundaries=boundaries)


def _sample(items: Sequence[_Item]) -> list[_Item]:
    """Take evenly spread items, so that the time does not grow with the data."""
    return list(islice(items, 0, None, len(items) // _SAMPLE_SIZE + 1))


def _kind_of_texts(texts: list[list[str]]) -> TokenizerKind:
    chunks = [chunk for text in texts for chunk in text]
    if not chunks or sum(bool(UNSPACED.search(chunk)) for chunk in chunks) > len(chunks) / 2:
        return "word"
    if sum(len(text) <= 1 for text in texts) >= 0.9 * len(texts):
        return "char"
    symbols = set(chunks)
    short = sum(len(CHARACTER.findall(symbol)) <= 3 for symbol in symbols)
    return "whitespace" if len(symbols) <= 1_000 and short >= 0.95 * len(symbols) else "word"


def _are_word_forms(texts: list[list[str]]) -> bool:
    """Whether the texts are short and often have a word that occurs once, as inflections do."""
    counts = Counter(word for text in texts for word in text)
    short = [text for text in texts if len(text) <= 3 and not UNSPACED.search("".join(text))]
    new = sum(any(counts[word] == 1 for word in text) for text in short)
    return len(short) >= 0.9 * len(texts) and new >= len(texts) / 3


def _both_unspaced(left: str, right: str) -> bool:
    return bool(UNSPACED.match(left[-1:]) and UNSPACED.match(right))
