"""The settings that belong to one task."""

from typing import Annotated, Literal

from pydantic import Field

from rnnzoo.declarations import Section, When
from rnnzoo.text.tokenizers import TokenizerKind

_TAGGING = When("task", ("tagging",))
_SEQ2SEQ = When("task", ("seq2seq",))

MAX_PIPELINE_BEAM_SIZE = 100


class TaskOptions(Section):
    constraints: Annotated[bool, _TAGGING] = Field(
        True, description="Allow only tag sequences that are legal in the scheme."
    )
    tag_weights: Annotated[dict[str, Annotated[float, Field(gt=0)]] | None, _TAGGING] = Field(
        None, description="How much a tag or an entity type counts, as `{PER: 3}`."
    )
    class_weights: Annotated[
        dict[str | int, Annotated[float, Field(gt=0, allow_inf_nan=False)]]
        | Literal["balanced"]
        | None,
        When("task", ("classification",)),
    ] = Field(None, description="How much each class's examples count, as `{spam: 3}`.")
    target_tokenizer: Annotated[TokenizerKind, _SEQ2SEQ] = Field(
        "auto", description="How targets are split."
    )
    copying: Annotated[bool | None, _SEQ2SEQ] = Field(
        None,
        description="Copy from the source. Unset: with attention, if both sides are cut alike.",
    )
    beam_size: Annotated[int, _SEQ2SEQ] = Field(
        5,
        ge=1,
        le=MAX_PIPELINE_BEAM_SIZE,
        description="The beam for predicting and for the final scores.",
    )
    length_penalty: Annotated[float, _SEQ2SEQ] = Field(
        1.0, ge=0, le=10, description="A beam ranks by log probability / length ** this."
    )
