"""Text as a model's input: a tokenizer, and the features that turn its tokens into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rnnzoo.data.examples import Corpus
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.errors import UserError, shown
from rnnzoo.features import FEATURES, FITTED_FEATURES
from rnnzoo.features.base import Feature, Sentences
from rnnzoo.features.input_kind import InputKind
from rnnzoo.features.inputs import Inputs
from rnnzoo.features.options import FeatureOptions
from rnnzoo.text.tokenizers import Tokenizer


@dataclass(frozen=True)
class TextInput(InputKind):
    hparam = "vocab_size"

    tokenizer: Tokenizer
    features: Sequence[Feature] = ()
    max_tokens: int = MAX_TOKENS

    @classmethod
    def fit(
        cls, corpus: Corpus, options: FeatureOptions, notes: list[str], start: Self | None
    ) -> tuple[Self, Sentences]:
        """`start` has at least the tokenizer. Its features gain the new words."""
        assert start is not None
        sentences = start.parse_all(corpus.examples)
        extra = start.tokenizer.other_tokens(sentences)
        for_fitting = [*sentences, extra] if extra else sentences
        kinds = set(map(type, start.features))
        wanted = (each for each in FITTED_FEATURES if each.is_wanted(options) and each not in kinds)
        features = [each.fit(for_fitting, options, notes) for each in wanted]
        extended = [feature.extended(for_fitting, options) for feature in start.features]
        return replace(start, features=[*features, *extended]), sentences

    def parse(self, value: Any, place: str) -> Sequence[str]:
        """The tokens that a model reads of a raw text, or of a list of tokens."""
        is_list = isinstance(value, list | tuple | np.ndarray)
        if not (isinstance(value, str) or is_list and all(isinstance(t, str) for t in value)):
            raise UserError(f"{place}: expected a text or a list of tokens, got {shown(value)}.")
        given = value if isinstance(value, str | tuple) else list(map(str, value))
        tokens = self.tokenizer.read(given)
        if len(tokens) > self.max_tokens:
            raise UserError(
                f"{place}: {len(tokens):,} tokens, but the limit is {self.max_tokens:,}. Split it."
            )
        return tokens

    def encoded(self, parsed: Sentences, counted: int | None = None) -> Inputs:
        """Word frequencies, for word dropout, are counted in the first `counted` sentences."""
        return Inputs(self.features, parsed, counted)

    def hparams(self) -> dict[str, Any]:
        return {key: x for feature in self.features for key, x in feature.hparams().items()}

    def to_json(self) -> dict[str, Any]:
        features = {key: x for feature in self.features for key, x in feature.to_json().items()}
        tokenizer = self.tokenizer.to_json()
        return {"tokenizer": tokenizer, "features": features, "max_tokens": self.max_tokens}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        features = [found for kind in FEATURES if (found := kind.from_json(saved["features"]))]
        tokenizer = Tokenizer.from_json(saved["tokenizer"])
        return cls(tokenizer, features).limited_to(saved["max_tokens"])

    def __str__(self) -> str:
        return f"Tokenizer: {self.tokenizer.kind}"

    def with_features(self, *more: Feature) -> Self:
        return replace(self, features=[*self.features, *more])

    def for_refit(self) -> Self:
        return replace(self, features=[each for each in self.features if each.is_pretrained])

    def limited_to(self, steps: int | None) -> Self:
        return replace(self, max_tokens=min(self.max_tokens, steps or MAX_TOKENS))

    @property
    def is_precomputed(self) -> bool:
        return any(feature.is_precomputed for feature in self.features)
