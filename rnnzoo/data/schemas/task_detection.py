"""Detecting the task from the data, for a model that serves several tasks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, tee
from typing import Any

from rnnzoo.data.answers.multi_hot import MultiHotLabels, are_flags, multi_hot_width
from rnnzoo.data.answers.spans import holds_spans
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schemas.base import ReadContext, Schema
from rnnzoo.data.schemas.labelled import LabelledSchema
from rnnzoo.data.schemas.paired import PairedSchema
from rnnzoo.data.schemas.tagged import TaggedSchema, holds_entity_tags, marks_entities
from rnnzoo.data.schemas.token_rows import sentence_id_columns
from rnnzoo.data.tables.choosing import Chosen
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.headers import columns_of
from rnnzoo.data.tables.table import Row, Table
from rnnzoo.data.tables.values import is_list, preview
from rnnzoo.errors import UserError
from rnnzoo.text.word_rules import UNSPACED


def detect_schema(table: Table, schemas: Sequence[Schema], options: ReadOptions) -> Schema:
    """Pick the schema that the table's format, column names and rows point to.

    Raises:
        UserError: It could serve several of them.
    """
    if len(schemas) == 1:
        return schemas[0]
    by_task = {schema.task: schema for schema in schemas}
    task = table.task
    if task is None:
        columns = sample_columns(table, options)
        task = _tagging_or_classification(columns)
        if "seq2seq" in by_task and task != "tagging" and _are_pairs(columns):
            task = "seq2seq"
    if task not in by_task:
        raise unclear_task(table.name, by_task)
    return by_task[task]


def unclear_task(name: str, tasks: Iterable[str]) -> UserError:
    choices = " or ".join(tasks)
    return UserError(f"{name}: cannot tell what this data is for. Set `task` to {choices}.")


def sample_columns(table: Table, options: ReadOptions) -> Columns:
    """A table's columns before its task is known. A doubtful header counts as an example."""
    lenient = options.model_copy(update={"header": options.header or None})
    return columns_of(table, TaggedSchema(), lenient, None)


def detect_multi_label(
    rows: Iterator[Row], chosen: Chosen, reading: ReadContext
) -> tuple[bool, Iterator[Row]]:
    """Read ahead until an example has several labels. Return whether one has, and all the rows.

    Only lists and multi-hot flags count, since the comma in `a,b` may be part of a label's name.
    """
    columns, answer = chosen.columns, chosen.answer[0]
    has_lists = columns.table.export or any(map(is_list, columns.values[answer]))
    has_flags = len(chosen.answer) > 1 or multi_hot_width(columns.values[answer])
    if not (has_lists or has_flags) or marks_entities(columns, answer):
        return False, rows
    ahead, rows = tee(rows)
    quiet = replace(reading, report=Report())
    cells = (cell for _, cell, _ in LabelledSchema().answered_cells(ahead, chosen, quiet))
    return any(map(_is_no_single_label, cells)), rows


def _is_no_single_label(cell: Any) -> bool:
    if isinstance(cell, MultiHotLabels):
        return len(cell) != 1
    return is_list(cell) and len(set(map(preview, cell)) - {""}) > 1


def _tagging_or_classification(columns: Columns) -> str | None:
    if export := columns.table.export:
        is_tagging = any(marks_entities(columns, index) for index in export.answers)
        return "tagging" if is_tagging else "classification"
    names = columns.names or [texts[0] for texts in columns.texts]
    says_classes = LabelledSchema().names_all_roles(names)
    says_tags = not says_classes and TaggedSchema().names_all_roles(names)
    if any(map(holds_spans, columns.values)):
        return "tagging"
    lengths = _aligned_lengths(columns)
    if not lengths:
        return "classification"
    # Labels such as `e-mail` have the form of entity tags, but have no `O` among them.
    entities = [" ".join(texts).split() for texts in columns.texts if holds_entity_tags(texts)]
    if any("O" in tags for tags in entities) or len(lengths) > 2:
        return "tagging"
    if lengths == {1} and _has_sentences(columns):
        return None if says_classes and not sentence_id_columns(columns.names) else "tagging"
    if says_classes:
        return "classification"
    has_lists = lengths != {1} and any(is_list(values[0]) for values in columns.values)
    if says_tags or has_lists or any(tag.startswith("B-") for tags in entities for tag in tags):
        return "tagging"
    # Single words in a file may be one long sentence, or words to classify.
    return "classification" if lengths == {1} and not columns.table.is_grid else None


def _aligned_lengths(columns: Columns) -> set[int]:
    """The sentence lengths in two columns that align item by item, as tokens and tags do."""
    sizes = [list(map(_length, cells)) for cells in columns.values[:30]]
    is_prose = [
        sum(" " in text or len(UNSPACED.findall(text)) > 4 for text in texts) > len(texts) / 2
        for texts in columns.texts
    ]
    ids = sentence_id_columns(columns.names) if columns.width > 2 else []
    beside_prose = any(prose for index, prose in enumerate(is_prose) if index not in ids)
    found: list[set[int]] = [set()]
    for first, second in combinations(sizes, 2):
        same = [a for a, b in zip(first, second, strict=True) if a == b > 0]
        # Beside a column of free text, single words are ids and labels, not tokens and tags.
        only_words = all(size == 1 for size in same)
        if len(same) >= 0.7 * len(first) and not (only_words and beside_prose):
            found.append(set(same))
    return max(found, key=lambda lengths: (len(lengths), lengths != {1}))


def _length(cell: Any) -> int:
    return len(cell) if is_list(cell) else len(preview(cell).split())


def _has_sentences(columns: Columns) -> bool:
    """Whether ids or empty rows group the rows. An empty row after every row is only spacing."""
    if columns.width > 2 and sentence_id_columns(columns.names):
        return True
    sizes = columns.block_sizes()
    return 1 < len(sizes) < sum(sizes) - 1 or len(sizes) == 2 and sizes[0] > 1


def _are_pairs(columns: Columns) -> bool:
    if export := columns.table.export:
        answers = [columns.values[index] for index in export.answers]
        are_texts = len(answers) == 1 and not any(map(is_list, answers[0]))
        return are_texts and len(set(map(preview, answers[0]))) > max(0.7 * len(answers[0]), 2)
    flag_columns = sum(are_flags(values[1:]) for values in columns.values)
    if flag_columns > 1 or any(map(multi_hot_width, columns.values)):
        return False
    names = columns.names or [texts[0] for texts in columns.texts]
    if PairedSchema().names_all_roles(names):
        return True
    varied = all(len(set(texts)) > 0.7 * len(texts) for texts in columns.texts[:2])
    return varied and not LabelledSchema().names_all_roles(names)
