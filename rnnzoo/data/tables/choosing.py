"""Choosing a task's columns: by settings, by the saved layout, by names, and last by values."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from rnnzoo.data.layout import Layout
from rnnzoo.data.options import Column, ReadOptions
from rnnzoo.data.tables.annotators import annotators_answer
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.headers import columns_called
from rnnzoo.data.tables.roles import Choice, ColumnRules, plain_name
from rnnzoo.data.tables.table import GRID_FORMATS, Row
from rnnzoo.errors import UserError, shown, suggest

_ROW_IDS = ("id", "index", "idx", "unnamed_0")


class Cells(NamedTuple):
    """A row's input and answer, and its place for messages."""

    text: Any
    answer: Any
    place: str


@dataclass(frozen=True)
class Chosen:
    """The column indices that each setting resolved to, in the order of the task's roles."""

    columns: Columns
    indices: dict[str, list[int]]

    @property
    def input(self) -> list[int]:
        return list(self.indices.values())[0]

    @property
    def answer(self) -> list[int]:
        return list(self.indices.values())[1]

    def ends_with_text(self, rules: ColumnRules) -> bool:
        """Whether the last column is free text, so that extra cells can only be more of it."""
        return not rules.has_token_rows and self.columns.width - 1 in self.input

    def cells(self, rows: Iterable[Row]) -> Iterator[Cells | None]:
        """Each row's chosen cells, or None for an empty row. Multi-hot columns come as one list."""
        columns, texts, answers = self.columns, self.input, self.answer
        place, (answer, *others) = columns.table.place, answers
        is_simple = not (texts[1:] or others or columns.header_row or columns.list_columns)
        for row in rows:
            number, cells = row
            if not cells:
                yield None
            elif is_simple:  # A fast path for the millions of rows of a tagged corpus.
                yield Cells(cells[texts[0]], cells[answer], place(number))
            else:
                values = [columns.cell(row, index) for index in answers]
                yield Cells(
                    columns.joined(row, texts), values if others else values[0], place(number)
                )

    def describe(self) -> str:
        parts = [
            f"`{setting}` {' + '.join(map(self.columns.describe, indices))}"
            for setting, indices in self.indices.items()
        ]
        has_no_header = self.columns.table.is_grid and not self.columns.names
        return " and ".join(parts) + ", with no header" * has_no_header

    def saved(self) -> dict[str, list[Column]]:
        """The columns for the `Layout`: by name if unique, so that later files may reorder them."""
        names = self.columns.names or []
        return {
            setting: [
                names[i] if names and names[i] and names.count(names[i]) == 1 else i + 1
                for i in indices
            ]
            for setting, indices in self.indices.items()
        }


def choose_columns(
    columns: Columns, rules: ColumnRules, options: ReadOptions, saved: Layout | None
) -> Chosen:
    """Find the columns for each of a task's roles.

    Raises:
        UserError: A column that the user chose does not exist, or the choice is not evident.
    """
    settings = [role.setting for role in rules.roles]
    indices = known_columns(columns, options, saved)
    for first, second in combinations(settings, 2):
        if set(indices.get(first, ())) & set(indices.get(second, ())):
            raise UserError(
                f"{columns.table.name}: `{first}` and `{second}` are both column "
                f"{columns.describe(indices[second][0])}. Choose two different columns."
            )
    if columns.width < 2:
        raise UserError(
            f"{columns.table.name}: found only one column, in {shown(columns.texts[0][0])}. Put "
            "the input and its answer on each line with a tab between, or give two parallel files."
        )
    export, answer = columns.table.export, rules.answer.setting
    if export and answer not in options.explicit():
        indices[answer] = annotators_answer(columns, export, rules, indices.get(answer, []), saved)
    taken = set(export.answers if export else ()).union(*indices.values())
    choice = tuple(indices[setting][0] if setting in indices else None for setting in settings)
    # If the columns have other names than in training, neither their order nor values may decide.
    is_renamed = bool(saved and saved.names and columns.names)
    guesses = _guess_columns(columns, rules, choice, taken, by_values=not is_renamed)
    for setting, guess in zip(settings, guesses, strict=True):
        if guess and all(_may_take(columns, index, setting, saved) for index in guess):
            indices.setdefault(setting, guess)
    if unclear := [setting for setting in settings if setting not in indices]:
        raise unclear_columns(columns, unclear, saved)
    return Chosen(columns, {setting: indices[setting] for setting in (*settings, *indices)})


def known_columns(
    columns: Columns, options: ReadOptions, saved: Layout | None
) -> dict[str, list[int]]:
    """The columns that the settings choose, and those of the saved layout that this table has."""
    explicit = {
        key: _resolve(columns, key, value) for key, value in options.column_settings().items()
    }
    taken = set().union(*explicit.values())
    earlier = _from_layout(columns, saved) if saved else {}
    return {k: found for k, found in earlier.items() if not taken & set(found)} | explicit


