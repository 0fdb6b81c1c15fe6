"""The largest input that rnnzoo takes. Anything larger is refused, never cut."""

MAX_TOKENS = 100_000
"""Tokens in one sequence."""

MAX_LINE_LENGTH = 5_000_000
"""Characters in one line or one CSV cell: room for `MAX_TOKENS` tokens and their tags as JSON."""

MAX_DOCUMENT_SIZE = 1_000_000_000
"""Characters in a JSON file that is one array, and bytes in an unpacked workbook."""

MAX_COLUMNS = 60_000
"""Columns in a table: room for a column for each class."""

MAX_TAGS = 2_000
"""Different tags in a tagger."""

MAX_CLASSES = 50_000
"""Different labels in a classifier."""
