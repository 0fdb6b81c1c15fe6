"""`rnnzoo train` and `rnnzoo tune`."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import rnnzoo
from rnnzoo.cli.arguments import Assignments, assigned, given
from rnnzoo.terminal import say
from rnnzoo.training.settings import name_and_values


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options of both commands.

    Args:
        train: The training file, folder or quoted pattern, or two parallel files as `a,b`.
        dev: The data that picks the best epoch. Without it, some training data is held out.
        test: Data to score at the end.
        out: The run folder. The default is `runs/NAME`.
        overwrite: Replace the run that the folder holds. Files that rnnzoo did not write stay.
        assignments: `key=value`, for any hyperparameter or setting. See `rnnzoo show`.
    """

    train: str | None = None
    dev: str | None = None
    test: str | None = None
    out: str | None = None
    overwrite: bool | None = None
    assignments: Assignments = ()


Options = Annotated[RunOptions | None, Parameter("*")]


def train(model: str, /, *, options: Options = None) -> None:
    """Train a model on files. The same command resumes a run that was stopped.

    Args:
        model: A model's name, or a YAML config.
    """
    _run(rnnzoo.train, model, options or RunOptions(), {})


def tune(
    model: str,
    /,
    *,
    options: Options = None,
    trials: int | None = None,
    tuner: str | None = None,
    minutes: float | None = None,
    max_parameters: int | None = None,
    workers: int | None = None,
) -> None:
    """Search for the best hyperparameters. The same command resumes a search that was stopped.

    Args:
        model: A model's name, several names as `a,b`, or a YAML config.
        trials: How many trials to run.
        tuner: random, hyperband or bayesian.
        minutes: A time budget.
        max_parameters: Skip models that are larger.
        workers: How many processes run trials side by side.
    """
    search = given(
        trials=trials, tuner=tuner, minutes=minutes, max_parameters=max_parameters, workers=workers
    )
    _run(rnnzoo.tune, model, options or RunOptions(), search)


def _run(
    function: Callable[..., Any], model: str, options: RunOptions, more: dict[str, Any]
) -> None:
    flags = given(**vars(options))
    values = assigned(flags.pop("assignments")) | flags | more
    out = values["out"] = name_and_values(model, values)[1].get("out") or f"runs/{Path(model).stem}"
    if function(model, **values) is not None and (Path(out) / "model.keras").exists():
        say(f"The model is {Path(out) / 'model.keras'}")
        if (logs := Path(out) / "logs").exists():
            say(f"To see the run: tensorboard --logdir {shlex.quote(str(logs))}")
