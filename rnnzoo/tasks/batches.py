"""Training examples as batches of arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rnnzoo.features.base import Arrays
from rnnzoo.features.input_kind import Encoded, InputKind, Parsed


@dataclass(frozen=True)
class Targets:
    """The training answers, encoded.

    Attributes:
        batch: For some rows, `y` and any inputs that come from the answers. With several heads,
            `y` is a dict. In training it gets a generator, to draw from a teacher's soft labels.
        lengths: Each answer's size in tokens, where that adds to a batch's cost.
    """

    batch: Callable[[np.ndarray, Any], tuple[Any, Arrays]]
    lengths: np.ndarray | int = 0


@dataclass
class Batches:
    """All that the training loop sees of the data. A task's subclass may augment it.

    Attributes:
        weights: Each row's sample weight.
    """

    input: InputKind
    parsed: Parsed
    targets: Targets
    weights: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each row's size in steps."""
        return np.maximum(np.fromiter(map(len, self.parsed), "int64"), self.targets.lengths)

    @cached_property
    def encoded(self) -> Encoded:
        """The inputs, encoded lazily, since that may run a frozen encoder."""
        return self.input.encoded(self.parsed)

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> tuple[Arrays, Any]:
        """The inputs by name, and `y`. Without `rng`, nothing is dropped or augmented."""
        y, more = self.targets.batch(rows, rng)
        return self.encoded.batch(self.input_rows(rows, rng), rng, dropout) | more, y

    def input_rows(self, rows: np.ndarray, rng: Any) -> np.ndarray:
        """The rows of `encoded` that are read for these examples."""
        return rows


class Augmentations:
    """Augmented copies of some examples, numbered after the examples, to train on instead.

    Args:
        count: The number of examples.
        originals: For each copy, the row of its original.
        probability: How often an example that has copies is replaced by one.
    """

    def __init__(self, count: int, originals: Sequence[int], probability: float) -> None:
        rows, self._probability = np.array(originals, "int64"), probability
        self._copies = np.append(count + np.argsort(rows, kind="stable"), 0)
        self._counts = np.bincount(rows, minlength=count)
        self._ends = np.cumsum(self._counts)

    def drawn(self, rows: np.ndarray, rng: Any) -> np.ndarray:
        """The rows, some of them replaced by one of their copies."""
        if not rng or not self._probability:
            return rows
        # A child generator, so that rows which only pad a batch change no other draw.
        draws = rng.spawn(1)[0].random(len(rows)) / self._probability
        places = self._ends[rows] - 1 - (np.minimum(draws, 1) * self._counts[rows]).astype(int)
        return np.where((draws < 1) & (self._counts[rows] > 0), self._copies[places], rows)
