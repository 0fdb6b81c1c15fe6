"""The schema for text classification, which multi-label and regression extend."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from sys import intern
from typing import ClassVar
from unicodedata import normalize

from rnnzoo.data.answers import multi_hot
from rnnzoo.data.answers.unfinished import refuse_unlabelled_tail
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.base import ReadContext, Schema
from rnnzoo.data.schemas.similar_labels import note_similar_labels
from rnnzoo.data.tables.choosing import Cells, Chosen
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import Choice, Role
from rnnzoo.data.tables.table import Row
from rnnzoo.data.tables.values import (
    is_list,
    is_number,
    items_of,
    preview,
    scalar,
    text_of,
    whole_number,
)
from rnnzoo.errors import UserError, shown

LABEL_SEPARATORS = re.compile(r"\s*[,;|]\s*")

_MANY_NUMBERS = 100
_SCORE = re.compile(r"0\.\d*[1-9]\d*")


def without_decimals(label: str) -> str:
    """`1` for pandas's `1.0`, which is how it writes a whole number in a column that had gaps."""
    return label.partition(".")[0] if whole_number(label) is not None else label


class LabelledSchema(Schema):
    task = "classification"
    input = Role(
        "text_column",
        (
            "text",
            "sentence utterance review message content tweet comment query question body document",
            "input tokens x data",
        ),
    )
    answer = Role(
        "label_column",
        (
            "label labels",
            "class category intent accept choice",
            "sentiment topic target tag tags y",
        ),
    )
    more_settings: ClassVar[tuple[str, ...]] = ("label_names", "multi_label", "empty_labels")
    names_setting: ClassVar[str | None] = "label_names"
    answer_file = "label"
    allows_any_title = True

    def serves(self, task: str) -> bool:
        return task == LabelledSchema.task

    def may_be_header(self, cells: list[str], below: list[list[str]]) -> bool | None:
        """Yes for a known name, or for words above 0/1 columns. Ask if its label never recurs."""
        rows = [row for row in below if len(row) == len(cells)]
        above_flags = (
            multi_hot.are_flags(column) and not multi_hot.are_flags([name])
            for name, *column in zip(cells, *rows, strict=True)
        )
        if self.count_known_names(cells) or sum(above_flags) > 1:
            return True
        singletons = [list(Counter(column).values()).count(1) for column in zip(*rows, strict=True)]
        return None if len(below) >= 4 and any(n <= len(below) / 10 for n in singletons) else False

    def multi_hot_columns(self, columns: Columns, free: list[int]) -> list[int]:
        if not (self.names_setting and columns.names):
            return []
        found = [index for index in free if multi_hot.are_flags(columns.values[index])]
        return found if len(found) > 1 else []

    def by_values(self, columns: Columns, free: list[int], choice: Choice) -> Choice:
        """Of two columns, the labels are the one with fewer distinct values and fewer words."""
        if choice != (None, None) or len(free) != 2:
            return super().by_values(columns, free, choice)
        distinct = [len(set(columns.texts[index])) for index in free]
        words = [len(" ".join(columns.texts[index]).split()) for index in free]
        votes = [(pair[0] > pair[1]) - (pair[0] < pair[1]) for pair in (distinct, words)]
        verdict = votes[0] if max(distinct) >= max(2 * min(distinct), 10) else sum(votes)
        if not verdict:
            return choice
        return (free[0], free[1]) if verdict > 0 else (free[1], free[0])

    def examples(
        self, rows: Iterable[Row], chosen: Chosen, reading: ReadContext
    ) -> Iterator[Example]:
        examples, report, setting = [], reading.report, reading.options.empty_labels
        if setting == "keep" and self.task == LabelledSchema.task:
            raise UserError("With `empty_labels` as keep, set `multi_label` to true.")
        for cell, answer, place in self.answered_cells(rows, chosen, reading):
            if not (text := text_of(cell, place)):
                report.skip("examples with an empty text", place)
            elif setting == "skip" and not preview(answer):
                report.skip("texts that nobody has labelled", place)
            elif (label := self.label(text, answer, place, reading)) is not None:
                examples.append(Example(text, label, place))
        if setting is None:
            are_empty = [example.answer == () for example in examples]
            refuse_unlabelled_tail(examples, are_empty, "label")
        return iter(examples)

    def answered_cells(
        self, rows: Iterable[Row], chosen: Chosen, reading: ReadContext
    ) -> Iterator[Cells]:
        """Each row's chosen cells, with multi-hot flags decoded to labels."""
        found = filter(None, chosen.cells(rows))
        if self.names_setting is None:
            if len(chosen.answer) > 1:
                raise UserError(f"For {self.task}, `label_column` takes one column.")
            yield from found
            return
        _refuse_scores(chosen)
        if reading.options.multi_label is not False:
            _refuse_hash_joined_labels(chosen)
        convert = multi_hot.converter(chosen.columns, chosen.answer, len(reading.names))
        if convert is None:
            yield from found
            return
        if len(chosen.answer) == 1:
            note = "read each place in the lists of 0 and 1 as a label."
            reading.report.note_once(reading.name, note)
        for text, cell, place in found:
            if (labels := convert(cell, place)) is None:
                reading.report.skip("texts that nobody has labelled", place)
            else:
                yield Cells(text, labels, place)

    def label(self, text: str, cell: object, place: str, reading: ReadContext) -> object:
        """The answer in a cell, or None if the example is skipped."""
        items = items_of(cell, place) if is_list(cell) else [scalar(cell, place)]
        labels = self.labels(items, place, reading)
        if len(labels) > 1 and reading.options.multi_label is None:
            raise _ask_for_multi_label(place, f"found several labels, {shown(labels)}")
        if not labels and is_list(cell):
            reading.report.skip("examples with an empty list of labels", place)
        elif not labels:
            raise UserError(
                f"{place}: {shown(text)} has no label. Add one, remove the example, or set "
                "`empty_labels` to skip."
            )
        return intern(",".join(sorted(labels))) if labels else None

    def labels(self, cells: list[str], place: str, reading: ReadContext) -> list[str]:
        """The distinct labels, with ids replaced by names."""
        names = (reading.names(cell.strip(), place) for cell in cells if cell.strip())
        return list(dict.fromkeys(intern(normalize("NFC", name)) for name in names))

    def finalise(self, corpus: Corpus, reading: ReadContext) -> Corpus:
        places: dict[str, str] = {}
        for example in corpus.examples:
            places.setdefault(example.answer, example.place)
        if reading.is_training and reading.options.multi_label is None:
            _refuse_joined_labels(places, reading)
        same = {label: short for label in places if (short := without_decimals(label)) in places}
        if changed := next((label for label in same if same[label] != label), None):
            reading.report.note(f"{places[changed]}: read {changed} as the label {same[changed]}.")
            examples = [replace(e, answer=same.get(e.answer, e.answer)) for e in corpus.examples]
            corpus = replace(corpus, examples=examples)
        note_similar_labels(
            {k: place for k, place in places.items() if same.get(k, k) == k}, reading.report
        )
        return corpus


