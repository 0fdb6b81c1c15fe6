"""The hyperparameters of each family of models."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rnnzoo.declarations import Search, When
from rnnzoo.hparams.shared import (
    MAX_LAYERS,
    MAX_VOCAB_SIZE,
    MAX_WIDTH,
    WITH_IDS,
    WITH_TAGS,
    Activation,
    Common,
    ExampleHead,
    OneWayStack,
    PoolingMode,
    Stack,
    TokenInputs,
)

Scoring = Literal["luong", "bahdanau"]

_HIDDEN = When("num_layers", tuple(range(1, MAX_LAYERS + 1)))


class MLPHparams(ExampleHead, TokenInputs):
    num_layers: Annotated[int, Search(choices=(1, 2, 3))] = Field(
        1, ge=0, le=MAX_LAYERS, description="Number of hidden layers."
    )
    units: Annotated[int, _HIDDEN, Search(choices=(64, 128, 256, 512))] = Field(
        256, ge=1, le=MAX_WIDTH, description="Width of a hidden layer."
    )
    activation: Annotated[Activation, _HIDDEN, Search(choices=("relu", "tanh", "elu"))] = Field(
        "relu", description="The hidden layers' activation."
    )
    pooling: Annotated[Literal["concat", "mean", "max", "attention"], WITH_IDS] = Field(
        "concat", description="How tokens' vectors become one. `rnnzoo train` uses mean."
    )
    sequence_length: Annotated[int | None, WITH_IDS, When("pooling", ("concat",))] = Field(
        None, ge=1, le=100_000, description="Most tokens in a row. Longer rows are refused."
    )

    @model_validator(mode="after")
    def _check_sequence_length(self) -> Self:
        if self.vocab_size and self.pooling == "concat" and self.sequence_length is None:
            raise ValueError("Concatenating needs sequence_length. Give it, or use pooling='mean'.")
        return self


class TaggerHparams(Stack, TokenInputs):
    mask_value: Annotated[float | None, When("input_dim")] = Field(
        None,
        description="The input value that marks a padded step. Without it, every step is real.",
    )
    num_tags: int | None = Field(None, ge=1, le=10_000, description="Number of tags.")
    constraints: Annotated[Any, WITH_TAGS] = Field(
        None, description="Legal moves: the tags' names, a matrix, or `rnnzoo.crf.Constraints`."
    )
    tag_weights: Annotated[Any, WITH_TAGS] = Field(
        None, description="For each tag, how much it counts, as a class weight does."
    )


class RecurrentHparams(ExampleHead, TaggerHparams):
    pooling: Annotated[
        PoolingMode,
        When("num_tags", (None,)),
        Search(choices=("max", "mean", "last", "attention")),
    ] = Field(
        "max",
        description="How a sequence's states become one vector. Regression on readings uses last.",
    )

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        implied = super().implied(given)
        forecasts = {**implied, **given}.get("input_dim") and given.get("num_outputs")
        return implied | ({"pooling": "last"} if forecasts else {})


class LanguageModelHparams(OneWayStack, Common):
    vocab_size: int = Field(
        ge=2, le=MAX_VOCAB_SIZE, description="Number of token ids, with the padding id 0."
    )
    units: Annotated[int, Search(choices=(128, 256, 384, 512))] = Field(
        384, ge=1, le=MAX_WIDTH, description="Width of the state."
    )
    num_layers: Annotated[int, Search(choices=(1, 2))] = Field(
        1, ge=1, le=MAX_LAYERS, description="Number of recurrent layers."
    )
    tie_embeddings: bool = Field(
        False, description="Score each next id by its own embedding, which spares a second table."
    )


class Seq2SeqHparams(Stack, Common):
    vocab_size: int = Field(
        ge=2, le=MAX_VOCAB_SIZE, description="Number of source ids, with the padding id 0."
    )
    target_vocab_size: int = Field(
        ge=5,
        le=MAX_VOCAB_SIZE,
        description="Number of target ids, with 0 padding, 1 unknown, 2 start and 3 end.",
    )
    num_layers: Annotated[int, Search(choices=(1, 2))] = Field(
        2, ge=1, le=MAX_LAYERS, description="Number of layers in the encoder, and in the decoder."
    )
    label_smoothing: float = Field(
        0.1, ge=0, lt=1, description="Share of a label spread over all target ids."
    )


class AttentionHparams(Seq2SeqHparams):
    attention: Annotated[Scoring, Search(choices=("luong", "bahdanau"))] = Field(
        "luong", description="The attention score: multiplicative or additive."
    )
    input_feeding: bool = Field(
        False, description="Feed each step's attention output to the next step. It is slower."
    )
    monotonic: bool = Field(
        False, description="Favour attention that moves forwards, as in spelling. It is slower."
    )
    copy_ids: Any = Field(
        None, description="Turns copying on: for each source id, the same token's target id, or 0."
    )

    @model_validator(mode="after")
    def _check_copy_ids(self) -> Self:
        if self.copy_ids is not None:
            ids = np.asarray(self.copy_ids)
            is_legal = ids.dtype.kind in "iu" and ids.shape == (self.vocab_size,)
            if not is_legal or ids.min() < 0 or ids.max() >= self.target_vocab_size:
                raise ValueError(
                    "copy_ids must hold a target id, or 0, for each of the source ids."
                )
        return self
