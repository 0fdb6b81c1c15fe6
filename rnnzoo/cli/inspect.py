"""`rnnzoo inspect`."""

from typing import Any

import click

from rnnzoo.cli import inspection
from rnnzoo.cli.arguments import given, set_option


@click.command()
@click.argument("file")
@click.option("--dev", help="Dev data to read by the same layout, and to compare with FILE.")
@click.option("--test", help="The same for test data.")
@set_option("How to read the file, such as label_column=intent.")
def inspect(file: str, dev: str | None, test: str | None, values: dict[str, Any]) -> None:
    """Show what a data FILE holds, as training would read it."""
    inspection.inspect(file, values | given(dev=dev, test=test))
