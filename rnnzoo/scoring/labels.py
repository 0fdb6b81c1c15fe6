"""Scores for classification."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rnnzoo.scoring.counts import percent, precision_recall_f1


def label_scores(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, Any]:
    """Give the `accuracy`, the `macro_f1` and the ten commonest `confusions`.

    As in scikit-learn, macro F1 averages over every label that is in `gold` or `predicted`.
    """
    pairs = Counter(zip(gold, predicted, strict=True))
    wanted, found = Counter(gold), Counter(predicted)
    labels = sorted(wanted | found)
    f1 = [precision_recall_f1(pairs[x, x], found[x], wanted[x])["f1"] for x in labels]
    mistakes = sorted((-count, a, b) for (a, b), count in pairs.items() if a != b)
    return {
        "accuracy": percent(sum(pairs[x, x] for x in labels), len(gold)),
        "macro_f1": sum(f1) / len(f1) if f1 else 0.0,
        "confusions": [{"gold": a, "predicted": b, "count": -n} for n, a, b in mistakes[:10]],
    }
