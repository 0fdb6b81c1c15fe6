"""An open text file, whose first lines can be looked at before it is read."""

from collections.abc import Iterator
from itertools import chain

from rnnzoo.data import files
from rnnzoo.data.limits import MAX_DOCUMENT_SIZE, MAX_LINE_LENGTH
from rnnzoo.data.tables.table import HEAD_ROWS
from rnnzoo.errors import UserError


class TextFile:
    """A text file that can be consumed once, by `lines` or by `whole`.

    Attributes:
        name: Its name in messages.
        format: The format that its name or the settings give, or "auto".
        head: Its first lines, not yet checked.
    """

    def __init__(self, path: files.PathLike, encoding: str, format_: str) -> None:
        self.name, self.format, self._encoding = files.display_name(path), format_, encoding
        rest = files.raw_lines(path, encoding)
        first, size = [], 0
        for piece in rest:
            first.append(piece)
            size += len(piece)
            if len(first) == HEAD_ROWS or size > MAX_LINE_LENGTH:
                break
        self._lines = chain(first, rest)
        self.head = [piece.removesuffix("\n").removeprefix("\ufeff") for piece in first]
        for number, line in enumerate(self.head, 1):  # Format detection needs decoded text.
            if not files.is_text(line):
                raise files.not_text(self.name, encoding, number)

    def opening_lines(self) -> list[str]:
        """The first ten lines that are neither empty nor comments."""
        return [line.strip() for line in self.head if line.strip() and line[0] != "#"][:10]

    def lines(self) -> Iterator[str]:
        return map(files.or_raise, files.lines_or_errors(self._lines, self.name, self._encoding))

    def whole(self) -> str:
        """All the text, whose lines may have any length."""
        parts, size = [], 0
        for piece in self._lines:
            parts.append(piece)
            if not files.is_text(piece):
                raise files.not_text(self.name, self._encoding, "".join(parts[:-1]).count("\n") + 1)
            if (size := size + len(piece)) > MAX_DOCUMENT_SIZE:
                raise UserError(
                    f"{self.name}: one JSON value may have at most {MAX_DOCUMENT_SIZE:,} "
                    "characters. Write one object on each line."
                )
        return "".join(parts).removeprefix("\ufeff")
