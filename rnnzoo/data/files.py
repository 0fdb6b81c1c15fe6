"""Lines of text from a file, a gzipped file or standard input."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rnnzoo.data.limits import MAX_LINE_LENGTH
from rnnzoo.errors import UserError, shown

PathLike = str | os.PathLike[str]

# Bytes that do not decode arrive as surrogates, which lets the error name the exact line.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_BINARY = {".xlsx", ".xls", ".ods", ".docx", ".pdf", ".parquet", ".zip", ".bz2", ".xz", ".bin"}


def display_name(path: PathLike) -> str:
    """Give the name by which messages call a file."""
    name = os.fspath(path)
    if name == "-":
        return "<stdin>"
    return name if name.isprintable() and len(name) <= 500 else shown(name)


def extension(path: PathLike) -> str:
    """Give the lower-cased extension, without a final `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Stream the lines of a file, or of standard input for "-", without their endings.

    Only LF, CRLF and CR end a line. A byte-order mark is dropped.

    Raises:
        UserError: The file is missing, damaged, in another encoding, or has too long a line.
    """
    name, number = display_name(path), 0
    try:
        with _opened(path, encoding) as stream:
            while line := stream.readline(MAX_LINE_LENGTH + 1):
                line = line.removesuffix("\n")
                if len(line) > MAX_LINE_LENGTH:
                    raise UserError(
                        f"{name}:{number + 1}: the line is longer than the limit of "
                        f"{MAX_LINE_LENGTH:,} characters. Split it into shorter ones."
                    )
                if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                    raise UnicodeError
                number += 1
                yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise _not_text(path, number + 1, encoding) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(
            f"{name}:{number + 1}: the gzip data is damaged or cut short. Copy the file again, "
            "or drop .gz from its name if it is not compressed."
        ) from None
    except OSError as error:
        raise UserError(f"{name}: {error.strerror or error}. Check the path.") from None


@contextmanager
def _opened(path: PathLike, encoding: str) -> Iterator[IO[str]]:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise UserError(
            f"Unknown encoding {shown(encoding)}. Use a name such as utf-8, cp1252 or gb18030."
        ) from None
    name = os.fspath(path)
    if "\0" in name:
        raise UserError(f"{shown(name)} is not a file name. Check the path.")
    if name != "-":
        opener = gzip.open if name.lower().endswith(".gz") else open
        file = Path.home() / name[2:] if name.startswith("~/") else name
        with opener(file, "rt", encoding=encoding, errors="surrogateescape") as stream:
            yield stream
    elif hasattr(sys.stdin, "buffer"):
        wrapper = io.TextIOWrapper(sys.stdin.buffer, encoding, errors="surrogateescape")
        try:
            yield wrapper
        finally:
            wrapper.detach()  # Otherwise it would close standard input.
    else:
        yield sys.stdin


def _not_text(path: PathLike, number: int, encoding: str) -> UserError:
    place = f"{display_name(path)}:{number}"
    if extension(path) in _BINARY:
        return UserError(f"{place}: this is not a text file. Unpack it, or export it as text.")
    return UserError(
        f"{place}: this is not {shown(encoding)} text. Set `encoding` to the file's own, such as "
        "cp1252, utf-16 or gb18030, or save the file as UTF-8."
    )
