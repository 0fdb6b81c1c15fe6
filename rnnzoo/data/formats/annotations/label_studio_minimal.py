"""Label Studio's JSON-MIN and CSV exports: one flat row for each annotation."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from rnnzoo.data.formats.annotations import label_studio
from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool
from rnnzoo.data.tables.values import is_list, preview, whole_number

_TIMING = ("created_at", "updated_at", "lead_time")
_BOOKKEEPING = {"id", "annotator", "annotation_id", "agreement", *_TIMING}


def _recognises(head: Sequence[Record]) -> bool:
    return any("annotation_id" in record and "annotator" in record for record in head)


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    """A task's rows are adjacent. Its last annotation counts, since none is marked ground truth."""
    tasks = []
    for _, rows in groupby(entries, _task_of):
        task = list(rows)
        done = [entry for entry in task if preview(entry.record.get("annotation_id"))]
        if not done:
            task[0].skip()
            continue
        if len(done) > 1:
            task[0].skip(label_studio.FURTHER_ANNOTATIONS)
        entry = max(done, key=lambda row: whole_number(preview(row.record["annotation_id"])) or 0)
        fields = {k: _unpacked(v) for k, v in _inputs(entry).items() if k not in _BOOKKEEPING}
        answers = {key: _listed(fields[key]) for key in _controls(entry.record)}
        tasks.append(Annotated(entry, fields, answers))
    return label_studio.with_distinct_labels(tasks)


def _task_of(entry: Entry) -> str:
    return preview(entry.record.get("id")) or entry.place


def _controls(record: Record) -> list[Any]:
    """The names of the annotator's fields, which Label Studio calls controls.

    The exporter writes the task's data, its `id`, the controls, and then `annotator`. If the fields
    were sorted, or the data had its own `id`, any field but the text may be a control.
    """
    keys = list(record)
    if "id" not in keys[1:] or "annotator" not in keys[keys.index("id") :]:
        keys = [key for key in keys if key != "text"] if "text" in keys else []
    else:
        keys = keys[keys.index("id") :]
    return [key for key in keys if key not in _BOOKKEEPING]


def _unpacked(value: Any) -> Any:
    """One choice is a text, and several are `{"choices": [...]}`. In CSV that is JSON too."""
    if isinstance(value, str) and value.startswith(('{"choices"', '[{"')):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    is_taxonomy = isinstance(value, list) and len(value) == 1
    labels = label_studio.chosen_labels(value[0] if is_taxonomy else value)
    return value if labels is None else labels


def _listed(value: Any) -> Any:
    return value if is_list(value) else [value] if preview(value) else []


def _inputs(entry: Entry) -> Record:
    label_studio.refuse_addresses(entry.record, entry.place)
    return entry.record


TOOL = Tool("Label Studio", _recognises, _annotated, _inputs, marks_answers=False)
