"""Pretrained word vectors from the text files of GloVe, word2vec and fastText."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from rnnzoo.data.files import PathLike, display_name, lines_or_errors, raw_lines
from rnnzoo.data.limits import MAX_LINE_LENGTH
from rnnzoo.data.tables.values import split_on_spaces
from rnnzoo.errors import UserError, shown

_HEADER = re.compile(r"([0-9]{1,12}) +([0-9]{1,6})")

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Vectors:
    """Words, their float32 vectors as the rows of `table`, and notes for the user."""

    words: list[str]
    table: np.ndarray
    from_top: int  # How many words were kept for being within `limit`, and not as `wanted`.
    notes: list[str]


def read_vectors(path: PathLike, *, wanted: Collection[str], limit: int) -> Vectors:
    """Read a UTF-8 file that has a word and its numbers on each line, after an optional header.

    Args:
        path: The file, which may be gzipped.
        wanted: Words to keep wherever they are in the file. They are matched exactly.
        limit: How many words to keep from the top of the file, where the commonest are.
    """
    name, wanted = display_name(path), set(wanted)
    rows, declared, width = _read_header(_rows(path), name)
    vectors: dict[str, np.ndarray] = {}
    total = repeated = from_top = 0
    for total, (number, line) in enumerate(rows, 1):
        if total > limit and line.partition(" ")[0] not in wanted:
            continue
        word, vector = _parse(line, width, f"{name}:{number}")
        if word in vectors:
            repeated += 1
        elif total <= limit or word in wanted:
            vectors[word] = vector
            from_top += total <= limit
    # GloVe's own tool adds a row for `<unk>` that its header does not count.
    if declared not in (None, total, total - 1):
        raise UserError(
            f"{name}:1: the header promises {declared:,} words, but the file has {total:,}. "
            "Copy the file again, or delete that line if you shortened the file yourself."
        )

    notes = [f"{name}: took {len(vectors):,} of {total:,} vectors, {width} wide."]
    if left_out := total - repeated - len(vectors):
        notes.append(
            f"{name}: left out {left_out:,} words that are neither among the first {limit:,} "
            "nor in the training data."
        )
    if repeated:
        notes.append(f"{name}: kept the first vector of repeated words ({repeated:,} repeats).")
    table = np.array(list(vectors.values()), dtype=np.float32).reshape(len(vectors), width)
    return Vectors(list(vectors), table, from_top, notes)


def _rows(path: PathLike) -> _Lines:
    name = display_name(path)
    # Other white space, such as a no-break space, occurs as a word in published files.
    for number, line in enumerate(lines_or_errors(raw_lines(path, "utf-8"), name, "utf-8"), 1):
        if isinstance(line, UserError):
            raise UserError(
                f"{name}:{number}: this is no line of UTF-8 text, or is longer than the limit of "
                f"{MAX_LINE_LENGTH:,} characters. Vectors are read as UTF-8, whatever the data's "
                "encoding is. Save them so, and in the text format."
            )
        if line := line.replace("\t", " ").strip(" "):
            yield number, line


def _read_header(rows: _Lines, name: str) -> tuple[_Lines, int | None, int]:
    """Return the lines of vectors, their count if a header declares it, and their dimension."""
    head = list(islice(rows, 2))
    if not head:
        raise UserError(f"{name}: the file is empty. Give a text file of word vectors.")
    widths = [len(split_on_spaces(line)) - 1 for _, line in head]
    header = _HEADER.fullmatch(head[0][1])
    if header and (widths[-1] > 1 or header[2] == "1"):
        return chain(head[1:], rows), int(header[1]), int(header[2])
    return chain(head, rows), None, max(widths[0], 1)


def _parse(line: str, width: int, place: str) -> tuple[str, np.ndarray]:
    fields = split_on_spaces(line)
    word, numbers = fields[:-width], fields[-width:]
    # A few published words hold spaces, but a number after the word means too long a vector.
    if not word or (len(word) > 1 and re.fullmatch(r"-?\d*\.\d+(e-?\d+)?", word[-1])):
        raise UserError(
            f"{place}: expected a word and {width} numbers, but found {len(fields)} fields in "
            f"{shown(line)}. Mend or delete the line."
        )
    try:
        with np.errstate(over="ignore"):
            vector = np.array(numbers, dtype=np.float32)
        if np.isfinite(vector).all():
            return " ".join(word), vector
    except ValueError:
        pass
    raise UserError(
        f"{place}: expected a word and {width} finite numbers with decimal points, but found "
        f"{shown(line)}. Mend or delete the line."
    )
