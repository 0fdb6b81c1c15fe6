"""The settings that say how text becomes ids, and how ids become answers."""

from typing import Annotated

from pydantic import Field

from rnnzoo.data.options import ReadOptions
from rnnzoo.declarations import When
from rnnzoo.text.tokenizers import TokenizerKind

_TAGGING = When("task", ("tagging",))
_SEQ2SEQ = When("task", ("seq2seq",))
_WORDS = When("task", ("tagging", "classification"))

MAX_BEAM_SIZE = 100


class TextOptions(ReadOptions):
    tokenizer: TokenizerKind = Field("auto", description="How raw input text is split.")
    target_tokenizer: Annotated[TokenizerKind, _SEQ2SEQ] = Field(
        "auto", description="How targets are split."
    )
    lowercase: bool | None = Field(
        None, description="Look words up in lower case. Unset: yes, if casing is a feature."
    )
    min_count: int = Field(1, ge=1, description="Input words seen less often count as unknown.")
    characters: Annotated[bool | None, _WORDS] = Field(
        None, description="Read each word's spelling too. Unset: yes, if the model can."
    )
    casing: Annotated[bool | None, _WORDS] = Field(
        None, description="Read each word's casing too. Unset: yes, if the model can."
    )
    vectors: Annotated[str | None, _WORDS] = Field(
        None, description="A GloVe, word2vec or fastText text file, read beside the embedding."
    )
    max_vectors: Annotated[int, When("vectors")] = Field(
        200_000, ge=0, description="How many vectors to keep beyond those of the training words."
    )
    constraints: Annotated[bool, _TAGGING] = Field(
        True, description="Allow only tag sequences that are legal in the scheme."
    )
    tag_weights: Annotated[dict[str, Annotated[float, Field(gt=0)]] | None, _TAGGING] = Field(
        None, description="How much missing a tag or an entity type counts, as `{PER: 3}`."
    )
    beam_size: Annotated[int, _SEQ2SEQ] = Field(
        5, ge=1, le=MAX_BEAM_SIZE, description="The beam for predicting and for the final scores."
    )
    length_penalty: Annotated[float, _SEQ2SEQ] = Field(
        1.0, ge=0, le=10, description="A beam ranks by log probability / length ** this."
    )
