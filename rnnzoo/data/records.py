"""Examples that come one record at a time: JSON Lines, fastText lines, and data in memory."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from rnnzoo.data.columns import Columns, choose_columns, describe_choice
from rnnzoo.data.examples import Example, Labelled, Pair, Tagged, Task, content
from rnnzoo.data.formats import HEAD_LINES, TextFile
from rnnzoo.data.options import COLUMN_SETTINGS, ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.values import is_list
from rnnzoo.errors import UserError, shown

Record = tuple[dict[Any, Any], str]
"""Values by name, or by index where they have no names, and their place."""

TASK_OF: dict[type, Task] = {Tagged: "tagging", Labelled: "classification", Pair: "seq2seq"}

_LABEL = "__label__"


def json_records(file: TextFile) -> Iterator[Record]:
    """Parse one JSON object or array on each line. Numbers stay as they are written."""
    for number, line in enumerate(file.lines, 1):
        place = f"{file.name}:{number}"
        if not line.strip():
            continue
        try:
            value = json.loads(line, parse_int=str, parse_float=str)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "Nested too deeply"
            raise UserError(
                f"{place}: {shown(line)} is not JSON ({cause}). Write one whole JSON object on "
                "each line."
            ) from None
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            raise UserError(f"{place}: found a list of objects. Write one object on each line.")
        yield _fields(value, place), place


def memory_records(items: Iterable[Any], task: Task | None = None) -> Iterator[Record]:
    """Number the tuples, dicts or examples that a Python caller gave."""
    for number, item in enumerate(items, 1):
        place = f"example {number}"
        if isinstance(item, Example):
            if task not in (None, TASK_OF[type(item)]):
                raise UserError(
                    f"{place} is for {TASK_OF[type(item)]}, but the task is {task}. Set `task`."
                )
            place = item.place or place
            item = content(item)
        yield _fields(item, place), place


def fasttext_values(file: TextFile) -> Iterator[tuple[object, object, str]]:
    """Give the text, the labels and the place of each line such as `__label__spam Buy now`."""
    for number, line in enumerate(file.lines, 1):
        if words := line.split():
            labels = [word.removeprefix(_LABEL) for word in words if word.startswith(_LABEL)]
            text = " ".join(word for word in words if not word.startswith(_LABEL))
            yield text, labels, f"{file.name}:{number}"


def record_values(
    records: Iterator[Record], task: Task, options: ReadOptions, report: Report
) -> Iterator[tuple[object, object, str]]:
    """Give each record's input, answer and place. The first record settles the fields."""
    head = list(islice(records, HEAD_LINES))
    if not head:
        return
    keys = list(head[0][0])
    told = any(getattr(options, setting) is not None for setting in COLUMN_SETTINGS[task])
    if told or keys != [0, 1]:
        names = [str(key) for key in keys] if keys != list(range(len(keys))) else None
        values = [[_preview(fields.get(key)) for fields, _ in head] for key in keys]
        columns = Columns(head[0][1], names, list(values))
        chosen = choose_columns(columns, task, options)
        report.note(f"{columns.place}: took {describe_choice(columns, task, chosen)}.")
        keys = [keys[index] for index in chosen]
    for fields, place in chain(head, records):
        is_longer = 0 in fields and len(fields) != len(head[0][0])
        if is_longer or keys[0] not in fields or keys[1] not in fields:
            raise UserError(
                f"{place}: found {_outline(fields)}, but the first example has "
                f"{_outline(head[0][0])}. Give every example the same fields."
            )
        yield fields[keys[0]], fields[keys[1]], place


def _fields(item: Any, place: str) -> dict[Any, Any]:
    """Name the values of a record. An inner object's are named as in `translation.en`."""
    if is_list(item):
        return dict(enumerate(item))
    if not isinstance(item, Mapping) or not item:
        raise UserError(
            f"{place}: expected an input with its answer, but found {shown(item)}. Give a pair "
            "such as (text, label), or named fields."
        )
    fields = {}
    for key, value in item.items():
        if isinstance(value, Mapping) and value:
            fields.update({f"{key}.{inner}": value[inner] for inner in value})
        else:
            fields[str(key)] = value
    return fields


def _outline(fields: dict[Any, Any]) -> str:
    return f"{len(fields)} values" if 0 in fields else f"the fields {shown(list(fields))}"


def _preview(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(str, value[:100]))
    return "" if value is None else str(value)
