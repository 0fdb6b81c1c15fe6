"""What several commands do with their arguments."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rnnzoo.errors import UserError, shown
from rnnzoo.loading import load
from rnnzoo.serving.pipeline import Pipeline

Assignments = Annotated[tuple[str, ...], Parameter("--set", json_list=False, json_dict=False)]


def assigned(assignments: Sequence[str]) -> dict[str, Any]:
    """The values of `--set key=value`, each read as YAML."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes key=value, got {shown(assignment)}.")
        from rnnzoo.training.config_file import parse_yaml  # Most calls of `predict` need no YAML.

        values[key.strip()] = parse_yaml(value, f"--set {shown(key)}")
    return values


def given(**options: Any) -> dict[str, Any]:
    """The options that were used."""
    return {key: value for key, value in options.items() if value is not None}


def text_model(path: Path) -> Pipeline:
    pipeline = load(path)
    if not isinstance(pipeline, Pipeline):
        raise UserError(f"{path} takes ids, not text. Use a model that `rnnzoo train` wrote.")
    return pipeline
