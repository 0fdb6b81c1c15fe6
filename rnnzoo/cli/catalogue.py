"""`rnnzoo list` and `rnnzoo show`."""

from collections.abc import Mapping
from typing import Any

import click
from pydantic.fields import FieldInfo

from rnnzoo import registry
from rnnzoo.config.settings import SETTINGS
from rnnzoo.declarations import Search, When, legal_values, metadata_of
from rnnzoo.tasks import tasks_for
from rnnzoo.terminal import print_table
from rnnzoo.tuning.settings import SearchSettings

HEADER = ("name", "default", "values", "searched", "meaning")


@click.command()
def list_models() -> None:
    """List the models."""
    rows = []
    for entry in map(registry.entry_of, registry.list_models()):
        tasks = tasks_for(entry.declared.model_fields) or ["build"]  # Only `rnnzoo.build` takes it.
        rows.append((entry.name, ", ".join(tasks), entry.summary))
    print_table("", ("name", "tasks", "model"), rows)


@click.command()
@click.argument("name")
def show(name: str) -> None:
    """Print the hyperparameters of the model NAME, or for `settings` those of a run."""
    if name == "settings":
        for title, group in (("train and tune", SETTINGS), ("tune", SearchSettings.model_fields)):
            print_table(title, HEADER, declaration_rows(group, {}))
        return
    entry = registry.entry_of(name)
    fixed = "".join(f", {key}={value}" for key, value in entry.fixed.items())
    rows = declaration_rows(entry.free, entry.defaults)
    print_table(f"{name}: {entry.summary}{fixed}", HEADER, rows)


def declaration_rows(
    fields: Mapping[str, FieldInfo], defaults: Mapping[str, Any]
) -> list[list[str]]:
    """A row of `HEADER` for each declaration."""
    rows = []
    for key, field in fields.items():
        default = "needed" if field.is_required() else defaults.get(key, field.default)
        conditions = " and ".join(map(str, metadata_of(field, When)))
        meaning = (field.description or "") + (f" Only with {conditions}." if conditions else "")
        searched = "".join(map(str, metadata_of(field, Search)))
        default = "" if default is None else str(default)
        rows.append([key, default, legal_values(field), searched, meaning])
    return rows