def refuse_numbers_as_classes(corpus: Corpus) -> None:
    """Ask for the task if the labels look like regression targets."""
    labels = {example.answer for example in corpus.examples}
    if len(labels) >= _MANY_NUMBERS and all(map(is_number, labels)):
        raise UserError(
            f"{corpus.examples[0].place}: the labels are {len(labels):,} different numbers. Set "
            "`task` to regression to predict a number, or to classification if they name classes."
        )


def _refuse_scores(chosen: Chosen) -> None:
    """Refuse lists of probabilities, since each number would become a label of its own."""
    for cell in chosen.columns.values[chosen.answer[0]]:
        items = list(map(preview, cell)) if is_list(cell) else []
        if len(items) > 1 and all(map(is_number, items)) and any(map(_SCORE.fullmatch, items)):
            raise UserError(
                f"{chosen.columns.table.name}: {shown(cell)} holds scores, not labels. Give each "
                "text its labels, or a list of 0 and 1."
            )


def _refuse_hash_joined_labels(chosen: Chosen) -> None:
    """Doccano joins labels with `#`, but they are split only if the header identifies Doccano."""
    labels = set(chosen.columns.texts[chosen.answer[0]]) - {""}
    if joined := min((x for x in labels if "#" in x and set(x.split("#")) <= labels), default=""):
        raise UserError(
            f"{chosen.columns.table.name}: the label {shown(joined)} is made of other labels. Put "
            "commas between them, or set `multi_label` to false if it is a class of its own."
        )


def _refuse_joined_labels(places: dict[str, str], reading: ReadContext) -> None:
    """Ask whether `a,b` is two labels, if `a` and `b` also occur alone or in other labels."""
    parts = {label: LABEL_SEPARATORS.split(label) for label in places}
    counts = Counter(part for each in parts.values() for part in set(each))
    for label, place in places.items():
        if len(pieces := parts[label]) == 1:
            pieces = label.split()
        named = [reading.names(piece, place) for piece in pieces] if len(pieces) > 1 else []
        alone = [name in places for name in named]
        recur = any(alone) and all(counts[piece] > 1 for piece in pieces)
        if named and (all(alone) or recur or named != pieces):
            raise _ask_for_multi_label(place, f"the label {shown(label)} is made of other labels")


def _ask_for_multi_label(place: str, problem: str) -> UserError:
    return UserError(
        f"{place}: {problem}. Set `multi_label` to true if a text may have several, or to false "
        "if each combination is a class of its own."
    )
