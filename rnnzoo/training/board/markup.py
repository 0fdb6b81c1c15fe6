"""Users' text for TensorBoard's Text tab, which reads Markdown and HTML."""

from collections.abc import Iterable, Sequence

from rnnzoo.terminal import escape_controls

MAX_CELL = 400


def escaped(value: object) -> str:
    """Write every ASCII sign as a character reference, so that none of it can be markup."""
    text = escape_controls(value)
    text = text if len(text) <= MAX_CELL else f"{text[:MAX_CELL]}… ({len(text):,} characters)"
    return "".join(
        c if c.isalnum() or c == " " or not c.isascii() else f"&#{ord(c)};" for c in text
    )


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = [map(escaped, header), ["---"] * len(header), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
