"""Precision, recall and F1 from counts."""

from collections import Counter
from typing import Any


def percent(part: float, whole: float) -> float:
    """A ratio as a percentage, and 0 if the denominator is 0."""
    return 100 * part / whole if whole else 0.0


def precision_recall_f1(right: int, predicted: int, gold: int) -> dict[str, float]:
    """From the counts of true positives (`right`), predictions and gold answers."""
    return {
        "precision": percent(right, predicted),
        "recall": percent(right, gold),
        "f1": percent(2 * right, predicted + gold),
    }


def scores_by_label(
    right: Counter[str], predicted: Counter[str], gold: Counter[str]
) -> dict[str, dict[str, float]]:
    """Each label's precision, recall and F1, and its `support`: its count in the gold data."""
    return {
        name: {
            **precision_recall_f1(right[name], predicted[name], gold[name]),
            "support": gold[name],
        }
        for name in sorted(gold | predicted)
    }


def commonest_confusions(pairs: Counter[tuple[str, str]]) -> list[dict[str, Any]]:
    ranked = sorted((-count, *pair) for pair, count in pairs.items())[:10]
    return [{"gold": gold, "predicted": given, "count": -n} for n, gold, given in ranked]
