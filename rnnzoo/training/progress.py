"""What a run shows in the terminal while it trains."""

from typing import Any

from rich import progress
from rich.console import Console

from rnnzoo.terminal import print_scores, rounded, say
from rnnzoo.training.loop import Epoch, Loop, Observer


class Terminal(Observer):
    """A progress bar, and a line for each epoch."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=None)

    def on_start(self, loop: Loop) -> None:
        say(
            f"{loop.model.recipe.name}: {loop.model.count_params():,} "
            f"parameters, up to {loop.epochs} epochs."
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
        say(
            f"epoch {record['epoch']}/{loop.epochs}  loss {record['loss']:.4f}  "
            f"dev {objective} {rounded(record[objective])}  "
            f"{record['tokens_per_second']:,.0f} tokens/s" + "  best" * epoch.is_best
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
