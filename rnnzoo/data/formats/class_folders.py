"""A folder for each class, with a `.txt` file for each text, as Keras reads them."""

from collections.abc import Sequence
from pathlib import Path

from rnnzoo.data import files
from rnnzoo.data.report import Report
from rnnzoo.data.tables.table import Stream, Table
from rnnzoo.errors import UserError, shown

_SPLITS = {"train", "training", "dev", "val", "valid", "validation", "test", "testing"}


def open_table(folder: Path, paths: Sequence[Path], encoding: str, report: Report) -> Table | None:
    """The texts among a folder's files, or None if no folder within it has any."""
    labels = {}
    for path in paths:
        top, *below = path.relative_to(folder).parts
        if below and files.extension(path) == ".txt":
            labels[path] = top
        else:
            report.skip("files that are no .txt in a class's folder", files.display_name(path))
    if not labels:
        return None
    name, classes = files.display_name(folder), sorted(set(labels.values()))
    if sum(label.casefold() in _SPLITS for label in classes) > len(classes) / 2:
        raise UserError(
            f"{name}: its folders {shown(classes)} are splits, not classes. Give one of them."
        )
    rows = (
        (number, [files.or_raise(files.text_or_error(path, encoding)).replace("\r\n", "\n"), label])
        for number, (path, label) in enumerate(labels.items(), 1)
    )
    places = list(map(files.display_name, labels))
    return Table(
        name, "folders", Stream(rows), ["text", "label"], task="classification", places=places
    )
