"""The largest input that rnnzoo takes. Anything larger is refused, never cut."""

MAX_TOKENS = 100_000
"""Tokens in one sequence."""

MAX_LINE_LENGTH = 5_000_000
"""Characters in one line or one CSV cell: room for `MAX_TOKENS` tokens and their tags as JSON."""

MAX_TAGS = 2_000
"""Different tags in a tagger."""

MAX_CLASSES = 50_000
"""Different labels in a classifier."""
