"""Grouping a CoNLL-style table, which has one token a row, into sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from sys import intern

from rnnzoo.data.examples import Example
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.schemas.base import ReadContext
from rnnzoo.data.tables.choosing import Cells
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import plain_name
from rnnzoo.data.tables.table import Row
from rnnzoo.data.tables.values import preview, scalar
from rnnzoo.errors import UserError, shown

_NUMBER = "(_?(id|idx|index|no|nr|num|number))"
_SENTENCE_ID = re.compile(f"(sent|sentence){_NUMBER}?|(utterance|seq|sequence|tweet){_NUMBER}")
_DOCUMENT_ID = re.compile(f"(doc|document){_NUMBER}")
_RANGE_OR_EMPTY_NODE = re.compile("[0-9]+[.-][0-9]+")


def sentence_id_columns(names: list[str] | None) -> list[int]:
    """The sentence id columns, with any document ids, since numbering may restart in a document."""
    spelled = list(enumerate(map(plain_name, names or [])))
    found = [index for index, name in spelled if _SENTENCE_ID.fullmatch(name)]
    return found and found + [index for index, name in spelled if _DOCUMENT_ID.fullmatch(name)]


def with_breaks(
    rows: Iterable[Row], columns: Columns, ids: list[int], numbered: bool
) -> Iterator[Row]:
    """Put an empty row after each sentence.

    Args:
        rows: The rows of tokens.
        columns: Their columns.
        ids: The columns of sentence ids. If there are any, they alone say where a sentence ends.
        numbered: Whether the first column may number each sentence's tokens.
    """
    numbered = numbered and _numbers_its_tokens(columns)
    current = [""] * len(ids)
    for number, cells in rows:
        if ids and not cells:
            continue
        if ids:  # An id may stand on its sentence's first row only.
            now = [preview(cells[i]) or old for i, old in zip(ids, current, strict=True)]
            if now != current:
                current = now
                yield number, []
        elif cells and numbered:
            # CoNLL-U gives `don't` as row 3-4 above its two words, and an elided word as row 8.1.
            if _RANGE_OR_EMPTY_NODE.fullmatch(count := preview(cells[0])):
                continue
            if count == "1":
                yield number, []
        yield number, cells


def _numbers_its_tokens(columns: Columns) -> bool:
    return columns.table.format == "conllu" or columns.texts[0][:2] in (["1", "2"], ["1-2", "1"])


def sentences(rows: Iterable[Cells | None], reading: ReadContext) -> Iterator[Example]:
    """Group tokens into sentences, which end at an empty row."""
    tokens: list[str] = []
    tags: list[str] = []
    start = ""
    for row in chain(rows, [None]):
        if row is None:
            if tokens:
                yield Example(tuple(tokens), tuple(tags), start)
            tokens, tags = [], []
            continue
        token, tag = _token_and_tag(row)
        if not tokens:
            start = row.place
        elif len(tokens) == MAX_TOKENS:
            raise too_many_tokens(start)
        tag = reading.names(tag, row.place)
        reading.tag_places.setdefault(tag, row.place)
        tokens.append(intern(token))
        tags.append(intern(tag))


def _token_and_tag(row: Cells) -> tuple[str, str]:
    cell, tag = scalar(row.text, row.place), scalar(row.answer, row.place).strip()
    token = cell.strip() or cell  # In data split into characters, a space can be a token.
    if not token or not tag:
        raise UserError(
            f"{row.place}: {shown(token or tag)} has no {'tag' if token else 'token'}. Fill it in "
            "or remove the line."
        )
    if "\n" in cell.strip() or "\n" in tag:
        raise UserError(
            f"{row.place}: a quote opens a cell here, and takes in the next lines: {shown(cell)}. "
            'Write a token that is a quote as """", or save the file with tabs.'
        )
    return token, tag


def too_many_tokens(place: str) -> UserError:
    """The error for a sentence over the length limit."""
    return UserError(
        f"{place}: this sentence has more than the limit of {MAX_TOKENS:,} tokens. Split it; in "
        "a file with one token a line, an empty line ends a sentence."
    )
