"""The options of a seq2seq model's `predict`."""

from typing import Self

from pydantic import Field, PrivateAttr, model_validator

from rnnzoo.target_lengths import MAX_TARGET_TOKENS
from rnnzoo.tasks.base import PredictOptions
from rnnzoo.tasks.options import MAX_PIPELINE_BEAM_SIZE


class Seq2SeqOptions(PredictOptions):
    beam_size: int | None = Field(None, ge=1, le=MAX_PIPELINE_BEAM_SIZE, description="The beam.")
    max_length: int | None = Field(
        None, ge=1, le=MAX_TARGET_TOKENS, description="The most tokens to write."
    )
    nbest: int = Field(0, ge=0, le=MAX_PIPELINE_BEAM_SIZE, description="Add this many best texts.")
    temperature: float | None = Field(
        None, ge=0, le=100, description="Sample at this temperature, in place of searching."
    )
    seed: int | None = Field(None, ge=0, description="The same one gives a text the same sample.")

    _first_row: int = PrivateAttr(0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.temperature is None and self.seed is not None:
            raise ValueError("seed has no effect here: it applies only with temperature.")
        if self.temperature is not None and (self.nbest or self.beam_size not in (None, 1)):
            raise ValueError(
                "With a temperature, leave out nbest and beam_size. For several samples, give "
                "a text several times."
            )
        return self

    @property
    def first_row(self) -> int:
        return self._first_row

    def for_texts(self, begin: int, end: int) -> Self:
        options = self.model_copy()
        options._first_row = begin
        return options
