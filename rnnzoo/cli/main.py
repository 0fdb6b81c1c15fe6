"""The table of commands, and the one place that turns errors into messages."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

import click

import rnnzoo
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.terminal import say

# Each command's module is imported only when it is called.
COMMANDS = {
    "demo": ("demo:demo", "", "train a small tagger offline, and try it"),
    "list": ("catalogue:list_models", "", "list the models"),
    "show": ("catalogue:show", "NAME", "a model's hyperparameters, or `settings` for a run's"),
    "inspect": ("inspect:inspect", "FILE", "what a data file holds, as training would read it"),
    "train": ("train:train", "NAME|CONFIG|MODEL", "train, fine-tune, or run distillation"),
    "tune": ("train:tune", "NAME|CONFIG.yaml", "search for the best hyperparameters"),
    "evaluate": ("evaluate:evaluate", "MODEL FILE", "score a model"),
    "review": ("evaluate:review", "MODEL FILE", "where a model and the labels disagree"),
    "predict": ("predict:predict", "MODEL [FILE|-]", "run inference on texts"),
    "export": ("export:export", "MODEL OUT", "write ONNX or a SavedModel"),
    "serve": ("serve:serve", "MODEL", "serve inference over HTTP, with a page to try the model on"),
}


def _usage() -> str:
    lines = [f"  {f'{name} {takes}':27}{job}" for name, (_, takes, job) in COMMANDS.items()]
    return "\n".join(
        [
            "Usage: rnnzoo COMMAND [--import MODULE]...\n",
            *lines,
            "\n`rnnzoo COMMAND --help` gives a command's options.",
            "--import loads a module that registers your own models or layers.",
        ]
    )


def _dispatch(arguments: Sequence[str]) -> None:
    shared = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    shared.add_argument("--import", action="append", default=[], dest="modules")
    found, words = shared.parse_known_args(arguments)
    name = words[0] if words else "--help"
    if name in ("--help", "-h", "--version"):
        print(rnnzoo.__version__ if name == "--version" else _usage())
        return
    if name not in COMMANDS:
        raise UserError(f"Unknown command {shown(name)}. {suggest(name, COMMANDS)}")
    for module in found.modules:
        _import(module)
    command: click.Command = resolve_name(f"rnnzoo.cli.{COMMANDS[name][0]}")
    with command.make_context(
        f"rnnzoo {name}", words[1:], help_option_names=["--help", "-h"]
    ) as context:
        command.invoke(context)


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
    """Discard standard output, or Python would flush it at exit and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status: 2 for a user's mistake."""
    for name in ("tensorflow", "absl", "matplotlib"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        _dispatch(arguments)
        sys.stdout.flush()
    except click.exceptions.Exit:  # It has printed the help.
        pass
    except BrokenPipeError:  # The reader has closed the pipe, as `head` does.
        _drop_output()
    except (UserError, click.UsageError, argparse.ArgumentError) as error:
        message = error.format_message() if isinstance(error, click.UsageError) else str(error)
        say(f"Error: {' '.join(message.splitlines())}")
        return 2
    except OSError as error:
        # Our own writes name their files, so a failure without a name is the output's.
        say(f"Error: {error.filename or 'standard output'}: {error.strerror or error}.")
        if not error.filename:
            _drop_output()
        return 2
    return 0
