"""`rnnzoo evaluate` and `rnnzoo review`: a model against labelled data."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from rnnzoo import atomic
from rnnzoo.cli.arguments import set_option, text_model
from rnnzoo.serving.writing import check_free, json_lines
from rnnzoo.terminal import print_scores, rounded, say

_SHOWN = 50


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


def _shortened(text: str) -> str:
    return text if len(text) <= 300 else f"{text[:300]}..."


@click.command()
@click.argument("model")
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print them all, as JSON Lines.")
@click.option("--html", type=Path, help="Write them all as one page, with the scores.")
@click.option("--overwrite", is_flag=True, help="Replace that page.")
@set_option("How to read the file, such as encoding=cp1252.")
def review(
    model: str, file: str, as_json: bool, html: Path | None, overwrite: bool, values: dict[str, Any]
) -> None:
    """List where MODEL and the labels in FILE disagree, most confident first."""
    if html:
        check_free(html := html.expanduser(), overwrite)
    found = text_model(model).review(file, **values)
    for note in found.scores["notes"]:
        say(note)
    if html:
        html.parent.mkdir(parents=True, exist_ok=True)
        atomic.write_text(html, found.page())
    if as_json:
        sys.stdout.buffer.write(json_lines(found))
        return
    for each in found[:_SHOWN]:
        say(f"{each.place}: {found.measure} {rounded(each[found.measure])}", stderr=False)
        for key in ("text", "gold", "predicted"):
            say(f"  {key:11}{_shortened(each[key])}", stderr=False)
        print()
    more = f" Those are the surest {_SHOWN}: --json and --html give all." * (len(found) > _SHOWN)
    say(f"{len(found):,} disagreements.{more}", stderr=False)
