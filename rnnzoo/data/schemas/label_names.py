"""Mapping integer tags and labels to their names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rnnzoo.data.files import expanded, lines
from rnnzoo.data.tables.values import whole_number
from rnnzoo.errors import UserError, shown


def listed_names(value: Any, setting: str) -> Any:
    """Turn a file with one name a line, or names with commas between them, into a list."""
    if not isinstance(value, str):
        return value
    if "," in value and not Path(expanded(value)[:255]).is_file():
        return [name.strip() for name in value.split(",")]
    try:
        return "\n".join(line.strip() for line in lines(value)).rstrip().split("\n")
    except UserError as error:
        raise UserError(f"`{setting}` takes a list, or a file of names. {error}") from None


class LabelNames:
    """A mapping from label ids to names. If it is empty, every label is its own name.

    Args:
        names: A list, a mapping from numbers to names or the other way round, or None.
        setting: The setting that messages name.
    """

    def __init__(self, names: Any, setting: str | None) -> None:
        pairs = list(names.items() if isinstance(names, Mapping) else enumerate(names or ()))
        if any(whole_number(str(key)) is None for key, _ in pairs):
            pairs = [(number, name) for name, number in pairs]
        self._names = {whole_number(str(number)): str(name).strip() for number, name in pairs}
        self._spellings, self._setting = set(self._names.values()), setting
        if None in self._names or "" in self._spellings or len(self._names) < len(pairs):
            raise UserError(f"`{setting}` must give one name for each number, got {shown(names)}.")
        self.were_used = False

    def __len__(self) -> int:
        return len(self._names)

    def __call__(self, label: str, place: str) -> str:
        """The name of a number. A label that is already a name stays."""
        number = whole_number(label) if self._names else None
        if number is None or number not in self._names and label in self._spellings:
            return label
        if number not in self._names:
            hint = "-1 marks a file without answers." if number == -1 else "Add its name."
            raise UserError(
                f"{place}: `{self._setting}` has {len(self._names):,} names, and none for "
                f"{number}. {hint}"
            )
        self.were_used = True
        return self._names[number]
