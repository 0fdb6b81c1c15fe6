"""Precision, recall and F1 from counts."""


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
