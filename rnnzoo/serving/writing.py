"""Writing predictions as JSON Lines, CSV, TSV or CoNLL, beside the input's own columns."""

import csv
import json
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import regex

from rnnzoo import atomic
from rnnzoo.data.formats.records import Number
from rnnzoo.data.schemas.token_rows import sentence_id_columns
from rnnzoo.data.tables import formulas
from rnnzoo.data.unlabelled import Item
from rnnzoo.errors import UserError
from rnnzoo.tasks.base import Task
from rnnzoo.tasks.results import Result
from rnnzoo.terminal import escape_controls

Answered = Iterable[tuple[Item, Result]]
Fields = dict[str, Any]

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PREFIX = "predicted_"
# JSON leaves these raw, but a terminal would act on them, or a reader would end the line there.
_UNSAFE = regex.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str).encode


def json_lines(records: Iterable[Any]) -> bytes:
    return _escaped("".join([f"{_encode(record)}\n" for record in records])).encode()


def check_out(path: Path, task: Task, overwrite: bool) -> None:
    """Refuse a file that `write_answers` could not write, before any work is done."""
    kinds = [*_SEPARATORS, ".jsonl", *[".conll"] * (task.name == "tagging")]
    if path.suffix.lower() not in kinds:
        raise UserError(f"{path}: give a name that ends in {' or '.join(kinds)}.")
    check_free(path, overwrite)


def check_free(path: Path, overwrite: bool) -> None:
    if path.is_dir() or path.exists() and not overwrite:
        raise UserError(f"{path} exists. Choose another name, or pass --overwrite.")


def write_answers(path: Path, answered: Answered, task: Task, with_probabilities: bool) -> None:
    """Write the file atomically. CSV and TSV have `probabilities` only on request."""
    kind = path.suffix.lower()
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        atomic.replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        if kind == ".conll":
            file.writelines(line for pair in answered for line in _conll_lines(*pair))
        elif kind == ".jsonl":
            for number, (item, result) in enumerate(answered, 1):
                for own, added in _rows(item, result, task, number):
                    names = _new_names(added, [*item.names, *own])
                    fields = own | dict(zip(names, added.values(), strict=True))
                    file.write(f"{_escaped(_json(fields))}\n")
        else:
            _write_table(file, answered, task, _SEPARATORS[kind], with_probabilities)


def _rows(item: Item, result: Result, task: Task, number: int) -> list[tuple[Fields, Fields]]:
    """The input's rows, each with the fields that are added to it."""
    if item.has_token_rows:
        added = [{"tag": tag} for tag in result.get("tags", ())] or [result] * len(item.rows)
        ids = {} if sentence_id_columns(list(item.rows[0])) else {"sentence_id": str(number)}
        return [(own | ids, more) for own, more in zip(item.rows, added, strict=True)]
    own = item.rows[0] if item.rows else {task.echo: "" if "error" in result else item.text}
    repeats = (task.echo, "tokens" * isinstance(item.text, list))
    return [(own, {key: value for key, value in result.items() if key not in repeats})]


def _new_names(added: Iterable[str], own: Iterable[str]) -> list[str]:
    """Prefix the added columns' names until none clashes with a column of the input."""
    names, taken = list(added), {str(name).casefold() for name in own}
    while not taken.isdisjoint(names):
        names = [_PREFIX + name for name in names]
    return names


def _write_table(
    file: IO[str], answered: Answered, task: Task, separator: str, with_probabilities: bool
) -> None:
    """Spool the rows to a temporary file first, since a late one may add a column like `error`."""
    own_names: dict[str, None] = {}
    added_names: dict[str, None] = {}
    with tempfile.TemporaryFile() as spool:
        count = 0
        for number, (item, result) in enumerate(answered, 1):
            for own, added in _rows(item, result, task, number):
                own = {name: _cell(value) for name, value in own.items()}
                own_names |= dict.fromkeys(own)
                added = {
                    name: _cell(",".join(value) if name == "labels" else value)
                    for name, value in added.items()
                    if with_probabilities or name != "probabilities"
                }
                added_names |= dict.fromkeys(added)
                pickle.dump((own, added), spool)
                count += 1
        spool.seek(0)
        if count:
            header = [*map(_cell, own_names), *_new_names(added_names, own_names)]
            _write_row(file, header, separator)
        for own, added in (pickle.load(spool) for _ in range(count)):
            cells = [*(own.get(k, "") for k in own_names), *(added.get(k, "") for k in added_names)]
            _write_row(file, cells, separator)


def _write_row(file: IO[str], cells: list[str], separator: str) -> None:
    """TSV is quoted only where a tab, a line break or a first quote makes that necessary."""
    if separator == "\t" and not any(regex.search(r'[\t\r\n]|^"', cell) for cell in cells):
        file.write("\t".join(cells) + "\r\n")
    else:
        csv.writer(file, delimiter=separator).writerow(cells)


def _conll_lines(item: Item, result: Result) -> Iterator[str]:
    if "error" in result:
        yield f"# {escape_controls(result.error)}\n"
    elif item.has_token_rows:
        for own, tag in zip(item.rows, result.tags, strict=True):
            yield (
                "\t".join(escape_controls("" if x is None else x) for x in (*own.values(), tag))
                + "\n"
            )
    else:
        pairs = zip(result.tokens, result.tags, strict=True)
        yield from (f"{escape_controls(token)}\t{escape_controls(tag)}\n" for token, tag in pairs)
    yield "\n"


def _cell(value: Any) -> str:
    """A value as text, escaped so that a spreadsheet does not run it as a formula."""
    text = "" if value is None else _json(value) if isinstance(value, list | dict) else str(value)
    return formulas.escaped(text)


def _json(value: Any) -> str:
    """Numbers that were read from JSON keep their spelling."""
    if isinstance(value, Number):
        return value
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_encode(str(k))}: {_json(v)}' for k, v in value.items())}}}"
    return f"[{', '.join(map(_json, value))}]" if isinstance(value, list) else _encode(value)


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
