"""What Prodigy's `db-out` writes: the incoming task, with the annotator's `answer` added."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from unicodedata import normalize

from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool, field_of, yes_or_no
from rnnzoo.data.tables.values import is_list, preview

_VERDICTS = ("accept", "reject", "ignore")
_TYPICAL_FIELDS = ("spans", "label", "accept", "_view_id")
_YES_OR_NO_SPANS = ("ner", "pos", "spans")


def _recognises(head: Sequence[Record]) -> bool:
    verdicts = [preview(record["answer"]) for record in head if preview(record.get("answer"))]
    is_typical = any(key in record for record in head for key in _TYPICAL_FIELDS)
    return bool(verdicts) and is_typical and all(verdict in _VERDICTS for verdict in verdicts)


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    """If every task asks about the same label, a rejected task is a negative example."""
    tasks = [(entry, _without_display(entry.record)) for entry in entries]
    asked = {_label(task) if _asks_about_label(task) else None for _, task in tasks}
    is_binary = len(asked) == 1 and None not in asked
    for entry, task in tasks:
        verdict = preview(task.pop("answer", None))
        if not verdict:
            entry.skip()
        elif is_binary and verdict != "ignore":
            yield Annotated(entry, task, {"label": yes_or_no(_label(task), verdict == "accept")})
        elif verdict != "accept":
            entry.skip("tasks that were rejected or ignored")
        elif _view(task) in _YES_OR_NO_SPANS:
            entry.skip("yes-or-no tasks, which say nothing about the rest of their text")
        else:
            yield Annotated(entry, task, _answers(task, "tokens" in entry.record))


def _without_display(record: Record) -> dict[str, Any]:
    """Drop fields that only serve the display. Spans use character offsets, not `tokens`."""
    return {key: value for key, value in record.items() if key not in ("tokens", "options")}


def _view(task: Record) -> str:
    """The interface in which the task was answered. For a review, the original interface."""
    view = preview(task.get("_view_id"))
    return preview(task.get("view_id")) if view == "review" else view


def _label(task: Record) -> str:
    return normalize("NFC", preview(task.get("label")))


def _asks_about_label(task: Record) -> bool:
    is_plain = _view(task) in ("", "text", "html") and "accept" not in task and "spans" not in task
    return bool(_label(task)) and (is_plain or _view(task) == "classification")


def _answers(task: Record, has_tokens: bool) -> Record:
    """Spans count as the annotator's only in an interface that edits them, which needs tokens."""
    if _asks_about_label(task):
        return {"label": task["label"]}
    answers = {"accept": task["accept"]} if is_list(task.get("accept")) else {}
    if _view(task) != "choice" and (has_tokens or not answers):
        spans = task["spans"] if is_list(task.get("spans")) else []
        answers["spans"] = [span for span in spans if field_of(span, "answer") in (None, "accept")]
    return answers


TOOL = Tool("Prodigy", _recognises, _annotated)
