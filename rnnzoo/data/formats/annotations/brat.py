"""brat's standoff format: a `.txt` file with an `.ann` file of the same name."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from rnnzoo.data import files
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Row, Stream, Table
from rnnzoo.errors import UserError, shown

_TEXT_BOUND = re.compile(r"T\S*\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\t(.*))?")
_OTHER_ANNOTATION = re.compile(r"([REAMN]\d\S*|\*|#\S*)\t")

_Span = dict[str, Any]


def open_table(paths: Sequence[files.PathLike], name: str, encoding: str, report: Report) -> Table:
    """One row for each `.ann` file."""

    def rows() -> Iterator[Row]:
        for number, path in enumerate(paths, 1):
            text = files.or_raise(files.text_or_error(Path(path).with_suffix(".txt"), encoding))
            spans = list(_spans(path, text, encoding, report))
            # brat counts a byte-order mark, which reading has removed.
            is_shifted = not _are_quoted(spans, text) and _are_quoted(spans, f" {text}")
            yield number, [f" {text}" if is_shifted else text, spans]

    places = list(map(files.display_name, paths))
    return Table(name, "brat", Stream(rows()), ["text", "spans"], task="tagging", places=places)


def _are_quoted(spans: list[_Span], text: str) -> bool:
    quoting = (span for span in spans if span.get("text"))
    return all(
        text[span["start"] : span["end"]].split() == span["text"].split() for span in quoting
    )


def _spans(path: files.PathLike, text: str, encoding: str, report: Report) -> Iterator[_Span]:
    for number, line in enumerate(files.lines(path, encoding), 1):
        place = f"{files.display_name(path)}:{number}"
        if match := _TEXT_BOUND.fullmatch(line.lstrip()):
            yield from _fragments(match, text, place, report)
        elif _OTHER_ANNOTATION.match(line):
            report.skip("relations, events, attributes and notes", place)
        elif line.strip():
            raise UserError(
                f"{place}: {shown(line)} is no brat annotation. An entity is written as "
                "'T1\\tPER 0 3\\tAda', with tabs."
            )


def _fragments(match: re.Match[str], text: str, place: str, report: Report) -> Iterator[_Span]:
    """A discontinuous entity's spans. Fragments that only a line break parts are joined again."""
    label, offsets, quoted = match.groups()
    fragments = sorted(tuple(map(int, pair.split())) for pair in offsets.split(";"))
    if not any(text[end:start].strip() for (_, end), (start, _) in pairwise(fragments)):
        yield {"start": fragments[0][0], "end": fragments[-1][1], "label": label, "text": quoted}
        return
    report.count("Read the fragments of a discontinuous entity as entities of their own", place)
    yield from ({"start": start, "end": end, "label": label} for start, end in fragments)
