"""Scores for classification."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from rnnzoo.scoring import counts


def label_scores(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Give the `accuracy`, the `macro_f1`, each of the `labels`, and the commonest `confusions`.

    As in scikit-learn, macro F1 averages over every label that is in `gold` or `predicted`.
    """
    pairs = Counter(zip(gold, predicted, strict=True))
    right = Counter({a: count for (a, b), count in pairs.items() if a == b})
    labels = counts.scores_by_label(right, Counter(predicted), Counter(gold))
    wrong = Counter({(a, b): count for (a, b), count in pairs.items() if a != b})
    return {
        "accuracy": counts.percent(right.total(), len(gold)),
        "macro_f1": _macro_f1(labels),
        "labels": labels,
        "confusions": counts.commonest_confusions(wrong),
    }


def label_set_scores(
    gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]]
) -> dict[str, Any]:
    """Multi-label metrics: `macro_f1`, `micro_f1`, `exact_match`, and each of the `labels`."""
    pairs = [(set(a), set(b)) for a, b in zip(gold, predicted, strict=True)]
    right = Counter(label for a, b in pairs for label in a & b)
    wanted, found = (Counter(label for pair in pairs for label in pair[side]) for side in (0, 1))
    labels = counts.scores_by_label(right, found, wanted)
    return {
        "macro_f1": _macro_f1(labels),
        "micro_f1": counts.precision_recall_f1(right.total(), found.total(), wanted.total())["f1"],
        "exact_match": counts.percent(sum(a == b for a, b in pairs), len(pairs)),
        "labels": labels,
    }


def _macro_f1(labels: dict[str, dict[str, float]]) -> float:
    return sum(row["f1"] for row in labels.values()) / len(labels) if labels else 0.0
