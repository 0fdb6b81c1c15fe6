"""The settings that say how text becomes a model's input."""

from typing import Annotated

from pydantic import Field

from rnnzoo.declarations import Section, When
from rnnzoo.text.tokenizers import TokenizerKind

NOT_SEQ2SEQ = When("task", ("seq2seq",), negated=True)
FOR_WHOLE_TEXTS = When("task", ("tagging", "seq2seq"), negated=True)


class FeatureOptions(Section):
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
        None,
        description="Frozen vectors: `hf://OWNER/NAME`, a model's folder, or a GloVe-like file.",
    )
    max_vectors: Annotated[int, When("vectors")] = Field(
        200_000, ge=0, description="How many vectors to keep beyond those of the training words."
    )
    encoder: Annotated[str | None, NOT_SEQ2SEQ] = Field(
        None, description="A frozen transformer under the model: `hf://OWNER/NAME`, or a folder."
    )
    encoder_layers: Annotated[int | None, NOT_SEQ2SEQ] = Field(
        None,
        ge=1,
        description="Transformer layers to use. Unset: two thirds, or all of up to six.",
    )
    ngrams: Annotated[bool | None, FOR_WHOLE_TEXTS] = Field(
        None, description="Ensemble with a linear model of word and letter n-grams. Unset: yes."
    )
    recase: Annotated[float | None, When("task", ("tagging",))] = Field(
        None,
        ge=0,
        le=1,
        description="Share of sentences augmented to lower or upper case. Unset: 0.16.",
    )
