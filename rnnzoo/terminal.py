"""Terminal output: messages, progress bars and tables. Users' text never acts as an escape code."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from textwrap import wrap
from typing import Any
from unicodedata import east_asian_width

import regex

_CONTROLS = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]")
_MAX_LABELS = 100


def escape_controls(value: object) -> str:
    """Escape the control characters that a terminal would act on."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def say(message: str, stderr: bool = True) -> None:
    """Print one line."""
    if type(sys.stderr).__module__.startswith("ipykernel"):  # Notebooks show stderr in red.
        stderr = False
    print(escape_controls(message), file=sys.stderr if stderr else sys.stdout, flush=True)


@contextmanager
def progress_bar(
    title: str, total: int | None, is_shown: bool = True
) -> Iterator[Callable[[int], Any]]:
    """Yield a function that counts work as done. A short job shows nothing.

    A terminal gets a bar that clears itself, and a log a line every half minute.
    """
    from tqdm import tqdm

    class LogLines(tqdm):
        monitor_interval = 0  # Otherwise tqdm starts a thread for each class, and so for each call.

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if msg is None:  # Otherwise it is asked to clear itself.
                whole = f" of {total}" if total else ""
                elapsed = self.format_interval(self.format_dict["elapsed"])
                say(f"{title}: {self.n}{whole}, after {elapsed}")

    kind, first, every = (tqdm, 0.3, 0.3) if sys.stderr.isatty() else (LogLines, 15, 30)
    timing = {"delay": first, "mininterval": every, "maxinterval": 3600, "miniters": 1}
    with kind(desc=title, total=total, unit="", leave=False, disable=not is_shown, **timing) as bar:
        yield bar.update


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print an aligned table. In a terminal, the widest columns wrap so that it fits."""
    cells = [
        [rounded(v) if isinstance(v, float) else escape_controls(v) for v in r]
        for r in (header, *rows)
    ]
    widths = [max(map(_display_width, column)) for column in zip(*cells, strict=True)]
    available = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    while max(widths) > 12 and sum(widths) + 3 * len(widths) > available:
        widths[widths.index(max(widths))] = min(max(widths) - 1, available)
    cells.insert(1, ["-" * width for width in widths])
    lines = [escape_controls(title)] if title else []
    for row in cells:
        folded = [wrap(c, w) if len(c) > w else [c] for c, w in zip(row, widths, strict=True)]
        for parts in zip_longest(*folded, fillvalue=""):
            padded = (_padded(part, width) for part, width in zip(parts, widths, strict=True))
            lines.append(f"  {'   '.join(padded)}".rstrip())
    print("\n".join(lines), end="\n\n", flush=True)


def _display_width(text: str) -> int:
    """Chinese and other wide characters take two columns."""
    return len(text) + sum(east_asian_width(c) in "WF" for c in text if not c.isascii())


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _display_width(text))


def rounded(value: float) -> str:
    """Format with two decimals, or with three significant digits below 0.1."""
    return f"{value:.3g}" if 0 < abs(value) < 0.1 else f"{value:.2f}"


def print_scores(title: str, scores: Mapping[str, Any], each_label: bool = False) -> None:
    """Print the scores. A classifier's table of labels is long, so it has to be asked for."""
    if "types" in scores:
        support = sum(row["support"] for row in scores["types"].values())
        rows = [*scores["types"].items(), ("(all)", {**scores, "support": support})]
        _print_rows(title, "type", rows)
        return
    numbers = {key: value for key, value in scores.items() if isinstance(value, float | str)}
    print_table(title, list(numbers), [list(numbers.values())])
    if each_label and "labels" in scores:
        rows = sorted(scores["labels"].items(), key=lambda pair: pair[1]["f1"])
        heading = "Labels, weakest first"
        if len(rows) > _MAX_LABELS:
            heading = f"The weakest {_MAX_LABELS} of {len(rows):,} labels"
        _print_rows(heading, "label", rows[:_MAX_LABELS])
    if scores.get("confusions"):
        columns = ("gold", "predicted", "count")
        confusions = ([row[key] for key in columns] for row in scores["confusions"])
        print_table("Commonest confusions", columns, confusions)


def _print_rows(title: str, kind: str, rows: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
    scores = ("precision", "recall", "F1", "support")
    cells = ([name, *(row.get(score.lower()) for score in scores)] for name, row in rows)
    print_table(title, (kind, *scores), cells)
