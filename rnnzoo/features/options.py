"""The settings that say how text becomes a model's input."""

from typing import Annotated

from pydantic import Field

from rnnzoo.data.options import ReadOptions
from rnnzoo.declarations import When
from rnnzoo.text.tokenizers import TokenizerKind

NOT_SEQ2SEQ = When("task", ("seq2seq",), negated=True)


class FeatureOptions(ReadOptions):
    tokenizer: TokenizerKind = Field("auto", description="How raw input text is split.")
    lowercase: bool | None = Field(
        None, description="Look words up in lower case. Unset: yes, if casing is a feature."
    )
    min_count: int = Field(1, ge=1, description="Input words seen less often count as unknown.")
    characters: Annotated[bool | None, NOT_SEQ2SEQ] = Field(
        None, description="Read each word's spelling too. Unset: yes, if the model can."
    )
    casing: Annotated[bool | None, NOT_SEQ2SEQ] = Field(
        None, description="Read each word's casing too. Unset: yes, if the model can."
    )
    vectors: Annotated[str | None, NOT_SEQ2SEQ] = Field(
        None, description="A GloVe, word2vec or fastText text file, read beside the embedding."
    )
    max_vectors: Annotated[int, When("vectors")] = Field(
        200_000, ge=0, description="How many vectors to keep beyond those of the training words."
    )
