"""`rnnzoo export`."""

import click

import rnnzoo
from rnnzoo.terminal import say


@click.command()
@click.argument("model")
@click.argument("out")
@click.option("--int8", is_flag=True, help="Store ONNX weights in 8 bits, for a smaller file.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier export.")
def export(model: str, out: str, int8: bool, overwrite: bool) -> None:
    """Export MODEL for inference, after checking that it gives the same answers.

    OUT is a name that ends in .onnx, or a folder for a SavedModel.
    """
    rnnzoo.export(model, out, int8=int8, overwrite=overwrite)
    say(f"Wrote {out}, and checked it against {model}.")
