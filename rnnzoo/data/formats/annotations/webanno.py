"""WebAnno TSV 3, which INCEpTION exports too: one token a line, and a column for each feature."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rnnzoo.data.answers.spans import tags_of
from rnnzoo.data.formats.text_file import TextFile
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Export, Row, Stream, Table
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import Span

_LAYER = re.compile(r"#T_(SP|CH|RL)=(?:[^|]*\.)?([^|.]*)\|?(.*)")
_TOKEN_LAYERS = ("POS", "Lemma", "MorphologicalFeatures")
_STACKED = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")
_FIRST_FEATURE = 3


class _Column(NamedTuple):
    """One feature of an annotation layer. `is_span` is false for relations, chains and slots."""

    layer: str
    feature: str
    is_span: bool


class _Token(NamedTuple):
    """A token's line, and the lines of its annotated sub-tokens."""

    number: int
    cells: list[str]
    parts: list[list[str]]


def recognises(file: TextFile) -> bool:
    first = next((line for line in file.head if line.strip()), "")
    return first.lstrip().startswith("#FORMAT=WebAnno TSV 3")


def open_table(file: TextFile, report: Report) -> Table:
    """One row a token, with each span layer converted to IOB2 tags."""
    columns = [column for line in file.head for column in _columns(line.strip())]
    names = ["id", "offsets", "token", *(f"{c.layer}.{c.feature}".rstrip(".") for c in columns)]
    spans = {at: column for at, column in enumerate(columns, _FIRST_FEATURE) if column.is_span}

    def rows() -> Iterator[Row]:
        for sentence in _sentences(file, len(names)):
            for at, column in spans.items():
                tags = _tags(sentence, at, column, file.name, report)
                for token, tag in zip(sentence, tags, strict=True):
                    token.cells[at] = tag
            yield from ((token.number, token.cells) for token in sentence)
            yield sentence[-1].number, []

    export = Export("WebAnno", list(spans))
    return Table(file.name, "webanno", Stream(rows()), names, task="tagging", export=export)


def _columns(line: str) -> Iterator[_Column]:
    """A slot feature takes two columns: its role, and its target."""
    if match := _LAYER.fullmatch(line):
        kind, layer, features = match.groups()
        previous = ""
        for feature in features.split("|"):
            is_slot = feature.startswith("ROLE_") or previous.startswith("ROLE_")
            yield _Column(layer, feature, kind == "SP" and not is_slot)
            previous = feature


def _sentences(file: TextFile, width: int) -> Iterator[list[_Token]]:
    sentence: list[_Token] = []
    for number, line in enumerate(file.lines(), 1):
        if not (line := line.strip(" \t")) or line.startswith("#"):
            if sentence:
                yield sentence
            sentence = []
            continue
        cells = line.split("\t")
        if len(cells) != width:
            raise UserError(
                f"{file.name}:{number}: found {len(cells)} tab-separated columns in {shown(line)}, "
                f"but the header declares {width}. Mend the line, or export the file again."
            )
        if "." in cells[0] and sentence:
            sentence[-1].parts.append(cells)
        else:
            sentence.append(_Token(number, [*cells[:2], _unescaped(cells[2]), *cells[3:]], []))
    if sentence:
        yield sentence


def _tags(sentence: list[_Token], at: int, column: _Column, name: str, report: Report) -> list[str]:
    """`_` is no annotation, `*` one without a value, and `PER[1]` one that several tokens share."""
    if column.layer in _TOKEN_LAYERS:
        return ["_" if t.cells[at] == "*" else _unescaped(t.cells[at]) for t in sentence]
    spans: dict[object, Span] = {}
    for index, token in enumerate(sentence):
        place = f"{name}:{token.number}"
        for cells in (token.cells, *token.parts):
            for value, shared_id in _STACKED.findall(cells[at]):
                if value == "_" or value == "*" and column.feature:
                    if value == "*" and column.feature != "identifier":
                        report.skip(f"annotations without a {shown(column.feature)}", place)
                    continue
                if cells is not token.cells:
                    report.count("Widened annotations to whole tokens", place)
                key, label = shared_id or (index, value), _unescaped(value)
                start = spans[key].start if key in spans else index
                spans[key] = Span(start, index + 1, label if column.feature else column.layer)
    return tags_of(set(spans.values()), len(sentence), f"{name}:{sentence[0].number}", report)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda m: {"t": "\t", "n": " ", "r": " "}.get(m[1], m[1]), text)
