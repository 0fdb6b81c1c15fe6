"""Heatmaps for TensorBoard, such as confusion matrices and attention weights."""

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
    """A row-normalised confusion matrix of at most `MAX_SIDE` labels: those most confused."""
    counts = Counter(pairs)
    errors: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for (gold, given), count in counts.items():
        totals[gold] += count
        errors.update({gold: count * (gold != given), given: count * (gold != given)})
    labels = sorted(label for label, _ in errors.most_common(MAX_SIDE))
    shares = [[counts[gold, given] / max(totals[gold], 1) for given in labels] for gold in labels]
    return Grid("confusion", np.array(shares), labels, labels, ("right", "predicted"))
