"""What a run shows in the terminal while it trains."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.terminal import print_scores, progress_bar, rounded, say
from rnnzoo.training.forgetting import listed
from rnnzoo.training.loop import Loop
from rnnzoo.training.observer import Epoch, Observer


class Terminal(Observer):
    """A progress bar, and a line for each epoch."""

    def __init__(self) -> None:
        self._bar = ExitStack()
        self._advance: Callable[[int], None] | None = None

    def on_start(self, loop: Loop) -> None:
        if loop.data.dev:
            size, devices = f"{loop.model.count_params():,} parameters", loop.workspace.replicas
            say(f"{loop.model.recipe.name}: {size}, up to {loop.epochs} epochs on {devices}.")
        else:
            count = len(loop.data.train.corpus.examples)
            say(f"Training again on all {count:,} examples, held-out ones too.")
        if loop.progress.step:
            say(f"Resuming after epoch {loop.progress.epoch}, step {loop.progress.step:,}.")

    def on_batch(self, loop: Loop, batches: int) -> None:
        if self._advance is None:
            title = f"epoch {loop.progress.epoch + 1}/{loop.epochs}"
            left = batches - loop.progress.batch + 1
            self._advance = self._bar.enter_context(progress_bar(title, left, sys.stderr.isatty()))
        self._advance(1)

    def on_epoch(self, loop: Loop, epoch: Epoch) -> None:
        self.close()
        record, objective = epoch.record, loop.data.objective
        parts = [f"epoch {record['epoch']}/{loop.epochs}", f"loss {record['loss']:.4f}"]
        parts += [f"dev {objective} {rounded(record[objective])}"] if epoch.scores else []
        parts += [f"{record['tokens_per_second']:,.0f} tokens/s"]
        say("  ".join([*parts, "best"] if epoch.scores and epoch.is_best else parts))

    def on_end(
        self, loop: Loop, pipeline: Pipeline, metrics: dict[str, Any], answers: list[Any]
    ) -> None:
        if metrics["stopped"] == "nan":
            say("The loss turned NaN, so the run stopped. Try a lower learning_rate.")
        say(f"Kept epoch {metrics['best_epoch']}, after {metrics['seconds']:.0f} s of training.")
        peak = loop.epoch_scores().peak
        if peak != metrics["best_epoch"] and not loop.data.is_dev_self_labelled:
            say(f"Epoch {peak} scored higher on dev data, but by no more than chance.")
        if "shares" in metrics:
            shares = ", ".join(f"{name} {share:.2f}" for name, share in metrics["shares"].items())
            say(f"Added the n-gram ensemble. Its weights, from the dev data: {shares}.")
        for split in ("dev", "test"):
            if split in metrics:
                print_scores(split, metrics[split])
        if unscored := metrics.get("labels_not_in_dev"):
            say(
                f"The dev data lacks the saved model's {listed(unscored)}, so its score does not "
                "show whether those were forgotten. Evaluate the model on your earlier data."
            )

    def close(self) -> None:
        self._bar.close()
        self._advance = None
