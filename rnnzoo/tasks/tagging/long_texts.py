"""Splitting a text that is longer than those on which a tagger was trained."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from rnnzoo.features.base import Sentences
from rnnzoo.text.schemes import Span
from rnnzoo.text.sentence_ends import sentence_ends
from rnnzoo.text.spacing import excerpt

LENGTH_QUANTILE = 0.99
"""The quantile of the training examples' lengths up to which a text is read whole."""
DOCUMENT_TOKENS = 200
"""A tagger that was trained on multi-sentence texts of this many tokens can read any length."""

_SAMPLE_SIZE = 1000
_CONTEXT = 30  # Tokens on each side of an uncertain cut, from which the tagger judges it.
_MIN_OPENINGS = 3
_OPENING_SHARE = 0.6


class SentenceSplitting(BaseModel):
    """How a tagger splits long texts.

    Attributes:
        longest: A text of up to this many tokens is read whole.
        groups: Whether the training examples had several sentences each. Sentences are then read
            in groups of up to `longest` tokens, and otherwise one at a time.
        openers: Words that mostly stand first in a training example, such as `Thanks`. They show
            where a sentence begins if the one before it has no final punctuation.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    longest: int = Field(ge=1)
    groups: bool
    openers: list[str]

    @classmethod
    def fit(cls, sentences: Sentences) -> Self | None:
        """None if the examples are whole documents."""
        longest = int(np.quantile(list(map(len, sentences)), LENGTH_QUANTILE, method="higher"))
        sample = sentences[:: len(sentences) // _SAMPLE_SIZE + 1]
        # Weighted by tokens, so that a few documents among many sentences count in full.
        several = sum(len(tokens) for tokens in sample if sentence_ends(tokens))
        groups = several > sum(map(len, sample)) / 2
        if groups and longest >= DOCUMENT_TOKENS:
            return None
        return cls(longest=max(longest, 1), groups=groups, openers=_openers(sentences))

    def extended(self, sentences: Sentences) -> Self | None:
        """The splitting after fine-tuning on these sentences."""
        if (new := self.fit(sentences)) is None:
            return None
        return type(self)(
            longest=max(self.longest, new.longest),
            groups=self.groups or new.groups,
            openers=sorted({*self.openers, *new.openers}),
        )

    @cached_property
    def _opener_set(self) -> frozenset[str]:
        return frozenset(self.openers)

    def cuts(
        self,
        sentences: Sentences,
        entities_in: Callable[[Sentences], Sequence[Sequence[Span]]],
        trusts_punctuation: bool,
    ) -> dict[int, list[int]]:
        """For each long text, the positions of the tokens before which to cut it.

        Args:
            sentences: The texts' tokens.
            entities_in: The tagger. It reads across each uncertain cut, and a cut that falls
                inside an entity is dropped.
            trusts_punctuation: Whether final punctuation always cuts, as the tagger cannot see it.
        """
        ends = {
            row: sentence_ends(tokens, self._opener_set, trusts_punctuation)
            for row, tokens in enumerate(sentences)
            if len(tokens) > self.longest
        }
        uncertain, excerpts = [], []
        for row, found in ends.items():
            edges = [0, *found, len(sentences[row])]
            around = [
                (max(before, cut - _CONTEXT), cut, min(after, cut + _CONTEXT))
                for before, cut, after in zip(edges, edges[1:], edges[2:], strict=False)
                if not found[cut]
            ]
            uncertain += [(row, start, cut) for start, cut, _ in around]
            excerpts += excerpt(sentences[row], [range(start, end) for start, _, end in around])
        for (row, start, cut), entities in zip(uncertain, entities_in(excerpts), strict=True):
            if any(span.start < cut - start < span.end for span in entities):
                del ends[row][cut]
        return {row: self._grouped(list(found), len(sentences[row])) for row, found in ends.items()}

    def _grouped(self, cuts: list[int], length: int) -> list[int]:
        if not self.groups:
            return cuts
        kept = [0]
        for cut, after in pairwise([*cuts, length]):
            if after - kept[-1] > self.longest:
                kept.append(cut)
        return kept[1:]


def _openers(sentences: Sentences) -> list[str]:
    distinct = set(map(tuple, filter(None, sentences)))
    first = Counter(tokens[0] for tokens in distinct)
    anywhere = Counter(token for tokens in distinct for token in tokens)
    return sorted(
        word
        for word, count in first.items()
        if len(word) > 1
        and word.isalpha()
        and word.lower() in anywhere  # So it is not a proper noun.
        and count >= max(_MIN_OPENINGS, _OPENING_SHARE * anywhere[word])
    )
