"""Reading files, or examples in memory, into a validated corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from rnnzoo.data import formats
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.files import display_name, extension
from rnnzoo.data.layout import Layout
from rnnzoo.data.limits import MAX_ROWS, check_rows
from rnnzoo.data.options import FILE_SETTINGS, ReadOptions
from rnnzoo.data.report import Report
from rnnzoo.data.schemas import numeric
from rnnzoo.data.schemas.base import ReadContext, Schema
from rnnzoo.data.schemas.label_names import LabelNames, listed_names
from rnnzoo.data.schemas.task_detection import detect_multi_label, detect_schema
from rnnzoo.data.sources import Source, is_path, matching_files, open_tables
from rnnzoo.data.tables.choosing import Chosen, choose_columns
from rnnzoo.data.tables.headers import columns_of
from rnnzoo.data.tables.table import GRID_FORMATS, Row, Table
from rnnzoo.errors import UserError
from rnnzoo.text.tokenizers import Tokenizer


def read(
    source: Source,
    schemas: Sequence[Schema],
    options: ReadOptions | None = None,
    saved: Layout | None = None,
    tokenizer: Tokenizer | None = None,
) -> Corpus:
    """Read examples. Each file is opened once, so a pipe or an iterator works too.

    Args:
        source: The data.
        schemas: Those of the possible tasks. The settings or the data choose among several.
        options: How to read it. A setting that cannot apply is refused.
        saved: The training data's layout, which dev, test and later data follow where they can.
        tokenizer: Splits texts that are annotated with character spans.

    Raises:
        UserError: The source is faulty or unclear, or a setting does not apply to it.
    """
    explicit, report = (options or ReadOptions()).explicit(), Report()
    explicit |= {
        key: listed_names(explicit[key], key) for key in explicit if key.endswith("_names")
    }
    options = options_for(source, explicit, saved)
    schemas, multi_label = _set_multi_label_aside(_schemas_accepting(schemas, explicit), options)
    tables = open_tables(source, schemas, options, report)
    first = next(tables)
    may_be_numeric = saved is None and not any(s.input.setting in explicit for s in schemas)
    if may_be_numeric:
        numeric.refuse_table_of_numbers(first, schemas, options)
    schema = detect_schema(first, schemas, options)
    is_only_file = not is_path(source) or len(matching_files(source)) == 1
    is_training = saved is None
    reading = ReadContext(
        first.name, options, set(explicit), report, is_training, is_only_file, tokenizer
    )
    examples: list[Example] = []
    layout = saved
    for table in chain([first], tables):
        _check_format_fits(table, schema, explicit)
        chosen = choose_columns(columns_of(table, schema, options, layout), schema, options, layout)
        names = _names_for(chosen, schema, options, explicit)
        reading.name, reading.names = table.name, LabelNames(names, schema.names_setting)
        if table is first:
            _note_choice(chosen, layout, report)
            if may_be_numeric:
                numeric.refuse_numbers_as_input(chosen, schema)
        own_names = {schema.names_setting: names} if names else {}
        layout = layout or _layout_of(chosen, explicit | own_names)
        rows = _within_limit(chosen.columns.rows(report, chosen.ends_with_text(schema)), table)
        if multi_label and schema.task == "classification" and options.multi_label is None:
            has_several, rows = detect_multi_label(rows, chosen, reading)
            if has_several:
                schema = multi_label
                examples = [replace(e, answer=(e.answer,)) for e in examples]
        examples += schema.examples(rows, chosen, reading)
    reading.name = display_name(source) if is_path(source) else first.name
    if not examples:
        skipped = "".join(f" {note}" for note in report.tallies())
        raise UserError(f"{reading.name}: found no examples with text and an answer.{skipped}")
    assert layout is not None
    used = reading.tokenizer if reading.has_spans else None
    corpus = schema.finalise(Corpus(schema.task, examples, layout, tokenizer=used), reading)
    if schema.names_setting in explicit and not reading.names.were_used:
        raise UserError(
            f"{reading.name}: `{schema.names_setting}` has no effect, since no answer is a number. "
            "Remove it."
        )
    return replace(corpus, notes=tuple(report.notes()))


def options_for(source: Any, explicit: dict[str, Any], saved: Layout | None) -> ReadOptions:
    """Merge the user's settings over those of the saved layout that suit this source.

    The saved columns and header are left out, since they apply only to a table that has them.
    """
    earlier = dict(saved.settings) if saved else {}
    ending = extension(source) if is_path(source) else None
    if saved and ending != saved.extension and (ending is None or ending in formats.BY_EXTENSION):
        earlier.pop("format", None)
    if explicit.get("scheme", scheme := earlier.get("scheme")) != scheme and scheme:
        raise UserError(f"Tags are converted to the model's scheme, {scheme}. Leave out `scheme`.")
    kept = {k: v for k, v in earlier.items() if k != "header" and not k.endswith("_column")}
    return ReadOptions.model_construct(**kept | explicit)


def _within_limit(rows: Iterable[Row], table: Table) -> Iterator[Row]:
    """Check the row limit while reading, since a pipe or an iterator has no known length."""
    for row in rows:
        check_rows(row[0], table.name, MAX_ROWS)
        yield row


def _schemas_accepting(schemas: Sequence[Schema], explicit: dict[str, Any]) -> list[Schema]:
    """The schemas to which all the settings apply."""
    for setting in explicit:
        accepting = [s for s in schemas if setting in (*FILE_SETTINGS, *s.settings)]
        if not accepting:
            tasks = " or ".join(schema.task for schema in schemas)
            raise UserError(f"`{setting}` does not apply to {tasks}. Remove it, or set `task`.")
        schemas = accepting
    return list(schemas)


def _set_multi_label_aside(
    schemas: list[Schema], options: ReadOptions
) -> tuple[list[Schema], Schema | None]:
    """Return the schemas to start from, and the multi-label one to switch to if labels show it."""
    by_task = {schema.task: schema for schema in schemas}
    if not {"classification", "multi_label"} <= by_task.keys():
        return schemas, None
    left_out = "classification" if options.empty_labels == "keep" else "multi_label"
    return [schema for schema in schemas if schema.task != left_out], by_task["multi_label"]


def _check_format_fits(table: Table, schema: Schema, explicit: dict[str, Any]) -> None:
    if table.task and table.format not in ("tsv", "csv") and not schema.serves(table.task):
        if table.separator == " ":
            raise UserError(
                f"{table.name}: only spaces separate its fields, so nothing shows where the input "
                "ends. Save it with a tab between the input and its answer."
            )
        raise UserError(
            f"{table.name}: the {table.format} format is for {table.task}, but the task is "
            f"{schema.task}. Choose another model, `task` or `format`."
        )
    applies = {
        "header": table.format in GRID_FORMATS,
        "sheet": table.format == "xlsx",
        "format": table.format not in ("memory", "parallel", "folders"),
        "encoding": table.format not in ("xlsx", "parquet"),
    }
    for setting in explicit:
        has_no_columns = setting.endswith("_column") and table.format in formats.FIXED_COLUMNS
        if has_no_columns or not applies.get(setting, True):
            what = formats.FIXED_COLUMNS.get(table.format, f"{table.format} data")
            raise UserError(f"{table.name}: `{setting}` does not apply to {what}. Remove it.")


def _names_for(
    chosen: Chosen, schema: Schema, options: ReadOptions, explicit: dict[str, Any]
) -> Any:
    """Names for numeric labels: the user's, or else the table's own, or the training data's."""
    if schema.names_setting is None:
        return None
    columns = chosen.columns
    own = columns.names and columns.table.class_names.get(columns.names[chosen.answer[0]])
    return explicit.get(schema.names_setting) or own or getattr(options, schema.names_setting)


def _layout_of(chosen: Chosen, settings: dict[Any, Any]) -> Layout:
    columns = chosen.columns
    return Layout(
        settings=settings,
        columns=chosen.saved(),
        names=columns.names,
        width=columns.width,
        format=columns.table.format,
        extension=extension(columns.table.name),
    )


def _note_choice(chosen: Chosen, saved: Layout | None, report: Report) -> None:
    """Report the chosen columns, unless there was no choice or it is the same as in training."""
    table = chosen.columns.table
    had_no_choice = chosen.columns.are_tuples_of(2) or table.format in formats.FIXED_COLUMNS
    if not had_no_choice and not (saved and saved.columns == chosen.saved()):
        export = f" of this {table.export.tool} export" if table.export else ""
        report.note(f"{table.name}: took {chosen.describe()}{export}.")
