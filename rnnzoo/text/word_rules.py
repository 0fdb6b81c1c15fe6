"""Rule-based word tokenization, and learning the rules from a tokenized corpus."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex
from pydantic import BaseModel, ConfigDict

_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{M}\p{Nl}]]"
)
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d\xad]--{_UNSPACED}]"
_PUNCT = r"[\p{P}\p{S}]"
CLITICS = ("n't", "'s", "'m", "'re", "'ve", "'ll", "'d")
_ADDRESS = (
    r"(?i:https?://|www\.)[[!-~]--[<>\x22]]*[A-Za-z0-9/=_#-]"
    r"|[A-Za-z0-9][A-Za-z0-9._+-]{0,63}@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)*+"
)
_HANDLE = rf"(?<!{_WORD})[@#](?=\d*+[\p{{L}}_])(?:{_WORD}|_)++"

_MAX_EXCEPTIONS = 3_000
_MAX_EXCEPTION_PIECES = 8

UNSPACED = regex.compile(_UNSPACED, regex.V1)
"""Matches a letter of a script that is written without spaces."""


class WordRules(BaseModel):
    """Which punctuation stays in a token. The rest is split off.

    Attributes:
        in_words: Characters that join two words, as in `well-known`.
        in_numbers: Characters that join two digits, as in `3.14`.
        clitics: English endings that are split off, as `n't` is from `don't`.
        percent: Keep `%` with its number.
        addresses: Keep URLs and e-mail addresses whole.
        handles: Keep `@name` and `#topic` whole.
        runs: Keep repeated punctuation, such as `...`, whole.
        exceptions: Lower-cased tokens that stay whole in spite of the rules, such as `mr.`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    in_words: str = "'’"
    in_numbers: str = ".,:"
    clitics: tuple[str, ...] = ()
    percent: bool = False
    addresses: bool = False
    handles: bool = False
    runs: bool = False
    exceptions: tuple[str, ...] = ()


class WordSplitter:
    """Applies `WordRules`. Scripts without spaces come out one character at a time."""

    def __init__(self, rules: WordRules) -> None:
        self._pattern = _compile(rules)
        self._exceptions = frozenset(rules.exceptions)

    def __call__(self, chunk: str) -> list[str]:
        """Cut text without white space into pieces that add up to it."""
        pieces = self._pattern.findall(chunk)
        if len(pieces) == 1 or not self._exceptions:
            return pieces
        merged, start = [], 0
        while start < len(pieces):
            end = min(start + _MAX_EXCEPTION_PIECES, len(pieces))
            while end > start + 1 and "".join(pieces[start:end]).lower() not in self._exceptions:
                end -= 1
            merged.append("".join(pieces[start:end]))
            start = end
        return merged


def keeps_punctuation_attached(sentences: Sequence[Sequence[str]]) -> bool:
    """Tell whether the sentences were split at white space only, leaving tokens like `Lisbon,`."""
    text = _spaced(sentences)
    attached = _count(rf"{_WORD}[,.;:!?](?!\S)", text)
    # A few abbreviations, such as `dr.` in transcribed speech, are no sign of that.
    return attached >= len(sentences) / 10 and attached > _count(r"(?<!\S)[,.;:!?，。](?!\S)", text)


def learn_rules(sentences: Sequence[Sequence[str]]) -> WordRules:
    """Find the rules that best reproduce the tokenization of these sentences."""
    text = _spaced(sentences)
    rules = WordRules(
        in_words=_joining_punctuation(text, rf"[{_WORD}--\d]", usual="'’-_"),
        in_numbers=_joining_punctuation(text, r"\d", usual=".,:"),
        clitics=tuple(clitic for clitic in CLITICS if _is_usually_split_off(clitic, text)),
        percent=_count(r"\d%", text) > _count(r"\d %", text),
        addresses=_count(r"https?://", text) >= _count(r"https? :", text),
        handles=_count(r"(?<!\S)[@#]\p{L}", text) * 3 >= _count(r"(?<!\S)[@#] \p{L}", text),
        runs=_count(r"([.!?*-])\1+", text) >= _count(r"([.!?*-])(?: \1)+", text),
    )
    return rules.model_copy(update={"exceptions": _exceptions(sentences, WordSplitter(rules))})


