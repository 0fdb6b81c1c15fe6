"""Matrices that a task shows of its dev data and its model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

MAX_SIDE = 30


@dataclass(frozen=True)
class Grid:
    """A matrix with named rows and columns."""

    tag: str
    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]
    axes_names: tuple[str, str]


def confusion(pairs: Iterable[tuple[str, str]]) -> Grid:
    """Each right label's share of answers. Of many labels, those most often confused are shown."""
    counts = Counter(pairs)
    errors: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for (right, given), count in counts.items():
        totals[right] += count
        errors.update({right: count * (right != given), given: count * (right != given)})
    labels = sorted(label for label, _ in errors.most_common(MAX_SIDE))
    shares = [
        [counts[right, given] / max(totals[right], 1) for given in labels] for right in labels
    ]
    return Grid("confusion", np.array(shares), labels, labels, ("right", "predicted"))
