"""Telling tagging data from classification data."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from rnnzoo.data.column_names import known_columns
from rnnzoo.data.columns import holds_entity_tags
from rnnzoo.data.conll import sentence_column
from rnnzoo.data.examples import Task
from rnnzoo.data.files import extension
from rnnzoo.data.formats import HEAD_LINES, TextFile
from rnnzoo.data.options import COLUMN_SETTINGS, ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.tables import open_table
from rnnzoo.data.values import is_list
from rnnzoo.text.word_rules import UNSPACED


def task_of_options(options: ReadOptions, candidates: Sequence[Task]) -> Task | None:
    """Give the task that the settings imply, when they imply just one."""
    implied = [task for task in candidates if set_for_task(options, task)]
    return implied[0] if len(implied) == 1 else None


def set_for_task(options: ReadOptions, task: Task) -> list[str]:
    """Name the settings in use that apply to this task only."""
    names = [name for name in COLUMN_SETTINGS[task] if getattr(options, name) is not None]
    if task == "tagging":
        names += ["scheme"] * (options.scheme != "auto")
        names += ["partial_labels"] * bool(options.partial_labels)
    return names


def task_of_values(rows: Iterable[Iterable[Any]]) -> Task:
    """Data is for tagging when two fields of most rows hold equally many items, and several."""
    votes = [_lines_up(list(values)) for values in islice(rows, HEAD_LINES)]
    return "tagging" if votes.count(True) > votes.count(False) else "classification"


def task_of_table(file: TextFile, path: Any, options: ReadOptions) -> Task | None:
    """Tagging has one token a row with breaks between sentences, or a tag for each word."""
    if file.format in ("conll", "conllu") or extension(path) in (".conll", ".iob", ".iob2", ".bio"):
        return "tagging"
    table = open_table(file, "tagging", options, Report())
    values = table.columns.values
    rows = list(zip(*values, strict=True))
    if any(map(holds_entity_tags, values)):
        return "tagging"
    if sum(any(map(_is_prose, row)) for row in rows) > len(rows) / 2:
        return task_of_values(rows)
    breaks = "\n".join(line.strip(" \t,;") for line in file.head).strip().count("\n\n")
    has_sentence_ids = len(values) > 2 and sentence_column(table, -1) is not None
    if 0 < breaks < len(rows) - 1 or has_sentence_ids:
        return "tagging"
    # Single words without breaks may be one long sentence, or words to classify.
    names = table.columns.names or rows[0]
    named = all(known_columns(names, setting) for setting in COLUMN_SETTINGS["classification"])
    return "classification" if named else None


def _is_prose(cell: str) -> bool:
    return " " in cell or len(UNSPACED.findall(cell)) > 4


def _lines_up(values: list[Any]) -> bool | None:
    """Tell whether a row has a tag for each token. A row of single words shows nothing."""
    if sum(map(is_list, values)) > 1 or (
        len(values) == 2 and is_list(values[1]) and len(values[1]) > 1
    ):
        return True
    sizes = [len(value) if is_list(value) else len(str(value).split()) for value in values]
    several = [size for size in sizes if size > 1]
    return len(set(several)) < len(several) if several else None
