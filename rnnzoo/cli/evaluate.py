"""`rnnzoo evaluate`."""

import json
from typing import Any

import click

from rnnzoo.cli.arguments import set_option, text_model
from rnnzoo.terminal import print_scores, say


@click.command()
@click.argument("model")
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@set_option("How to read the file, such as encoding=cp1252.")
def evaluate(model: str, file: str, as_json: bool, values: dict[str, Any]) -> None:
    """Score MODEL, a model.keras or an .onnx file, on a FILE in any format that `train` reads."""
    scores = text_model(model).evaluate(file, **values)
    for note in scores["notes"]:
        say(note)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        print_scores("", scores, each_label=True)
