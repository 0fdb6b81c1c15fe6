"""Inputs in one file, and their answers on the same lines of another."""

from collections.abc import Iterator
from itertools import zip_longest

from rnnzoo.data.files import PathLike, check_size, display_name, lines
from rnnzoo.data.tables.table import Row, Stream, Table
from rnnzoo.errors import UserError


def open_table(paths: tuple[PathLike, PathLike], encoding: str) -> Table:
    names = [display_name(path) for path in paths]
    for path in paths:
        check_size(path)

    def rows() -> Iterator[Row]:
        both = zip_longest(*(lines(path, encoding, aligned=True) for path in paths))
        for number, (text, answer) in enumerate(both, 1):
            if not (text or "").strip() and not (answer or "").strip():
                continue
            if text is None or answer is None:
                longer, shorter = names if answer is None else names[::-1]
                raise UserError(
                    f"{longer}:{number}: {shorter} has ended before this line. Parallel files "
                    "need the same number of lines."
                )
            yield number, [text, answer]

    return Table(",".join(names), "parallel", Stream(rows()), row_prefix=f"{names[0]}:")
