"""The error for a user's mistake, and the wording that names the nearest right choice."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in a name, a setting or a file. The message gives the place, value and mend."""


def shown(value: object, limit: int = 80) -> str:
    """Quote a user's value for a message, with control characters escaped and a bounded length."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """Name the choice nearest to `wrong`, or list the choices when none is near."""
    options = list(choices)
    nearest = difflib.get_close_matches(str(wrong)[:100].lower(), options, n=1)
    if nearest:
        return f"Did you mean {shown(nearest[0])}?"
    more = ", ..." if len(options) > 40 else ""
    return f"Choose from {', '.join(map(shown, options[:40]))}{more}."
