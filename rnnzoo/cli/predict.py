"""`rnnzoo predict`: inference on files and pipes."""

import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from rnnzoo.cli.arguments import given, set_option, text_model
from rnnzoo.data import unlabelled
from rnnzoo.data.files import PathLike, expanded
from rnnzoo.data.options import FILE_SETTINGS, ReadOptions
from rnnzoo.data.reading import options_for
from rnnzoo.data.report import Report
from rnnzoo.data.sources import matching_files
from rnnzoo.data.unlabelled import Item
from rnnzoo.declarations import checked
from rnnzoo.errors import UserError
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.serving import writing
from rnnzoo.tasks.results import Result
from rnnzoo.terminal import progress_bar, say


@click.command()
@click.argument("model")
@click.argument("file", default="-")
@click.option("--out", type=Path, help="A .csv, .tsv, .jsonl or .conll file: rows and answers.")
@click.option("--overwrite", is_flag=True, help="Replace that file.")
@click.option("--lines", "unit", flag_value="lines", help="Read a text a line, whatever FILE is.")
@click.option("--documents", "unit", flag_value="documents", help="Read each file as one text.")
@click.option("--encoding", help="The texts' encoding. The output is UTF-8.")
@set_option("How to read a table, such as text_column=body or format=csv.")
@click.option("--threshold", type=float, help="Leave out less probable entities and labels.")
@click.option("--top-k", type=int, help="Give the probabilities of only this many best classes.")
@click.option("--nbest", type=int, help="Add this many best tag sequences, or texts.")
@click.option("--beam-size", type=int, help="The beam of a seq2seq model.")
@click.option("--max-length", type=int, help="The most tokens that a seq2seq model writes.")
@click.option("--temperature", type=float, help="Let a seq2seq model sample, and not search.")
@click.option("--seed", type=int, help="The seed of that sampling.")
def predict(
    model: str,
    file: str,
    out: Path | None,
    overwrite: bool,
    unit: str | None,
    encoding: str | None,
    values: dict[str, Any],
    **flags: Any,
) -> None:
    """Run inference on the texts in FILE, and print one line of JSON for each.

    FILE is standard input, a file with one text a line, a table in any format that `train` reads,
    or a quoted pattern. A text that cannot be read gets `error`, and makes the exit status 2.
    """
    pipeline, report = text_model(model), Report(needs_answers=False)
    options = pipeline.checked_options(given(**flags))
    settings = checked(ReadOptions, values | given(encoding=encoding)).explicit()
    if out:
        writing.check_out(out := out.expanduser(), pipeline.task, overwrite)
    paths, size, errors = matching_files(file), pipeline.task.chunk_size(options), list[str]()
    items = (item for path in paths for item in _items(path, unit, settings, pipeline, report))
    is_pipe = not Path(expanded(paths[0])).is_file()

    def answered() -> Iterator[list[tuple[Item, Result]]]:
        is_shown = bool(out) or not (is_pipe or sys.stdout.isatty())
        groups = _as_they_arrive(items, size) if is_pipe else [items]
        with progress_bar("texts", None, is_shown) as advance:
            for chunk in pipeline.answered(groups, options, keep_going=True):
                errors.extend(result["error"] for _, result in chunk if "error" in result)
                yield chunk
                advance(len(chunk))

    if out:
        pairs = (pair for chunk in answered() for pair in chunk)
        writing.write_answers(out, pairs, pipeline.task, flags["top_k"] is not None)
    else:
        for chunk in answered():
            records = (i.rows[0] | result if unit == "documents" else result for i, result in chunk)
            sys.stdout.buffer.write(writing.json_lines(records))
            sys.stdout.buffer.flush()
    for note in report.notes():
        say(note)
    if errors:
        raise UserError(f"Lines with `error` in place of an answer: {len(errors):,}. {errors[0]}")


def _items(
    path: PathLike, unit: str | None, settings: dict[str, Any], pipeline: Pipeline, report: Report
) -> Iterable[Item]:
    layout, schema = pipeline.layout, pipeline.task.data_schema
    encoding = settings.get("encoding", "utf-8")
    for_tables = settings.keys() - {"encoding"}
    if unit and for_tables:
        raise UserError(f"`{min(for_tables)}` does not apply with --{unit}. Remove it.")
    if unusable := for_tables - {*FILE_SETTINGS, schema.input.setting, "sentence_column"}:
        raise UserError(
            f"`{min(unusable)}` does not apply to predicting with this model. Remove it."
        )
    if unit == "documents":
        return [unlabelled.document_item(path, encoding)]
    if unit or not (for_tables or unlabelled.is_table(path, encoding, layout, pipeline.labels)):
        return unlabelled.line_items(path, encoding)
    options = options_for(path, settings, layout)
    return unlabelled.table_items(path, schema, options, layout, pipeline.labels, report)


def _as_they_arrive(items: Iterable[Any], max_waiting: int) -> Iterator[Iterable[Any]]:
    """Yield the items that have arrived so far, so that a pipe is answered without delay."""
    waiting: queue.Queue[Any] = queue.Queue(max_waiting)

    def read() -> None:
        try:
            for item in items:
                waiting.put(item)
            waiting.put(StopIteration())
        except Exception as error:
            waiting.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        arrived = [waiting.get()]
        arrived += [waiting.get() for _ in range(waiting.qsize())]
        yield [item for item in arrived if not isinstance(item, Exception)]
        if isinstance(arrived[-1], StopIteration):
            return
        if isinstance(arrived[-1], Exception):
            raise arrived[-1]
