"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterator

from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Row, Stream, Table
from rnnzoo.errors import UserError, shown

_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_ROW = re.compile(r"[0-9][0-9.-]*(\t[^\t]+){5}\t(_|[0-9]+)(\t[^\t]+){3}")


def recognises(file: TextFile) -> bool:
    lines = file.opening_lines()
    return bool(lines) and all(map(_ROW.fullmatch, lines))


def open_table(file: TextFile, report: Report) -> Table:
    return Table(file.name, "conllu", Stream(_rows(file)), _NAMES, task="tagging")


def _rows(file: TextFile) -> Iterator[Row]:
    for number, line in enumerate(file.lines(), 1):
        if line.startswith("#"):
            continue
        cells = line.strip().split("\t") if line.strip() else []
        if cells and len(cells) != len(_NAMES):
            raise UserError(
                f"{file.name}:{number}: found {len(cells)} tab-separated columns in {shown(line)}, "
                f"but CoNLL-U has {len(_NAMES)}. Mend the line, or set `format` to conll."
            )
        yield number, cells
