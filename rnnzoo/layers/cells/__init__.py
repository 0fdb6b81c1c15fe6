"""The recurrent cells. Each is one module here, and one row of `rnnzoo.hparams.cells.CELLS`."""

from dataclasses import fields
from pkgutil import resolve_name
from typing import Any

from rnnzoo.errors import UserError
from rnnzoo.hparams.cells import CELLS
from rnnzoo.layers.base import one_of
from rnnzoo.layers.cells.base import Cell


def cell_named(name: str, **options: Any) -> Cell:
    """A cell with its options. Those of another cell must have their defaults."""
    defaults = _defaults(one_of("cell", name, list(CELLS)))
    for key, value in options.items():
        owner = (
            name if key in defaults else next(other for other in CELLS if key in _defaults(other))
        )
        if owner != name and value != _defaults(owner)[key]:
            raise UserError(f"{key} applies only to cell={owner!r}.")
    return _definition(name)(**{key: value for key, value in options.items() if key in defaults})


def _definition(name: str) -> Any:
    return resolve_name(f"{__name__}.{CELLS[name].definition}")


def _defaults(name: str) -> dict[str, Any]:
    return {field.name: field.default for field in fields(_definition(name))}
