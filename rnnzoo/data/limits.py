"""The largest input that rnnzoo takes. Anything larger is refused, never cut."""

from rnnzoo.errors import UserError

MAX_TOKENS = 100_000
"""Tokens in one sequence."""

MAX_LINE_LENGTH = 5_000_000
"""Characters in one line or one cell: room for `MAX_TOKENS` tokens and their tags as JSON."""

MAX_DOCUMENT_SIZE = 1_000_000_000
"""Characters in a JSON file that is one array, and bytes in an unpacked workbook."""

MAX_ROWS = 50_000_000
"""Rows in a table, or lines in a file, that is read whole."""

MAX_SHEET_ROWS = 1_048_576
"""Rows in a workbook's sheet, as in Excel."""

MAX_UNPACKED_SIZE = 10_000_000_000
"""Bytes of data in a file that is read whole, or that is compressed."""

MAX_EXPANSION = 200
"""How many times its own size a gzip file or a workbook may unpack to. Text shrinks under 10."""

MAX_PARQUET_EXPANSION = 1_000
"""The same for Parquet, which stores a repeated value once."""

SMALL_UNPACKED_SIZE = 20_000_000
"""Bytes that any compressed file may unpack to, however small it is."""

MAX_COLUMNS = 60_000
"""Columns in a table: room for a column for each class."""

MAX_TAGS = 2_000
"""Different tags in a tagger."""

MAX_CLASSES = 50_000
"""Different labels in a classifier."""


class UnpackedSize:
    """Counts the bytes that a file unpacks to, and refuses it once they pass its limit."""

    def __init__(self, name: str, file_size: int, expansion: int = MAX_EXPANSION) -> None:
        self._name, self._file_size, self._size = name, file_size, 0
        self._limit = min(max(expansion * file_size, SMALL_UNPACKED_SIZE), MAX_UNPACKED_SIZE)

    def add(self, size: int) -> None:
        self._size += size
        if self._size <= self._limit:
            return
        hint = (
            "Split it."
            if self._limit == MAX_UNPACKED_SIZE
            else "If it is sound, save it as an uncompressed text file."
        )
        raise UserError(
            f"{self._name}: it holds more than {self._limit:,} bytes of data, the limit for a "
            f"file of {self._file_size:,} bytes. {hint}"
        )


def check_rows(count: int, name: str, limit: int = MAX_ROWS) -> None:
    if count > limit:
        raise UserError(f"{name}: it has more than the limit of {limit:,} rows. Keep fewer in it.")


def cell_too_long(place: str) -> UserError:
    return UserError(
        f"{place}: a cell is longer than the limit of {MAX_LINE_LENGTH:,} characters. Split its "
        "text into shorter ones."
    )
