"""Label Studio's JSON export: tasks with `data` and `annotations`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool, field_of
from rnnzoo.data.tables.values import is_list
from rnnzoo.errors import UserError, shown

FURTHER_ANNOTATIONS = "further annotations of a task, beside its ground truth or its last"

_ADDRESS = re.compile(
    r"(/data/(upload|local-files)/|(s3|gs|azure-blob)://)\S+|https?://\S+\.txt(\?\S*)?"
)
_TYPED_VALUES = ("rating", "number", "text")


class _TaxonomyLabel(str):
    """The leaf of a taxonomy, which remembers its whole path."""

    path: str

    def __new__(cls, path: Sequence[Any]) -> Self:
        label = super().__new__(cls, path[-1])
        label.path = "/".join(map(str, path))
        return label


def with_distinct_labels(tasks: list[Annotated]) -> Iterator[Annotated]:
    """Use the whole path as the label where taxonomy leaves share a name, such as `other`."""
    lists = [labels for task in tasks for labels in task.answers.values() if is_list(labels)]
    ends = {x.path: x for labels in lists for x in labels if isinstance(x, _TaxonomyLabel)}
    counts = Counter(ends.values())
    for labels in lists if ends else ():
        for at, label in enumerate(labels):
            if isinstance(label, _TaxonomyLabel) and counts[label] > 1:
                labels[at] = label.path
    return iter(tasks)


def chosen_labels(value: Any) -> list[Any] | None:
    """The labels of a Choices or Taxonomy control, or None for any other value."""
    if not isinstance(value, Mapping) or "start" in value:
        return None
    if is_list(value.get("taxonomy")):
        return [_TaxonomyLabel(path) for path in value["taxonomy"]]
    return list(value["choices"]) if is_list(value.get("choices")) else None


def refuse_addresses(data: Record, place: str) -> None:
    """Refuse tasks made with `valueType="url"`, which hold a file's URL in place of its text."""
    text = next(iter(data.values())) if len(data) == 1 else data.get("text")
    if isinstance(text, str) and _ADDRESS.fullmatch(text):
        raise UserError(
            f"{place}: this export holds addresses such as {shown(text)}, not texts. Put each "
            "file's text in place of its address."
        )


def _recognises(head: Sequence[Record]) -> bool:
    return any(isinstance(r.get("data"), Mapping) and _annotations(r) is not None for r in head)


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    """Of several annotations, the one marked as ground truth counts, or else the last."""
    tasks = []
    for entry in entries:
        done = list(filter(_is_finished, _annotations(entry.record) or []))
        if not done:
            entry.skip()
            continue
        if len(done) > 1:
            entry.skip(FURTHER_ANNOTATIONS)
        chosen = next((each for each in done if field_of(each, "ground_truth")), done[-1])
        try:
            answers, typed = _results(chosen["result"])
            fields = {**_data(entry), **typed}
        except (LookupError, TypeError, AttributeError):
            raise UserError(
                f"{entry.place}: this is no task as Label Studio exports them."
            ) from None
        tasks.append(Annotated(entry, fields, answers, tuple(typed)))
    return with_distinct_labels(tasks)


def _is_finished(annotation: Any) -> bool:
    return not (field_of(annotation, "was_cancelled") or field_of(annotation, "skipped"))


def _results(results: Iterable[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The spans and choices, and the ratings, numbers and typed texts, by their controls' names."""
    answers: dict[str, Any] = {}
    typed = {}
    for result in results:
        value, control = result.get("value", {}), result.get("from_name", "label")
        if "start" in value:
            if "labels" in value:
                answers.setdefault("spans", []).append(value)
        elif (labels := chosen_labels(value)) is not None:
            answers[control] = labels
        elif kind := next((key for key in _TYPED_VALUES if key in value), None):
            typed[control] = value[kind]
    return answers, typed


def _data(entry: Entry) -> Record:
    data = entry.record.get("data")
    if not isinstance(data, Mapping):
        raise UserError(f"{entry.place}: this task has no `data`. Mend or remove it.")
    refuse_addresses(data, entry.place)
    return data


def _annotations(record: Record) -> list[Any] | None:
    found = record.get("annotations", record.get("completions"))
    return list(found) if is_list(found) else None


TOOL = Tool("Label Studio", _recognises, _annotated, lambda entry: {**entry.record, **_data(entry)})
