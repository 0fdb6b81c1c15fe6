"""`UserError`, and helpers that word its messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A mistake in a name, a setting or a file. The message gives the place, value and fix."""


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


@contextmanager
def prefixed(place: object) -> Iterator[None]:
    """Put a file's name, if there is one, before the message of any `UserError`."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}" if place else str(error)) from error.__cause__


@contextmanager
def needs_full_install(what: str) -> Iterator[None]:
    """Turn a missing dependency in the `rnnzoo-runtime` package into a one-line `UserError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("rnnzoo"):
            raise
        raise UserError(
            f"{what} needs the full install of rnnzoo, since {error.name.partition('.')[0]} is "
            "missing. In a clone, run: pip install ."
        ) from None
