"""Converting a table cell's value to text or to a list, whatever format it came from."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Mapping, Set
from datetime import date, time
from numbers import Number
from typing import Any

from rnnzoo.data.limits import MAX_LINE_LENGTH, cell_too_long
from rnnzoo.errors import UserError, shown

_SURROGATE = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(?:\.0+)?")
_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|-?\d++\.?\d*+"""
_FLAT_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})(?:\s*+,\s*+|\s++|(?=\])))*+\]")
_MAX_NESTED_LENGTH = 100_000


def is_list(value: object) -> bool:
    """Tell whether a value holds items in order, as a list, a tuple or an array does."""
    unfit = isinstance(value, str | bytes | Mapping | Set) or getattr(value, "ndim", 1) == 0
    return not unfit and isinstance(value, Iterable)


def is_missing(value: object) -> bool:
    """Tell whether a cell has no value. pandas marks that with NaN, NA or NaT."""
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?", text))


def whole_number(label: str) -> int | None:
    """Parse `3`, or pandas's `3.0`, as an integer. Other text gives None."""
    match = _WHOLE_NUMBER.fullmatch(label)
    return int(match[1]) if match else None


def split_on_spaces(text: str) -> list[str]:
    """Split at spaces and tabs only: other white space may be a token, or part of one."""
    return [part for part in text.replace("\t", " ").split(" ") if part]


def text_of(value: Any, place: str) -> str:
    """A cell as one text. A list's items are joined with spaces."""
    return scalar(" ".join(items_of(value, place)) if is_list(value) else value, place).strip()


def items_of(value: Any, place: str) -> list[str]:
    """A list's items, or the words of a text."""
    if is_list(value):
        return [scalar(item, place) for item in value]
    return split_on_spaces(scalar(value, place))


def scalar(value: Any, place: str) -> str:
    """A single value as text."""
    if isinstance(value, str):
        if len(value) > MAX_LINE_LENGTH:
            raise cell_too_long(place)
        if not value.isascii() and _SURROGATE.search(value):
            raise UserError(f"{place}: {shown(value)} holds half a character. Mend or remove it.")
        return str(value)
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        return scalar(value.item(), place)
    if is_missing(value):
        return ""
    if isinstance(value, Number | date | time):
        return str(value)
    raise UserError(f"{place}: expected text, but found {shown(value)}. Give text or a number.")


def preview(value: Any) -> str:
    """Any cell as text, without validation, for guessing what its column holds."""
    if is_list(value):
        return " ".join(map(str, value))
    return "" if is_missing(value) else str(value).strip()


def parse_list(text: str) -> list[Any] | None:
    """Parse a list that JSON, Python or NumPy wrote into a cell. Other text gives None.

    >>> parse_list("['Ada' 'flew']"), parse_list("[(0, 3, 'PER')]"), parse_list("[sic]")
    (['Ada', 'flew'], [(0, 3, 'PER')], None)
    """
    text = text.strip()
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        pass
    # NumPy leaves the commas out, and Python would then run the strings together.
    if _FLAT_LIST.fullmatch(text):
        text = f"[{','.join(re.findall(_ITEM, text))}]"
    elif len(text) > _MAX_NESTED_LENGTH or text[1:].lstrip()[0] not in "([{":
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # About an escape such as \d.
            value = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None
