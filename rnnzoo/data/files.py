"""Bytes and lines from a file, a gzipped file or standard input."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from rnnzoo.data.limits import MAX_LINE_LENGTH, MAX_ROWS, UnpackedSize, check_rows
from rnnzoo.errors import UserError, shown

PathLike = str | os.PathLike[str]

# Bytes that do not decode arrive as surrogates, which lets the error name the exact line.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_BINARY = {".xls", ".xlsx", ".ods", ".docx", ".pdf", ".parquet", ".zip", ".bz2", ".xz", ".bin"}


def display_name(path: PathLike) -> str:
    """Give the name by which messages call a file."""
    name = os.fspath(path)
    if name == "-":
        return "<stdin>"
    return name if name.isprintable() and len(name) <= 500 else shown(name)


def extension(path: PathLike) -> str:
    """Give the lower-cased extension, without a final `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def expanded(path: PathLike) -> str:
    """Replace a leading `~`."""
    return os.path.expanduser(path)  # noqa: PTH111 (`Path` raises an error for `~name.csv`)


def opened(path: PathLike) -> AbstractContextManager[IO[bytes]]:
    """Open a file, or standard input for "-". A failure to read it becomes a `UserError`."""
    if _is_gzipped(path):
        _check_limits(path)
    return _opened(path)


@contextmanager
def _opened(path: PathLike) -> Iterator[IO[bytes]]:
    name, file = display_name(path), expanded(path)
    if "\0" in file:
        raise UserError(f"{name} is not a file name. Check the path.")
    opener = gzip.open if _is_gzipped(path) else open
    try:
        # `sys.stdin` itself must stay unlocked, or Python aborts if it exits during a read.
        with (
            open(sys.stdin.fileno(), "rb", closefd=False)
            if file == "-"
            else opener(file, "rb") as stream
        ):
            yield stream  # type: ignore[misc]
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(
            f"{name}: the gzip data is damaged or cut short. Copy the file again, or drop .gz "
            "from its name if it is not compressed."
        ) from None
    except OSError as error:
        raise UserError(f"{name}: {error.strerror or error}. Check the path.") from None


def check_size(path: PathLike) -> None:
    """Check the size limits of a text file that is read whole. `opened` checks gzip files."""
    if not _is_gzipped(path):
        _check_limits(path)


def _check_limits(path: PathLike) -> None:
    """Count bytes and lines, which is far quicker than parsing. A pipe cannot be read twice."""
    file, name = Path(expanded(path)), display_name(path)
    if not os.path.isfile(file):  # noqa: PTH113 (`Path` raises an error for an odd name)
        return
    file_size = file.stat().st_size
    if file_size <= MAX_ROWS and not _is_gzipped(path):
        return
    size, rows = UnpackedSize(name, file_size), 0
    with _opened(path) as stream:
        while block := stream.read(1 << 20):
            size.add(len(block))
            check_rows(rows := rows + block.count(b"\n"), name)


def _is_gzipped(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def seekable(stream: IO[bytes]) -> IO[bytes]:
    """A seekable stream, which the readers of binary formats need. A pipe is read into memory."""
    return stream if stream.seekable() else io.BytesIO(stream.read())


def raw_lines(path: PathLike, encoding: str, aligned: bool = False) -> Iterator[str]:
    """Stream lines with their endings. A line over the length limit comes in several parts.

    A lone CR ends a line too, unless the file is `aligned` line by line with something else.
    """
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise UserError(
            f"Unknown encoding {shown(encoding)}. Use a name such as utf-8, cp1252 or gb18030."
        ) from None
    with opened(path) as stream:
        text = io.TextIOWrapper(stream, encoding, "surrogateescape", "\n" if aligned else None)
        try:
            while piece := text.readline(MAX_LINE_LENGTH + len("\r\n")):
                yield piece
        except UnicodeError:  # UTF-16 has errors that `surrogateescape` cannot represent.
            raise not_text(display_name(path), encoding) from None


def lines_or_errors(parts: Iterable[str], name: str, encoding: str) -> Iterator[str | UserError]:
    """Strip endings and byte-order marks from `raw_lines`. Yield an error for a faulty line."""
    parts = iter(parts)
    for number, piece in enumerate(parts, 1):
        line = piece.removesuffix("\n").removesuffix("\r")
        if len(line) > MAX_LINE_LENGTH:
            yield UserError(
                f"{name}:{number}: the line is longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters. Split it into shorter ones."
            )
            while not piece.endswith("\n"):
                piece = next(parts, "\n")
        elif not is_text(line):
            yield not_text(name, encoding, number)
        elif number == 1 and not piece.endswith("\n") and line.count("\r") > 1:
            yield UserError(f"{name}: its lines end in CR alone. Save it with LF or CRLF.")
        else:
            yield line.removeprefix("\ufeff")  # Concatenated files have a BOM in the middle.


def or_raise(text: str | UserError) -> str:
    if isinstance(text, UserError):
        raise text
    return text


def lines(path: PathLike, encoding: str = "utf-8", aligned: bool = False) -> Iterator[str]:
    """Stream the lines of a file, or of standard input for "-", without their endings.

    Raises:
        UserError: The file is missing, damaged, in another encoding, or has too long a line.
    """
    found = lines_or_errors(raw_lines(path, encoding, aligned), display_name(path), encoding)
    return map(or_raise, found)


def text_or_error(path: PathLike, encoding: str) -> str | UserError:
    """A file as one text, with its line endings, so that offsets count in the file."""
    name, parts, size = display_name(path), [], 0
    for piece in raw_lines(path, encoding, aligned=True):
        parts.append(piece)
        if (size := size + len(piece)) > MAX_LINE_LENGTH:
            return UserError(f"{name}: a document may have {MAX_LINE_LENGTH:,} characters.")
    text = "".join(parts).removeprefix("\ufeff")
    return text if is_text(text) else not_text(name, encoding)


def is_text(text: str) -> bool:
    """Whether every byte was decoded, and none is NUL."""
    return "\0" not in text and (text.isascii() or not _NOT_TEXT.search(text))


def not_text(name: str, encoding: str, line: int | None = None) -> UserError:
    """The error for bytes that are not in the given encoding."""
    place = f"{name}:{line}" if line else name
    if extension(name) in _BINARY:
        return UserError(f"{place}: this is not a text file. Unpack it, or save it as CSV.")
    return UserError(
        f"{place}: this is not {shown(encoding)} text, or has a NUL character. Save the file as "
        "UTF-8, or set `encoding` to its own, such as cp1252, utf-16 or gb18030."
    )
