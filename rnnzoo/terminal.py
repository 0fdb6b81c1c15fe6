"""Printing. Users' text is printed as text, never as markup or escapes."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import regex

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]")
_MOST_LABELS = 100


def inert(value: object) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def console(stderr: bool = False) -> "Console":
    """A console that folds no line when it writes to a file or a pipe."""
    from rich.console import Console  # `predict` starts sooner without it.

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal and not made.is_jupyter:
        made.width = 200
    return made


def say(message: str, stderr: bool = True) -> None:
    """Print one line."""
    if "ipykernel" in sys.modules:  # A notebook shows standard error as an alarm.
        stderr = False
    print(inert(message), file=sys.stderr if stderr else sys.stdout, flush=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, title=Text(inert(title)), title_justify="left")
    table.min_width = min(len(title), 80)
    for name in header:
        table.add_column(Text(inert(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(rounded(v) if isinstance(v, float) else inert(v)) for v in row))
    console().print(table)


def rounded(value: float) -> str:
    """Two decimals, or three digits of a number that they would hide."""
    return f"{value:.3g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"


def print_scores(title: str, scores: Mapping[str, Any], each_label: bool = False) -> None:
    """Print the scores. A classifier's table of labels is long, so it has to be asked for."""
    keys, header = (
        ("precision", "recall", "f1", "support"),
        ("precision", "recall", "F1", "support"),
    )
    if "types" in scores:
        support = sum(row["support"] for row in scores["types"].values())
        rows = [*scores["types"].items(), ("(all)", {**scores, "support": support})]
        print_table(title, ("type", *header), ([name, *map(row.get, keys)] for name, row in rows))
        return
    numbers = {key: value for key, value in scores.items() if isinstance(value, float | str)}
    print_table(title, list(numbers), [list(numbers.values())])
    if each_label and "labels" in scores:
        rows = sorted(scores["labels"].items(), key=lambda pair: pair[1]["f1"])
        heading = (
            f"The weakest {_MOST_LABELS} of {len(rows):,} labels"
            if len(rows) > _MOST_LABELS
            else "Labels, weakest first"
        )
        print_table(
            heading, ("label", *header), ([n, *map(r.get, keys)] for n, r in rows[:_MOST_LABELS])
        )
    if scores.get("confusions"):
        columns = ("gold", "predicted", "count")
        confusions = ([row[key] for key in columns] for row in scores["confusions"])
        print_table("Commonest confusions", columns, confusions)
