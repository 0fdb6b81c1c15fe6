"""The sequences that a tagger reads of its inputs, and the mapping of its tags back to them.

It reads most inputs as they are. But a long text is cut into sentences, punctuation that it
never saw is left out so that it can change no entity, and a fine-tuned transformer reads the
tokens that share a subword as one.
"""

import heapq
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from rnnzoo.features.base import Sentences
from rnnzoo.text.schemes import Scheme, Span, encode, spans
from rnnzoo.text.spacing import Sentence, excerpt, gaps_of

PUNCTUATION = ".,?!;:…。，？！"
_MIN_PUNCTUATED = 0.02  # Data counts as punctuated if this share of its sentences are.

Path = tuple[list[str], float]
"""A sequence of tags, and its log probability."""


class Passage(NamedTuple):
    """One sequence that the model reads. Its token n is the input's `starts[n]` to `ends[n]`."""

    row: int
    tokens: Sequence[str]
    starts: Sequence[int]
    ends: Sequence[int]

    def span(self, first: int, after: int, label: Any) -> Span:
        """Map a span of its tokens to a span of the input's."""
        return Span(self.starts[first], self.ends[after - 1], label)


class Passages:
    """The passages of some inputs, in order.

    Args:
        sentences: The inputs' tokens.
        scheme: The scheme of the tags.
        cuts: For some inputs, the positions before which to cut.
        hidden: For some inputs, the positions to leave out.
        covered: Finds a passage's tokens that are to be joined to the one before them.
    """

    def __init__(
        self,
        sentences: Sentences,
        scheme: Scheme,
        cuts: Mapping[int, Sequence[int]],
        hidden: Mapping[int, Collection[int]],
        covered: Callable[[Sequence[str]], Collection[int]] | None = None,
    ) -> None:
        self._sentences, self._scheme = sentences, scheme
        self.all: list[Passage] = []
        self._firsts = [0]
        for row, tokens in enumerate(sentences):
            passages = _passages(row, tokens, cuts.get(row, ()), hidden.get(row, ()))
            self.all += (_joined(p, covered(p.tokens)) for p in passages) if covered else passages
            self._firsts.append(len(self.all))
        self.tokens = [passage.tokens for passage in self.all]

    def numbers(self, row: int) -> range:
        """The numbers of an input's passages."""
        return range(self._firsts[row], self._firsts[row + 1])

    def tags(self, row: int, found: Sequence[list[str]]) -> list[str]:
        """An input's tags, from those of each of its passages.

        Hidden punctuation is tagged `O`, unless it stands inside an entity.
        """
        length = len(self._sentences[row])
        if len(found) == 1 and len(found[0]) == length:
            return found[0]
        pairs = zip(map(self.all.__getitem__, self.numbers(row)), found, strict=True)
        if self._scheme == "plain":
            return [
                tag
                for passage, tags in pairs
                for tag, start, end in zip(tags, passage.starts, passage.ends, strict=True)
                for _ in range(start, end)
            ]
        entities = (passage.span(*x) for passage, tags in pairs for x in spans(tags, self._scheme))
        return encode(entities, length, self._scheme)

    def all_tags(self, found: Mapping[int, list[str]]) -> list[list[str]]:
        """Every input's tags, from those of every passage, by its number."""
        tags = [found[number] for number in range(len(self.all))]
        return [self.tags(row, tags[a:b]) for row, (a, b) in enumerate(pairwise(self._firsts))]

    def best_paths(self, row: int, paths: Mapping[int, Sequence[Path]], count: int) -> list[Path]:
        """An input's `count` best paths, from those of each of its passages, best first.

        The passages are independent, so log probabilities add up. The best paths differ from
        the top one only in the `count - 1` passages where that costs least.
        """
        found = [paths[number] for number in self.numbers(row)]
        margins = {n: each[0][1] - each[1][1] for n, each in enumerate(found) if len(each) > 1}
        best: list[tuple[float, dict[int, int]]] = [(0.0, {})]  # A loss, and the passages' ranks.
        for number in heapq.nsmallest(count - 1, margins, key=margins.__getitem__):
            losses = [found[number][0][1] - log for _, log in found[number]]
            candidates = (
                (loss + more, place, rank)
                for place, (loss, _) in enumerate(best)
                for rank, more in enumerate(losses[: count // (place + 1)])
            )
            best = [
                (loss, best[place][1] | {number: rank} if rank else best[place][1])
                for loss, place, rank in heapq.nsmallest(count, candidates)
            ]
        chosen = ([x[ranks.get(n, 0)] for n, x in enumerate(found)] for _, ranks in best)
        return [
            (self.tags(row, [tags for tags, _ in parts]), sum(log for _, log in parts))
            for parts in chosen
        ]


def unseen_punctuation(sentences: Sentences) -> str:
    """`PUNCTUATION` if the sentences have almost none, as in transcribed speech. Else nothing."""
    punctuated = sum(any(not token.strip(PUNCTUATION) for token in tokens) for tokens in sentences)
    return PUNCTUATION if punctuated < _MIN_PUNCTUATED * len(sentences) else ""


def hidden_positions(tokens: Sequence[str], punctuation: str) -> set[int]:
    return {at for at, token in enumerate(tokens) if token and not token.strip(punctuation)}


def _passages(
    row: int, tokens: Sequence[str], cuts: Sequence[int], hidden: Collection[int]
) -> Iterable[Passage]:
    if not cuts and not hidden:
        return [Passage(row, tokens, range(len(tokens)), range(1, len(tokens) + 1))]
    edges = pairwise([0, *cuts, len(tokens)])
    parts = [[at for at in range(start, end) if at not in hidden] for start, end in edges]
    return (
        Passage(row, part, starts, [start + 1 for start in starts])
        for part, starts in zip(excerpt(tokens, parts), parts, strict=True)
    )


def _joined(passage: Passage, covered: Collection[int]) -> Passage:
    if not covered:
        return passage
    tokens, gaps = passage.tokens, gaps_of(passage.tokens)
    firsts = [at for at in range(len(tokens)) if at not in covered]
    edges = list(pairwise([*firsts, len(tokens)]))
    words = ("".join(tokens[first:after]) for first, after in edges)
    return Passage(
        passage.row,
        Sentence(words, gaps=[gaps[first] for first in firsts]),
        [passage.starts[first] for first in firsts],
        [passage.ends[after - 1] for _, after in edges],
    )
