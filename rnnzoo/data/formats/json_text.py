"""JSON Lines, and a JSON array of records."""

import json
import re
from typing import Any

from rnnzoo.data.formats.records import Number, table_of_records
from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Table
from rnnzoo.errors import UserError, shown

_RECORD_FIELDS = ("text", "content", "messages", "tokenized_text")
_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number)


def recognises(file: TextFile) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*"[^"]*"\s*:', "".join(file.opening_lines())))


def open_table(file: TextFile, report: Report) -> Table:
    if _is_json_lines(file):
        lines = enumerate(file.lines(), 1)
        records = ((n, _parsed(line, file.name, n)) for n, line in lines if line.strip())
        return table_of_records(records, file.name, "jsonl", report)
    items = _array(_parsed(file.whole(), file.name), file.name)
    return table_of_records(enumerate(items, 1), file.name, "json", report, f"{file.name}, item ")


def _is_json_lines(file: TextFile) -> bool:
    """People use .json and .jsonl for both forms, so the first lines decide."""
    lines = [line.strip() for line in file.head if line.strip()]
    if not lines or re.match(r"\[\s*(\{|$)", lines[0]):
        return not lines
    if lines[0] == "{":
        return False
    if len(lines) == 1:
        return file.format != "json"
    try:
        _DECODER.decode(lines[0])
    except (ValueError, RecursionError):
        return file.format == "jsonl" or lines[1].startswith("{")
    return True


def _parsed(text: str, name: str, line: int | None = None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        number, cause = line or error.lineno, error.msg
        near = text[max(error.pos - error.colno + 1, error.pos - 40) : error.pos + 30]
    except RecursionError:
        number, cause, near = line or 1, "Nested too deeply", text[:40]
    raise UserError(
        f"{name}:{number}: {shown(near)} is not JSON ({cause}). Write one whole JSON object on "
        "each line, or one array of them."
    )


def _array(value: Any, name: str) -> list[Any]:
    """The records of an array, which may stand alone in an object such as `{"data": [...]}`."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        raise UserError(f"{name}: expected an array of examples, but found {shown(value)}.")
    lists = {key: items for key, items in value.items() if isinstance(items, list) and items}
    arrays = [items for items in lists.values() if isinstance(items[0], dict)]
    splits = [key for key, items in lists.items() if isinstance(items[0], dict | list)]
    is_record = not value.keys().isdisjoint(_RECORD_FIELDS) or isinstance(value.get("data"), dict)
    if len(splits) > 1 and not is_record:
        raise UserError(
            f"{name}: found several arrays of examples, such as splits, in {shown(splits)}. Save "
            "each as a file of its own, and give those as `train`, `dev` and `test`."
        )
    return arrays[0] if arrays and not is_record else [value]
