"""From a user's files, or examples in memory, to checked examples."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

from rnnzoo.data import guessing, parallel, records
from rnnzoo.data.columns import choose_columns, describe_choice
from rnnzoo.data.conll import sentences
from rnnzoo.data.examples import Example, Labelled, Task, content
from rnnzoo.data.files import PathLike, display_name
from rnnzoo.data.formats import open_file
from rnnzoo.data.options import COLUMN_SETTINGS, ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.tables import Table, open_table
from rnnzoo.data.tags import settle_tags
from rnnzoo.data.values import examples_from, is_list
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import Scheme

Source = PathLike | Iterable[Any]

_TASK_OF_FORMAT: dict[str, Task] = {
    "conll": "tagging",
    "conllu": "tagging",
    "fasttext": "classification",
}


@dataclass(frozen=True)
class Corpus:
    """What was read.

    Attributes:
        examples: `Tagged`, `Labelled` or `Pair` examples, as the task says; at least one.
        notes: Sentences for the user about what was taken, repaired and skipped.
        scheme: The scheme of the tags, which are all legal in it. None for other tasks.
        partial: Whether some tags are partial labels.
    """

    examples: list[Any]
    notes: list[str]
    scheme: Scheme | None = None
    partial: bool = False


def read(
    source: Source, task: Task, options: ReadOptions, *, scheme: Scheme | None = None
) -> Corpus:
    """Read examples for a task.

    Args:
        source: A file; a folder with `seq.in` and `seq.out` or `label`; two parallel files, as a
            pair or as "a,b"; or examples as tuples, dicts, a data frame or the example classes.
        task: What the examples are for.
        options: How to read them.
        scheme: For dev and test data, the training data's scheme, to which tags are converted.

    Raises:
        UserError: The source is faulty or unclear, or a setting does not apply to it.

    >>> read([("Great film", 1)], "classification", ReadOptions()).examples
    [Labelled(text='Great film', label='1', place='example 1')]
    """
    for other in COLUMN_SETTINGS:
        if other != task and (unused := guessing.set_for_task(options, other)):
            raise UserError(f"`{unused[0]}` is for {other}, but the task is {task}. Remove it.")
    report, name = Report(), _name(source)
    examples = _examples(source, task, options, report)
    if not examples:
        raise UserError(f"{name}: found no examples with text. Check the data and its columns.")
    partial = False
    if task == "tagging":
        examples, scheme, partial = settle_tags(examples, options, scheme, name, report)
    if task != "seq2seq":
        _note_twins(examples, report)
    return Corpus(examples, report.notes(), scheme if task == "tagging" else None, partial)


def guess_task(source: Source, options: ReadOptions, candidates: Sequence[Task]) -> Task:
    """Pick the task, among those that a model serves, that the settings or the data show.

    This looks at the start of the source, so an iterator must be made a list first.

    Raises:
        UserError: The data could serve several of them.
    """
    if len(candidates) == 1:
        return candidates[0]
    task = guessing.task_of_options(options, candidates) or _task_of_source(source, options)
    if task is None or task not in candidates:
        raise UserError(
            f"{_name(source)}: cannot tell what this data is for. Set `task` to "
            f"{' or '.join(candidates)}."
        )
    return task


def fingerprint(examples: Iterable[Example]) -> str:
    """Hash the examples' content and order, wherever they came from."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps(content(example)).encode())
    return digest.hexdigest()


def _name(source: Source) -> str:
    if paths := parallel.parallel_paths(source):
        return ",".join(map(display_name, paths))
    return display_name(source) if isinstance(source, str | os.PathLike) else "The given data"


def _in_memory(source: Any) -> Iterable[Any]:
    if hasattr(source, "to_dict") and hasattr(source, "columns"):
        return source.to_dict("records")
    if not is_list(source):
        raise UserError(f"Cannot read {shown(source)}. Give a path, or a list of examples.")
    return source


