"""What a run shows in the terminal. Users' text is printed as text, never as markup or escapes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import regex
from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rnnzoo.training.loop import Epoch, Loop, Observer

_CONTROLS = regex.compile(r"[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]")


def inert(value: object) -> str:
    """Spell out the characters that a terminal would act on."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(value))


def console(stderr: bool = False) -> Console:
    """A console that folds no line when it writes to a file or a pipe."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal and not made.is_jupyter:
        made.width = 200
    return made


def say(message: str, stderr: bool = True) -> None:
    console(stderr).print(inert(message), soft_wrap=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, title=Text(inert(title)), title_justify="left")
    for name in header:
        table.add_column(Text(inert(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{v:.2f}" if isinstance(v, float) else inert(v)) for v in row))
    console().print(table)


def print_scores(title: str, scores: Mapping[str, Any]) -> None:
    if "types" in scores:
        keys = ("precision", "recall", "f1", "support")
        support = sum(row["support"] for row in scores["types"].values())
        rows = [*scores["types"].items(), ("(all)", {**scores, "support": support})]
        header = ("type", "precision", "recall", "F1", "support")
        print_table(title, header, ([name, *(row[key] for key in keys)] for name, row in rows))
        return
    numbers = {key: value for key, value in scores.items() if isinstance(value, float)}
    print_table(title, list(numbers), [list(numbers.values())])
    if scores.get("confusions"):
        columns = ("gold", "predicted", "count")
        confusions = ([row[key] for key in columns] for row in scores["confusions"])
        print_table("Commonest confusions", columns, confusions)


class Terminal(Observer):
    """A progress bar, and a line for each epoch."""

    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console(stderr=True),
            transient=True,
            refresh_per_second=2,
            disable=not console(stderr=True).is_terminal,
        )
        self._task = self._bar.add_task("starting", total=None)

    def on_start(self, loop: Loop) -> None:
        prepared = loop.prepared
        say(
            f"{loop.model.recipe.name} for {loop.pipeline.task}: {loop.model.count_params():,} "
            f"parameters, {len(prepared.dataset.lengths):,} examples, up to {loop.epochs} epochs."
        )
        if loop.progress.step:
            say(f"Resuming after epoch {loop.progress.epoch}, step {loop.progress.step:,}.")
        self._bar.start()

    def on_batch(self, loop: Loop, batches: int) -> None:
        title = f"epoch {loop.progress.epoch + 1}/{loop.epochs}"
        self._bar.update(
            self._task, description=title, completed=loop.progress.batch, total=batches
        )

    def on_epoch(self, loop: Loop, epoch: Epoch) -> None:
        record, objective = epoch.record, loop.prepared.objective
        self._bar.reset(self._task)
        self._bar.console.print(
            f"epoch {record['epoch']}/{loop.epochs}  loss {record['loss']:.4f}  "
            f"dev {objective} {record[objective]:.2f}  {record['tokens_per_second']:,.0f} tokens/s"
            + "  best"
            * epoch.is_best
        )

    def on_end(self, loop: Loop, metrics: dict[str, Any], answers: list[Any]) -> None:
        self._bar.stop()
        if metrics["stopped"] == "nan":
            say("The loss turned NaN, so the run stopped. Try a lower learning_rate.")
        say(f"Kept epoch {metrics['best_epoch']}, after {metrics['seconds']:.0f} s of training.")
        for split in ("dev", "test"):
            if split in metrics:
                print_scores(split, metrics[split])

    def close(self) -> None:
        self._bar.stop()
