"""spaCy's `cats`: for each label, 1 if the text has it and 0 if not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rnnzoo.data.answers.multi_hot import MultiHotLabels, are_flags, parse_flag
from rnnzoo.data.formats.annotations.tool import Annotated, Entry, Record, Tool, yes_or_no
from rnnzoo.data.tables.values import is_list
from rnnzoo.errors import UserError, shown

_SPAN_FIELDS = ("entities", "ents", "spans")


def _recognises(head: Sequence[Record]) -> bool:
    """Numbers between 0 and 1 are a model's scores, and not labels."""
    values = [value for record in head for value in _cats(record).values()]
    return "label" not in head[0] and are_flags(values)


def _annotated(entries: Iterable[Entry]) -> Iterator[Annotated]:
    """A file with only one label is binary classification."""
    entries = list(entries)
    labels = {label for entry in entries for label in _cats(entry.record)}
    for entry in entries:
        flags = {label: parse_flag(value) for label, value in _cats(entry.record).items()}
        answers = {key: entry.record[key] for key in _SPAN_FIELDS if is_list(entry.record.get(key))}
        if not flags and not answers:
            entry.skip()
            continue
        if None in flags.values():
            raise UserError(
                f"{entry.place}: `cats` holds {shown(entry.record['cats'])}. Give only 0 and 1."
            )
        if len(flags) < len(labels):
            entry.report.count("Took the labels that `cats` leaves out to be 0", entry.place)
        if len(labels) == 1:
            answers["cats"] = [yes_or_no(label, bool(flag)) for label, flag in flags.items()]
        else:
            answers["cats"] = MultiHotLabels(label for label, flag in flags.items() if flag)
        yield Annotated(entry, entry.record, answers)


def _cats(record: Record) -> dict[Any, Any]:
    """Parquet gives None for a label that only other rows have."""
    cats = record.get("cats")
    return {k: v for k, v in cats.items() if v is not None} if isinstance(cats, Mapping) else {}


TOOL = Tool("spaCy", _recognises, _annotated)
