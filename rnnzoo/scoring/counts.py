"""Precision, recall and F1 from counts."""

from collections import Counter
from typing import Any


def percent(part: float, whole: float) -> float:
    """Give a share from 0 to 100, and 0 for a share of nothing."""
    return 100 * part / whole if whole else 0.0


def precision_recall_f1(right: int, predicted: int, gold: int) -> dict[str, float]:
    """Score `predicted` answers, of which `right` are among the `gold` ones."""
    return {
        "precision": percent(right, predicted),
        "recall": percent(right, gold),
        "f1": percent(2 * right, predicted + gold),
    }


def scores_by_label(
    right: Counter[str], predicted: Counter[str], gold: Counter[str]
) -> dict[str, dict[str, float]]:
    """Each label's three scores, and its `support`: how often it is the right answer."""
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
