"""The column layout of the training data. It is saved with the model, and guides later files."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from rnnzoo.data.options import Column


class Layout(BaseModel):
    """The columns that were chosen, and the shape of the table that they were chosen from.

    Attributes:
        settings: The reading settings that the user gave, or that the file itself stored.
        columns: For each setting such as `label_column`, the names or numbers that it resolved to.
        names: All the table's column names, or None if it had none.
        width: Its number of columns, or None if that is not known.
        format: Its format.
        extension: Its file's extension.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    settings: dict[str, Any] = {}
    columns: dict[str, list[Column]] = {}
    names: list[str] | None = None
    width: int | None = None
    format: str = ""
    extension: str = ""
