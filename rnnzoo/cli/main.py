"""The commands together, and the one place that turns errors into messages."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Annotated

import cyclopts
from cyclopts import Parameter

from rnnzoo.cli import catalogue, demo, evaluate, export, predict, train
from rnnzoo.errors import UserError, shown
from rnnzoo.training.terminal import say

app = cyclopts.App(
    name="rnnzoo",
    version=lambda: metadata.version("rnnzoo"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    exit_on_error=False,
    print_error=False,
)
app.command(catalogue.list_models, name="list")
for command in (
    catalogue.show,
    demo.demo,
    train.train,
    train.tune,
    evaluate.evaluate,
    predict.predict,
    export.export,
):
    app.command(command)


@app.meta.default
def _with_imports(
    *words: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    modules: Annotated[
        tuple[str, ...], Parameter("--import", help="A module that registers models or layers.")
    ] = (),
) -> None:
    for module in modules:
        _import(module)
    app(words)


def _import(module: str) -> None:
    """Import a module by its name or its file's path, looking in the current folder too."""
    path = Path(module)
    folder, name = (path.parent, path.stem) if path.suffix == ".py" else (Path(), module)
    sys.path.append(str(folder.absolute()))
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UserError(f"--import {shown(module)}: {error}.") from None


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status: 2 for a user's mistake."""
    for name in ("tensorflow", "absl", "matplotlib"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        app.meta(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, cyclopts.CycloptsError) as error:
        say(f"Error: {' '.join(str(error).splitlines())}")
        return 2
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        return 2
    return 0
