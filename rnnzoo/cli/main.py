"""The commands together, and the one place that turns errors into messages."""

import importlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cyclopts
from cyclopts import Parameter

import rnnzoo
from rnnzoo.errors import UserError, shown
from rnnzoo.terminal import say

app = cyclopts.App(
    name="rnnzoo",
    version=rnnzoo.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    exit_on_error=False,
    print_error=False,
    suppress_keyboard_interrupt=False,
)
# Each is imported only when it is called.
_COMMANDS = {
    "demo": "demo:demo",
    "list": "catalogue:list_models",
    "show": "catalogue:show",
    "inspect": "inspect:inspect",
    "train": "train:train",
    "tune": "train:tune",
    "evaluate": "evaluate:evaluate",
    "predict": "predict:predict",
    "export": "export:export",
    "serve": "serve:serve",
}
for _name, _path in _COMMANDS.items():
    app.command(f"rnnzoo.cli.{_path}", name=_name)
app.meta.suppress_keyboard_interrupt = False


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


def _drop_output() -> None:
    """Python would try to write the rest at exit, and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status: 2 for a user's mistake."""
    for name in ("tensorflow", "absl", "matplotlib"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        app.meta(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        _drop_output()
    except (UserError, cyclopts.CycloptsError) as error:
        say(f"Error: {' '.join(str(error).splitlines())}")
        return 2
    except OSError as error:
        # Our own writes name their files, so a failure without a name is the output's.
        say(f"Error: {error.filename or 'standard output'}: {error.strerror or error}.")
        if not error.filename:
            _drop_output()
        return 2
    return 0
