"""Sentences from a table that has one token a row."""

from collections.abc import Iterator
from sys import intern

from rnnzoo.data.column_names import SENTENCE_IDS, normal
from rnnzoo.data.examples import Tagged
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.report import Report
from rnnzoo.data.separators import Row
from rnnzoo.data.tables import Table
from rnnzoo.data.values import too_many_tokens
from rnnzoo.errors import UserError, shown


def sentences(table: Table, token_column: int, tag_column: int, report: Report) -> Iterator[Tagged]:
    """Group rows into sentences, which end where a sentence's id changes, or else at a break."""
    tokens: list[str] = []
    tags: list[str] = []
    place = ""
    for number, cells in _with_breaks(table, token_column):
        if not cells:
            if tokens:
                yield Tagged(tuple(tokens), tuple(tags), place)
            tokens, tags = [], []
            continue
        # In data split into characters, a space can be a token.
        token = cells[token_column].strip() or cells[token_column]
        tag = cells[tag_column].strip()
        if not token or not tag:
            raise UserError(
                f"{table.name}:{number}: {shown(token or tag)} has no {'tag' if token else 'token'}"
                ". Fill it in or remove the line."
            )
        if not tokens:
            place = f"{table.name}:{number}"
        elif len(tokens) == MAX_TOKENS:
            raise too_many_tokens(place)
        if tag not in report.tag_places:
            report.tag_places[tag] = f"{table.name}:{number}"
        tokens.append(intern(token))
        tags.append(intern(tag))


def sentence_column(table: Table, token_column: int) -> int | None:
    """Find the column that says which sentence a token is in."""
    names = enumerate(table.columns.names or [])
    return next(
        (i for i, name in names if normal(name) in SENTENCE_IDS and i != token_column), None
    )


def _with_breaks(table: Table, token_column: int) -> Iterator[Row]:
    """Give the rows of words, with an empty row after each sentence."""
    ids, current = sentence_column(table, token_column), ""
    numbered = token_column > 0 and _numbers_its_words(table)
    for number, cells in table.rows:
        if ids is not None:
            if not cells:
                continue
            if cells[ids] and cells[ids] != current:  # The id may stand on the first row only.
                current = cells[ids]
                yield number, []
        elif cells and numbered:
            if cells[0] == "1":
                yield number, []
            elif not cells[0].isdecimal() and _is_range_or_empty_node(cells[0]):
                continue
        yield number, cells
    yield 0, []


def _numbers_its_words(table: Table) -> bool:
    names = [normal(name) for name in table.columns.names or []]
    first_values = list(table.columns.values[0][:2])
    return names[:2] == ["id", "form"] or first_values in (["1", "2"], ["1-2", "1"])


def _is_range_or_empty_node(word_id: str) -> bool:
    """CoNLL-U gives `don't` as row 3-4 above its two words, and an elided word as row 8.1."""
    first, _, second = word_id.replace(".", "-").partition("-")
    return first.isdecimal() and second.isdecimal()
