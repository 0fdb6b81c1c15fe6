"""`rnnzoo evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rnnzoo.cli.arguments import Assignments, assigned, text_model
from rnnzoo.terminal import print_scores, say


def evaluate(
    model: Path,
    file: str,
    /,
    *,
    as_json: Annotated[bool, Parameter("--json")] = False,
    assignments: Assignments = (),
) -> None:
    """Score a model on a labelled file.

    Args:
        model: A `model.keras` or an exported `.onnx` file.
        file: The data, in any format that `train` reads.
        as_json: Print JSON in place of tables.
        assignments: `key=value`, to say how to read the file, such as `encoding=cp1252`.
    """
    options = assigned(assignments)
    scores = text_model(model).evaluate(file, **options)
    for note in scores["notes"]:
        say(note)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        print_scores("", scores, each_label=True)
