"""`rnnzoo train` and `rnnzoo tune`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import rnnzoo
from rnnzoo.cli.arguments import given, set_option
from rnnzoo.config.arguments import name_and_values
from rnnzoo.terminal import say


@click.command()
@click.argument("model")
@click.option("--train", help="A file, folder or quoted pattern, or two parallel files as a,b.")
@click.option("--dev", help="Data that picks the best epoch. Unset: some is held out.")
@click.option("--test", help="Data to score at the end.")
@click.option("--out", help="The run folder. The default is runs/NAME.")
@click.option(
    "--overwrite", is_flag=True, default=None, help="Replace the folder's run, and nothing else."
)
@set_option("Any hyperparameter or setting. See `rnnzoo show`.")
def train(model: str, values: dict[str, Any], **flags: Any) -> None:
    """Train on files. The same command resumes a stopped run.

    MODEL is a name, a YAML config, or a saved model.keras to fine-tune. For distillation, set
    `teacher` and `unlabelled`.
    """
    _run(rnnzoo.train, model, values | given(**flags))


@click.command(params=list(train.params))
@click.option("--trials", type=int, help="How many trials to run.")
@click.option("--tuner", help="local, random, hyperband or bayesian.")
@click.option("--minutes", type=float, help="A time budget.")
@click.option("--max-parameters", type=int, help="Skip models that are larger.")
@click.option("--workers", type=int, help="How many processes run trials side by side.")
def tune(model: str, values: dict[str, Any], **flags: Any) -> None:
    """Search for the best hyperparameters. The same command resumes a stopped search.

    MODEL is a name, several names as a,b, or a YAML config.
    """
    _run(rnnzoo.tune, model, values | given(**flags))


def _run(function: Callable[..., Any], model: str, values: dict[str, Any]) -> None:
    out = values["out"] = name_and_values(model, values)[1].get("out") or f"runs/{Path(model).stem}"
    if function(model, **values) is not None and (Path(out) / "model.keras").exists():
        say(f"The model is {Path(out) / 'model.keras'}")
        if (logs := Path(out) / "logs").exists():
            say(f"To see the run: tensorboard --logdir {shlex.quote(str(logs))}")