def _examples(source: Source, task: Task, options: ReadOptions, report: Report) -> list[Any]:
    paths = parallel.parallel_paths(source)
    if isinstance(source, str | os.PathLike) and not paths:
        if not parallel.is_folder(source):
            return _file_examples(source, task, options, report)
        paths = parallel.folder_paths(source, task)
    if paths:
        _refuse_unused(options, ["format", "header", *COLUMN_SETTINGS[task]], "parallel files")
        return examples_from(parallel.parallel_values(paths, options.encoding), task, report)
    _refuse_unused(options, ["format", "header"], "examples in memory")
    items = records.memory_records(_in_memory(source), task)
    return examples_from(records.record_values(items, task, options, report), task, report)


def _file_examples(path: PathLike, task: Task, options: ReadOptions, report: Report) -> list[Any]:
    file = open_file(path, options)
    if _TASK_OF_FORMAT.get(file.format, task) != task:
        raise UserError(
            f"{file.name}: the {file.format} format is for {_TASK_OF_FORMAT[file.format]}, but the "
            f"task is {task}. Choose another model, `task` or `format`."
        )
    if file.format in ("fasttext", "jsonl", "conllu"):
        columns = COLUMN_SETTINGS[task] if file.format == "fasttext" else ()
        _refuse_unused(options, ["header", *columns], f"{file.name}, which is {file.format}")
    if file.format == "fasttext":
        return examples_from(records.fasttext_values(file), task, report)
    if file.format == "jsonl":
        values = records.record_values(records.json_records(file), task, options, report)
        return examples_from(values, task, report)
    return _table_examples(open_table(file, task, options, report), task, options, report)


def _table_examples(table: Table, task: Task, options: ReadOptions, report: Report) -> list[Any]:
    given, answer = chosen = choose_columns(table.columns, task, options)
    header = "" if table.columns.names else ", with no header"
    report.note(f"{table.name}: took {describe_choice(table.columns, task, chosen)}{header}.")
    if task == "tagging":
        tags = table.columns.values[answer]
        if sum(" " in cell for cell in tags) < len(tags) / 2:  # Otherwise a row is a sentence.
            return list(sentences(table, given, answer, report))
    values = ((row[given], row[answer], f"{table.name}:{n}") for n, row in table.rows if row)
    return examples_from(values, task, report)


def _refuse_unused(options: ReadOptions, settings: Iterable[str], what: str) -> None:
    for setting in settings:
        if getattr(options, setting) != ReadOptions.model_fields[setting].default:
            raise UserError(f"`{setting}` does not apply to {what}. Remove it.")


def _note_twins(examples: list[Any], report: Report) -> None:
    """Point out the first two labels that differ only in case, width or a full stop."""
    spellings: dict[str, str] = {}
    for example in examples:
        labels = [example.label] if isinstance(example, Labelled) else dict.fromkeys(example.tags)
        for label in labels:
            folded = normalize("NFKC", label).casefold().removesuffix(".")
            if (first := spellings.setdefault(folded, label)) != label:
                report.note(
                    f"{example.place}: {shown(label)} is nearly the same as {shown(first)}, "
                    "but counts as another label. Spell them alike if they are the same."
                )
                return


def _task_of_source(source: Source, options: ReadOptions) -> Task | None:
    if paths := parallel.parallel_paths(source):
        values = parallel.parallel_values(paths, options.encoding)
        return guessing.task_of_values(value[:2] for value in values)
    if not isinstance(source, str | os.PathLike):
        items = _in_memory(source)
        if isinstance(items, Sequence) and items and isinstance(items[0], Example):
            return records.TASK_OF[type(items[0])]
        return guessing.task_of_values(row.values() for row, _ in records.memory_records(items))
    if parallel.is_folder(source):
        has_tags, has_labels = (parallel.folder_file(source, n) for n in ("seq.out", "label"))
        return None if has_tags and has_labels else "classification" if has_labels else "tagging"
    file = open_file(source, options)
    if file.format == "jsonl":
        return guessing.task_of_values(row.values() for row, _ in records.json_records(file))
    return _TASK_OF_FORMAT.get(file.format) or guessing.task_of_table(file, source, options)
