"""The records that annotation tools export, as plain fields. Unfinished tasks are left out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from rnnzoo.data.report import Report
from rnnzoo.errors import UserError

Record = Mapping[Any, Any]

_VERDICTS = ("accept", "reject", "ignore")
_ANSWER_NAMES = ("label", "labels", "spans", "entities", "tags")
_UNLABELLED = "tasks that nobody has labelled"


class Fields(NamedTuple):
    """A record's values, and what a field that it lacks stands for.

    In a task that someone has finished, that is an empty list: they found nothing to mark.
    """

    values: Record
    missing: Any = None


Converter = Callable[[Record, str, Report], Fields | None]


def converter(head: Sequence[Record]) -> Converter:
    """Choose by the fields that each tool writes."""
    if any(isinstance(r.get("data"), Mapping) and _annotations(r) is not None for r in head):
        done = [each for record in head for each in _annotations(record) or []]
        results = [result for each in done for result in _get(each, "result") or []]
        controls = {str(_get(r, "from_name")) for r in results if _get(r, "type") == "choices"}
        return partial(_label_studio, len(controls) > 1)
    if any("annotation_id" in record and "annotator" in record for record in head):
        return _label_studio_minimal
    verdicts = [record["answer"] for record in head if "answer" in record]
    is_prodigy = all(isinstance(verdict, str) and verdict in _VERDICTS for verdict in verdicts)
    if is_prodigy and verdicts and any({"spans", "label", "accept"} & set(r) for r in head):
        return _prodigy
    return _plain


def _plain(record: Record, place: str, report: Report) -> Fields | None:
    if set(record) == {"error"}:
        report.skip("lines that `predict` could not answer", place)
        return None
    return Fields(record)


def _prodigy(record: Record, place: str, report: Report) -> Fields | None:
    spans = record.get("spans")
    if "answer" not in record:
        report.skip(_UNLABELLED, place)
    elif record["answer"] != "accept":
        report.skip("tasks that were rejected or ignored", place)
    elif record.get("_view_id") == "ner":
        report.skip("yes-or-no tasks, which say nothing about the rest of their text", place)
    else:
        # Its `tokens` are objects, and the spans count characters anyway.
        values = {k: v for k, v in record.items() if k not in ("answer", "tokens", "options")}
        if isinstance(spans, list):
            values["spans"] = [s for s in spans if _get(s, "answer") in (None, "accept")]
        return Fields(values, [])
    return None


def _label_studio_minimal(record: Record, place: str, report: Report) -> Fields | None:
    if record.get("annotation_id") in (None, ""):
        report.skip(_UNLABELLED, place)
        return None
    return Fields(record, [])


def _label_studio(
    several_choices: bool, record: Record, place: str, report: Report
) -> Fields | None:
    """Of several annotations, the one marked as ground truth counts, or else the last.

    Its choices are the field `label`. With `several_choices`, each has its control's name.
    """
    done = [each for each in _annotations(record) or [] if not _get(each, "was_cancelled")]
    if not done:
        report.skip(_UNLABELLED, place)
        return None
    chosen = next((each for each in done if _get(each, "ground_truth")), done[-1])
    if len(done) > 1:
        report.skip("further annotations of a task, beside its ground truth or its last", place)
    spans, choices = [], {}
    try:
        for result in chosen["result"]:
            value = result.get("value", {})
            if "labels" in value and "start" in value:
                spans.append(value)
            elif "choices" in value and "start" not in value:
                choices[result.get("from_name", "label")] = value["choices"]
        # An answer that came in with the data is not the annotator's, and must not stand for it.
        data = {key: value for key, value in record["data"].items() if key not in _ANSWER_NAMES}
    except (LookupError, TypeError, AttributeError):
        raise UserError(f"{place}: this is no task as Label Studio exports them.") from None
    if choices and not several_choices:
        choices = {"label": choices.popitem()[1]}
    return Fields(data | choices | ({"spans": spans} if spans else {}), [])


def _annotations(record: Record) -> list[Any] | None:
    found = record.get("annotations", record.get("completions"))
    return list(found) if isinstance(found, list | tuple) else None


def _get(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, Mapping) else None
