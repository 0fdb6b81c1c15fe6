"""File formats that rnnzoo recognises but cannot read, so that the error can name them."""

import re

from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.errors import UserError

# For each: patterns of lines that it must contain, its name, and how to convert it.
_LAYOUTS = (
    (
        (r"nlu: *(#.*)?", r" *- +(intent|synonym|regex|lookup): .*"),
        "Rasa's YAML",
        "Save its examples as CSV with `text` and `intent`, or as JSON Lines with character spans.",
    ),
    (
        (r'msgid +".*" *', r'msgstr(\[0\])? +".*" *'),
        "a gettext catalogue",
        "Save it as CSV with `source` and `target`, as the Translate Toolkit's po2csv does.",
    ),
)


def refuse(file: TextFile) -> None:
    for patterns, name, hint in _LAYOUTS:
        if all(any(map(re.compile(pattern).fullmatch, file.head)) for pattern in patterns):
            raise UserError(f"{file.name}: this is {name}, which rnnzoo does not read. {hint}")
