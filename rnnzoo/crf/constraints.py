"""Which tags may start, follow each other and end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import LegalMoves, Scheme, legal_moves, scheme_of_names


@dataclass(frozen=True, eq=False)
class Constraints:
    """Legal transitions, as boolean arrays.

    Attributes:
        start: `(tags,)`, the tags that may come first.
        transitions: `(tags, tags)`; `[i, j]` is true if tag j may follow tag i.
        end: `(tags,)`, the tags that may come last.

    Example:
        >>> Constraints.from_tags(["O", "B-PER", "I-PER"]).transitions[0].tolist()
        [True, True, False]
    """

    start: Any
    transitions: Any
    end: Any

    @classmethod
    def from_tags(cls, tag_names: Sequence[str], scheme: Scheme | None = None) -> "Constraints":
        """Derive the legal transitions from tag names, given in the order of their ids."""
        return cls(*legal_moves(tag_names, scheme_of_names(tag_names, scheme)))

    @classmethod
    def of(cls, value: Any, num_tags: int) -> "Constraints":
        """Check and convert constraints, tag names, a matrix, or what `get_config` returned."""
        if isinstance(value, dict):
            rows = [value["start"], value["end"], *value["transitions"]]
            bits = np.array([np.frombuffer(row.encode(), "S1") == b"1" for row in rows])
            value = cls(bits[0], bits[2:], bits[1])
        elif isinstance(value, str | bool):
            raise UserError(f"constraints takes tag names or a matrix, got {shown(value)}.")
        elif not isinstance(value, cls | LegalMoves):
            if all(isinstance(item, str) for item in value):
                value = cls.from_tags(list(value))
            else:
                value = cls(np.ones(num_tags), value, np.ones(num_tags))
        parts = [np.asarray(part) for part in (value.start, value.transitions, value.end)]
        if [part.shape for part in parts] != [(num_tags,), (num_tags, num_tags), (num_tags,)]:
            raise UserError(
                f"constraints must describe {num_tags} tags, got transitions of shape "
                f"{parts[1].shape}."
            )
        if not all(np.isin(part, (0, 1)).all() for part in parts):
            raise UserError("constraints must hold only True (legal) and False (illegal).")
        return cls(*(part.astype(bool) for part in parts))

    def get_config(self) -> dict[str, Any]:
        """A compact JSON form, with one digit for each transition."""

        def digits(row: Any) -> str:
            return np.where(row, b"1", b"0").tobytes().decode()

        rows = [digits(row) for row in self.transitions]
        return {"start": digits(self.start), "transitions": rows, "end": digits(self.end)}
