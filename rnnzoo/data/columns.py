"""Choosing the two columns that a task needs: as told, or else the evident ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rnnzoo.data.column_names import SENTENCE_IDS, known_columns, named_columns, normal
from rnnzoo.data.examples import Task
from rnnzoo.data.options import COLUMN_SETTINGS, ReadOptions
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.text.schemes import alternatives, standard_spelling


@dataclass(frozen=True)
class Columns:
    """What there is to choose from.

    Attributes:
        place: The file and its first line that has columns.
        names: The columns' names, or None without a header.
        values: The first values of each column.
    """

    place: str
    names: list[str] | None
    values: list[Sequence[str]]

    def describe(self, index: int) -> str:
        """Name a column for the user, by its number and its name or first value."""
        if self.names:
            return f"{index + 1} ({shown(self.names[index], 40)})"
        return f"{index + 1} (starting {shown(next(iter(self.values[index]), ''), 40)})"


def choose_columns(columns: Columns, task: Task, options: ReadOptions) -> tuple[int, int]:
    """Give the indices of the input's column and the answer's.

    A column that the user chose comes first, then a well-known name, then what the values show.

    Raises:
        UserError: A chosen column does not exist, or the choice is not evident.
    """
    settings = COLUMN_SETTINGS[task]
    chosen = [_told(columns, setting, getattr(options, setting)) for setting in settings]
    if chosen[0] is not None and chosen[0] == chosen[1]:
        raise UserError(
            f"{columns.place}: `{settings[0]}` and `{settings[1]}` are both column "
            f"{columns.describe(chosen[0])}. Choose two different columns."
        )
    for side, setting in enumerate(settings):
        known = [i for i in known_columns(columns.names or [], setting) if i not in chosen]
        if chosen[side] is None and len(known) == 1:
            chosen[side] = known[0]

    given, answer = chosen
    free = [index for index in _useful(columns, task) if index not in chosen]
    evident = _evident_tagging if task == "tagging" else _evident_texts
    if given is None or answer is None:
        given, answer = evident(columns.values, free, given, answer)
        if task == "classification" and chosen == [None, None] and len(free) == 2:
            given, answer = _text_and_label(columns.values, *free)
    if given is None or answer is None:
        unclear = [f"`{s}`" for s, i in zip(settings, (given, answer), strict=True) if i is None]
        listed = ", ".join(map(columns.describe, range(min(len(columns.values), 20))))
        raise UserError(
            f"{columns.place}: cannot tell which columns to use. Set {' and '.join(unclear)} to a "
            f"name or a number. The columns are {listed}."
        )
    return given, answer


def describe_choice(columns: Columns, task: Task, chosen: tuple[int, int]) -> str:
    """Say which columns were taken."""
    pairs = zip(COLUMN_SETTINGS[task], chosen, strict=True)
    return " and ".join(f"`{setting}` {columns.describe(index)}" for setting, index in pairs)


def holds_entity_tags(values: Sequence[str]) -> bool:
    """Tell whether nearly all of a column's values are entity tags, `O` or partial labels."""
    tags = [tag for value in values for part in value.split() for tag in alternatives(part) or ()]
    sure = any(tag == "O" or len(tag) > 1 for tag in tags if standard_spelling(tag))
    return sure and sum(bool(standard_spelling(tag)) for tag in tags) >= 0.8 * len(tags)


def _told(columns: Columns, setting: str, value: int | str | None) -> int | None:
    if value is None:
        return None
    found = named_columns(columns.names or [], value) if isinstance(value, str) else []
    if len(found) == 1:
        return found[0]
    start, count = f"{columns.place}: `{setting}` is {shown(value)}, but", len(columns.values)
    if found:
        raise UserError(f"{start} several columns have that name. Give a number.")
    if isinstance(value, int) or re.fullmatch(r"[0-9]{1,9}", value):
        if not 1 <= int(value) <= count:
            raise UserError(f"{start} the columns are numbered 1 to {count}. Choose one of those.")
        return int(value) - 1
    if columns.names is None:
        raise UserError(f"{start} the columns have no names. Give a number from 1 to {count}.")
    raise UserError(f"{start} no column has that name. {suggest(value, columns.names)}")


def _useful(columns: Columns, task: Task) -> list[int]:
    """Leave out columns that are empty, and those that only number or credit the rows."""
    filled = [index for index, values in enumerate(columns.values) if set(values) - {"", "_"}]
    if len(filled) <= 2:
        return filled
    names = [normal(name) for name in columns.names or [""] * len(columns.values)]
    ids = {"id", "index", "idx"} | (SENTENCE_IDS if task == "tagging" else set())
    return [
        index
        for index in filled
        if names[index] not in ids and not _is_bookkeeping(columns.values[index], task)
    ]


def _is_bookkeeping(values: Sequence[str], task: Task) -> bool:
    if all(re.fullmatch(r"[0-9]+([.-][0-9]+)?", value) for value in values):
        return task != "classification" or len(set(values)) == len(values)
    return all(value.startswith(("CC-BY ", "CC0 ")) for value in values)


def _evident_texts(
    values: list[Sequence[str]], free: list[int], given: int | None, answer: int | None
) -> tuple[int | None, int | None]:
    """Take the free columns in order, when there are just as many as are needed."""
    if len(free) != [given, answer].count(None):
        return given, answer
    return free[0] if given is None else given, free[-1] if answer is None else answer


def _text_and_label(values: list[Sequence[str]], first: int, second: int) -> tuple[int, int]:
    """Labels repeat more than texts. Where few rows hide that, they have fewer words."""
    kinds = [len(set(values[index])) for index in (first, second)]
    words = [sum(len(value.split()) for value in values[index]) for index in (first, second)]
    evidence = words if kinds[0] == kinds[1] or (max(kinds) < 5 and words[0] != words[1]) else kinds
    return (second, first) if evidence[0] < evidence[1] else (first, second)


def _evident_tagging(
    values: list[Sequence[str]], free: list[int], given: int | None, answer: int | None
) -> tuple[int | None, int | None]:
    """Take the first free column for tokens, and the last column of entity tags."""
    entities = [index for index in free if holds_entity_tags(values[index])]
    if answer is None and entities:
        answer = entities.pop()
        # A last column of nested entities repeats the types of the one before, more sparsely.
        if entities and _is_sparser_copy(values[answer], values[entities[-1]]):
            answer = entities[-1]
        free = [index for index in free if index != answer]
    if given is None and free:
        given, *free = free
    if len(free) > 1:
        free = [index for index in free if len(set(values[index])) > 1]
    return given, free[0] if answer is None and len(free) == 1 else answer


def _is_sparser_copy(inner: Sequence[str], outer: Sequence[str]) -> bool:
    inner_types, outer_types = ({tag[2:] for tag in tags} - {""} for tags in (inner, outer))
    return bool(inner_types & outer_types) and inner.count("O") > outer.count("O")