def _compile(rules: WordRules) -> regex.Pattern[str]:
    clitic = _clitic_pattern(rules.clitics)
    guard = f"(?!{clitic})" if clitic else ""
    percent = r"(?:(?<=\d)%)?" if rules.percent else ""
    letters = f"(?:{guard}{_WORD})++"
    joint = (
        rf"(?<=\d){_one_of(rules.in_numbers)}(?=\d)"
        rf"|(?!(?<=\d).\d){guard}{_one_of(rules.in_words)}"
    )
    choices = [
        rules.addresses and _ADDRESS,
        rules.handles and _HANDLE,
        clitic,
        f"{letters}(?:(?:{joint}){letters})*+{percent}",
        rules.runs and r"\.{2,}|[!?]{2,}|-{2,}|\*{2,}|={2,}|_{2,}|…{2,}|—{2,}",
        r"\X",
    ]
    return regex.compile("|".join(choice for choice in choices if choice), regex.V1)


def _one_of(signs: str) -> str:
    """A pattern for any of these characters. Escapes keep a saved model from injecting syntax."""
    codes = "".join(rf"\U{ord(sign):08x}" for sign in sorted(set(signs)))
    return f"[{codes}]" if codes else "(?!)"


def _clitic_pattern(clitics: Sequence[str]) -> str:
    known = "|".join(clitic.replace("'", "['’]") for clitic in CLITICS if clitic in clitics)
    return known and f"(?i:{known})(?!{_WORD})"


def _is_usually_split_off(clitic: str, text: str) -> bool:
    pattern = _clitic_pattern([clitic])
    return _count(f"{pattern}(?<= {'.' * len(clitic)})", text) * 2 > _count(pattern, text)


def _spaced(sentences: Sequence[Sequence[str]]) -> str:
    return "\n".join(map(" ".join, sentences))


def _count(pattern: str, text: str) -> int:
    return len(regex.findall(pattern, text, flags=regex.V1))


def _joining_punctuation(text: str, side: str, usual: str) -> str:
    """The punctuation that stays inside a token when the pattern `side` matches on both sides."""
    text = text.replace("’", "'")
    inside = Counter(regex.findall(f"(?<={side}){_PUNCT}(?={side})", text, regex.V1))
    apart = Counter(regex.findall(f"(?<={side} |{side}(?=')){_PUNCT}(?= {side})", text, regex.V1))
    # Punctuation that is a token often had spaces round it in the raw text, so it weighs less.
    signs = {sign for sign in {*inside, *usual} - {"’"} if inside[sign] * 3 >= apart[sign]}
    return "".join(sorted(signs | {"’"} if "'" in signs else signs))


def _exceptions(sentences: Sequence[Sequence[str]], cut: WordSplitter) -> tuple[str, ...]:
    """The tokens that the rules would split, but that the corpus mostly keeps whole."""
    lowered = [[token.lower() for token in sentence] for sentence in sentences]
    whole = Counter(token for sentence in lowered for token in sentence)
    cuts = {token: tuple(cut(token)) for token in whole if not UNSPACED.search(token)}
    cuts = {token: cuts[token] for token in cuts if 1 < len(cuts[token]) <= _MAX_EXCEPTION_PIECES}
    apart: Counter[tuple[str, ...]] = Counter()
    wanted, openings = set(cuts.values()), {pieces[:2] for pieces in cuts.values()}
    for sentence in lowered:
        for start, opening in enumerate(pairwise(sentence)):
            if opening in openings:
                ends = range(start + 2, start + _MAX_EXCEPTION_PIECES + 1)
                apart.update(wanted & {tuple(sentence[start:end]) for end in ends})
    # A token that occurs in only one sentence may be someone's address, so it is not saved.
    doc_freq = Counter(token for sentence in set(map(tuple, lowered)) for token in set(sentence))
    kept = [token for token, _ in whole.most_common() if token in cuts and doc_freq[token] > 1]
    return tuple(token for token in kept if whole[token] > apart[cuts[token]])[:_MAX_EXCEPTIONS]
