"""Argument handling that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import rnnzoo
from rnnzoo.errors import UserError, shown

if TYPE_CHECKING:
    from rnnzoo.pipeline.pipeline import Pipeline


def set_option(what: str) -> Any:
    """`--set key=value`, any number of times. The command gets a dict called `values`."""
    return click.option(
        "--set", "values", multiple=True, metavar="KEY=VALUE", callback=_assigned, help=what
    )


def _assigned(context: Any, option: Any, assignments: Sequence[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        from rnnzoo.config.yaml_files import parse_yaml  # Most calls of `predict` need no YAML.

        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes key=value, got {shown(assignment)}.")
        values[key.strip()] = parse_yaml(value, f"--set {shown(key)}")
    return values


def given(**options: Any) -> dict[str, Any]:
    """The options that were used."""
    return {key: value for key, value in options.items() if value is not None}


def text_model(path: str) -> "Pipeline":
    from rnnzoo.pipeline.pipeline import Pipeline

    pipeline = rnnzoo.load(path)
    if not isinstance(pipeline, Pipeline):
        raise UserError(f"{path} takes ids, not text. Use a model that `rnnzoo train` wrote.")
    return pipeline