def unclear_columns(columns: Columns, settings: Sequence[str], saved: Layout | None) -> UserError:
    """The error that asks for these settings, and lists the columns to choose from."""
    listed = ", ".join(
        columns.describe(i) if columns.names else f"{i + 1} (starting {shown(texts[0], 40)})"
        for i, texts in enumerate(columns.texts[:20])
    )
    earlier = f" The training data had them in {shown(saved.columns, 200)}." if saved else ""
    if saved and columns.header_row:
        earlier += " If the first row is an example, set `header` to false."
    wanted = " and ".join(f"`{setting}`" for setting in settings)
    return UserError(
        f"{columns.table.name}: cannot tell which columns to use. Set {wanted} to a name or a "
        f"number. The columns are {listed}.{earlier}"
    )


def _resolve(columns: Columns, setting: str, value: Column | list[Column]) -> list[int]:
    """The indices of the columns that a setting gives by name, or by number from 1."""
    if isinstance(value, list):
        return [index for each in value for index in _resolve(columns, setting, each)]
    found = columns_called(columns.names or [], value) if isinstance(value, str) else []
    if len(found) == 1:
        return found
    start, count = f"{columns.table.name}: `{setting}` is {shown(value)}, but", columns.width
    if found:
        raise UserError(f"{start} several columns have that name. Give a number.")
    if isinstance(value, int) or re.fullmatch(r"[0-9]{1,9}", value):
        if not 1 <= int(value) <= count:
            raise UserError(f"{start} the columns are numbered 1 to {count}. Choose one of those.")
        return [int(value) - 1]
    if columns.names is None:
        raise UserError(f"{start} the columns have no names. Give a number from 1 to {count}.")
    hint = (
        "To join columns, give a list: [a, b]." if "," in value else suggest(value, columns.names)
    )
    raise UserError(f"{start} no column has that name. {hint}")


def _from_layout(columns: Columns, saved: Layout) -> Mapping[str, list[int]]:
    """Match the saved columns by name, or by position in a like table with no new names."""
    table, training_names = columns.table, saved.names or []
    same_kind = table.format == saved.format or table.is_grid and saved.format in GRID_FORMATS
    by_position = same_kind and saved.width == columns.width
    by_position |= saved.width is None and table.format != "memory"

    def find(column: Column) -> list[int]:
        if isinstance(column, str) and columns.names:
            return columns_called(columns.names, column)[:1]
        if not by_position:
            return []
        if isinstance(column, str):
            return columns_called(training_names, column)[:1]
        # A layout without a width does not say whether its table had names.
        is_renamed = columns.names and columns.names != training_names and saved.width is not None
        return [column - 1] if column <= columns.width and not is_renamed else []

    found = {key: [find(column) for column in each] for key, each in saved.columns.items()}
    return {key: [f[0] for f in each] for key, each in found.items() if all(each)}


def _may_take(columns: Columns, index: int, setting: str, saved: Layout | None) -> bool:
    """Whether a table that differs from the saved layout may use a column that it does not name."""
    if saved is None:
        return True
    if columns.names and saved.names:  # Training saw this very column, and did not use it.
        return not columns_called(saved.names, columns.names[index])
    return columns.width == 2 or setting not in saved.settings


def _guess_columns(
    columns: Columns, rules: ColumnRules, choice: Choice, taken: set[int], by_values: bool
) -> list[list[int]]:
    """For each role, the columns that their names or values point to. Empty where it is unclear."""
    if columns.are_tuples_of(len(choice)) and not taken:
        return [[index] for index in range(len(choice))]
    flags: list[int] = []
    if None in choice and None in (choice := rules.by_names(columns, choice, taken)):
        free = [index for index in _candidate_columns(columns) if index not in taken | {*choice}]
        if choice[1] is None and (flags := rules.multi_hot_columns(columns, free)):
            free = [index for index in free if index not in flags]
            if len(free) == choice.count(None) - 1:
                choice = (choice[0], flags[0], *choice[2:])
            else:  # The columns of 0 and 1 may be metadata, beside a column of labels.
                flags, by_values = [], False
        if by_values:
            choice = rules.by_values(columns, free, choice)
    text, answer, *others = ([] if index is None else [index] for index in choice)
    return [text, flags or answer, *others]


def _candidate_columns(columns: Columns) -> list[int]:
    """Leave out columns that are empty, and those that only number or credit the rows."""
    nonempty = [index for index, texts in enumerate(columns.texts) if set(texts) - {"", "_"}]
    if len(nonempty) <= 2:
        return nonempty
    names = [plain_name(name) for name in columns.names or [""] * columns.width]
    return [
        i
        for i in nonempty
        if names[i] not in _ROW_IDS and not _are_ids_or_credits(columns.texts[i])
    ]


def _are_ids_or_credits(texts: Sequence[str]) -> bool:
    if all(text.isdecimal() for text in texts):
        return len(set(texts)) == len(texts)
    return all(text.startswith(("CC-BY ", "CC0 ")) for text in texts)
