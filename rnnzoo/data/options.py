"""The settings that say how to read a data file."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rnnzoo.data.examples import Task
from rnnzoo.text.schemes import Scheme

Format = Literal["auto", "conll", "conllu", "csv", "tsv", "jsonl", "fasttext"]
Column = int | str | None

COLUMN_SETTINGS: dict[Task, tuple[str, str]] = {
    "tagging": ("token_column", "tag_column"),
    "classification": ("text_column", "label_column"),
    "seq2seq": ("source_column", "target_column"),
}
"""For each task, the settings that choose its input and its answer."""


def _column(what: str) -> Any:
    return Field(default=None, description=f"The column of {what}: a name, or a number from 1.")


class ReadOptions(BaseModel):
    """How to read a data file. The defaults take whatever is evident."""

    model_config = ConfigDict(extra="forbid")

    encoding: str = Field(default="utf-8", description="The files' encoding, such as cp1252.")
    format: Format = Field(default="auto", description="The files' format.")
    header: bool | None = Field(
        default=None, description="Whether the first row names the columns. Unset: as is evident."
    )
    token_column: Column = _column("tokens, for tagging")
    tag_column: Column = _column("tags, for tagging")
    text_column: Column = _column("texts, for classification")
    label_column: Column = _column("labels, for classification")
    source_column: Column = _column("sources, for seq2seq")
    target_column: Column = _column("targets, for seq2seq")
    partial_labels: bool | None = Field(
        default=None,
        description="Read the tag ? as unknown and A|B as either. Unset: among entity tags only.",
    )
    scheme: Literal["auto", Scheme] = Field(default="auto", description="The tag scheme.")

    @field_validator(*(name for pair in COLUMN_SETTINGS.values() for name in pair), mode="before")
    @classmethod
    def _check_column(cls, value: object) -> object:
        is_number = type(value) is int and value >= 1
        if value is None or is_number or (isinstance(value, str) and value.strip()):
            return value
        raise ValueError("must be a column's name, or its number counted from 1")
