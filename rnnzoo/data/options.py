"""The settings that say how to read a data file."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rnnzoo.text.schemes import Scheme

Format = Literal[
    "auto", "conll", "conllu", "csv", "tsv", "json", "jsonl", "fasttext", "parquet", "xlsx"
]
Column = int | str
Names = list[Any] | dict[Any, Any] | str | None

FILE_SETTINGS = ("encoding", "format", "header", "sheet")
"""The settings of the file format, which suit every task. The others belong to a task's schema."""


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
    sheet: str | int | None = Field(default=None, description="A workbook's sheet.")
    token_column: Column | None = _column("tokens, for tagging")
    tag_column: Column | None = _column("tags or character spans, for tagging")
    sentence_column: Column | None = _column("sentence ids, in a table with one token a row")
    text_column: Column | list[Column] | None = _column("texts, or a list of columns to join")
    label_column: Column | list[Column] | None = _column(
        "labels or numbers, or a list of columns of 0 and 1"
    )
    source_column: Column | list[Column] | None = _column("sources, or a list of columns to join")
    target_column: Column | None = _column("targets, for seq2seq")
    tag_names: Names = Field(
        default=None, description="What the tags 0, 1, 2... stand for: a list, or a file of names."
    )
    label_names: Names = Field(default=None, description="The same for labels.")
    multi_label: bool | None = Field(
        default=None,
        description="Whether a text may have several labels. Unset: as lists show, or it asks.",
    )
    empty_spans: Literal["keep", "skip"] | None = Field(
        default=None,
        description="Whether a text without spans has no entities, or is yet to be labelled.",
    )
    empty_labels: Literal["keep", "skip"] | None = Field(
        default=None,
        description="Whether a text without labels has none, or is yet to be labelled.",
    )
    partial_labels: bool | None = Field(
        default=None,
        description="Read the tag ? as unknown and A|B as either. Unset: among entity tags only.",
    )
    scheme: Literal["auto", Scheme] = Field(default="auto", description="The tag scheme.")

    @field_validator("*", mode="before")
    @classmethod
    def _check_column(cls, value: object, info: Any) -> object:
        if value is None or not info.field_name.endswith("_column"):
            return value
        columns = list(value) if isinstance(value, list | tuple) and value else [value]
        for column in columns:
            if not (
                type(column) is int and column >= 1 or isinstance(column, str) and column.strip()
            ):
                raise ValueError("must be a column's name, or its number counted from 1")
        return columns if len(columns) > 1 else columns[0]

    def explicit(self) -> dict[str, Any]:
        """The reading settings that differ from their defaults."""
        return {
            key: value
            for key, declaration in ReadOptions.model_fields.items()
            if (value := getattr(self, key)) != declaration.default
        }

    def column_settings(self) -> dict[str, Column | list[Column]]:
        return {key: value for key, value in self.explicit().items() if key.endswith("_column")}
