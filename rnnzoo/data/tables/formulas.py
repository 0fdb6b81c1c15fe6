"""The apostrophe that keeps a spreadsheet from running a cell as a formula (CSV injection)."""

import re

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_SIGNED_NUMBER = re.compile(r" *[-+][.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+|%)? *")


def escaped(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run.

    >>> escaped("=1+1"), escaped("-3.5")
    ("'=1+1", '-3.5')
    """
    return f"'{cell}" if _is_formula(cell) else cell


def unescaped(cell: str) -> str:
    """Undo `escaped`. Any other apostrophe stays."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _is_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not _SIGNED_NUMBER.fullmatch(cell)
