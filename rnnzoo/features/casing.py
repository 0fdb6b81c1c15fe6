"""The input `casing`: how each word uses capitals and digits."""

from typing import Any, Self

from rnnzoo.features.base import Encoder, FittedFeature, Sentences
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions

NUM_CASINGS = 8


def casing_of(token: str) -> int:
    """1 lower, 2 title, 3 upper, 4 digits, 5 has a digit, 6 mixed case, 7 other. 0 is padding."""
    if not token.isalpha() and any(map(str.isdigit, token)):
        return 4 if token.isdigit() else 5
    if token.islower():
        return 1
    if token.istitle():
        return 2
    if token.isupper():
        return 3
    return 6 if token.lower() != token else 7


class Casing(FittedFeature):
    setting = "casing"
    hparam = "num_casings"
    on_by_default = True

    @classmethod
    def fit(cls, sentences: Sentences, options: FeatureOptions, notes: list[str]) -> Self:
        return cls()

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self | None:
        return cls() if saved.get("casing") else None

    def to_json(self) -> dict[str, Any]:
        return {"casing": True}

    def hparams(self) -> dict[str, Any]:
        return {"num_casings": NUM_CASINGS}

    def encoder(self, sentences: Rows) -> Encoder:
        ids = sentences.table(casing_of)
        return lambda batch: {"casing": ids[batch.token_indices]}
