"""`rnnzoo export`."""

from pathlib import Path

import rnnzoo
from rnnzoo.terminal import say


def export(model: Path, out: str, /, *, int8: bool = False, overwrite: bool = False) -> None:
    """Write a model for serving, after checking that it gives the same answers.

    Args:
        model: A `model.keras`.
        out: A name that ends in `.onnx`, or a folder for a SavedModel.
        int8: Store an ONNX model's weights in 8 bits, which is smaller and quicker.
        overwrite: Replace an earlier export.
    """
    rnnzoo.export(model, out, int8=int8, overwrite=overwrite)
    say(f"Wrote {out}, and checked it against {model}.")
