"""Entity scores, as conlleval and seqeval's default mode give them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rnnzoo.scoring import counts
from rnnzoo.text.schemes import Scheme, Span, is_partial, may_join, spans


def entity_scores(
    gold: Sequence[Sequence[str]],
    predicted: Sequence[Sequence[str]],
    scheme: Scheme,
    partial: bool = False,
) -> dict[str, Any]:
    """Score tags. An entity is right when its type and both its ends are.

    Args:
        gold: The right tags of each sentence.
        predicted: As many tags for each sentence.
        scheme: The scheme of both. Plain tags have no entities, so only their accuracy counts.
        partial: Read `?` and `A|B` in `gold` as partial labels. Accuracy leaves those tokens
            out. An entity, gold or predicted, is left out when it covers one, or when the gold
            tags leave open whether one is joined to its first or last token.

    Returns:
        Micro-averaged `precision`, `recall` and `f1`; the `accuracy` of the tags; and under
        `types`, each type's three scores and its `support`, the number of gold entities. In
        `confusions`, a type against itself means wrong boundaries.
    """
    wanted: Counter[str] = Counter()
    found: Counter[str] = Counter()
    right: Counter[str] = Counter()
    matches: Counter[bool] = Counter()
    confused: Counter[tuple[str, str]] = Counter()
    for truth, guess in zip(gold, predicted, strict=True):
        pairs = zip(truth, guess, strict=True)
        matches.update(a == b for a, b in pairs if not (partial and is_partial(a)))
        true_spans, guessed_spans = (
            {span for span in spans(tags, scheme) if not partial or _is_unambiguous(span, truth)}
            for tags in (truth, guess)
        )
        wanted.update(span.label for span in true_spans)
        found.update(span.label for span in guessed_spans)
        right.update(span.label for span in true_spans & guessed_spans)
        confused.update(_confusions(true_spans - guessed_spans, guessed_spans - true_spans))
    return {
        **counts.precision_recall_f1(right.total(), found.total(), wanted.total()),
        "accuracy": counts.percent(matches[True], matches.total()),
        "types": counts.scores_by_label(right, found, wanted),
        "confusions": counts.commonest_confusions(confused),
    }


def _confusions(missed: set[Span], false: set[Span]) -> Iterator[tuple[str, str]]:
    """Pair each false negative with a false positive that overlaps it. "O" stands for none."""
    owners = {at: span for span in false for at in range(span.start, span.end)}
    unpaired = set(false)
    for span in missed:
        other = next((owners[at] for at in range(span.start, span.end) if at in owners), None)
        unpaired -= {other}
        yield span.label, other.label if other else "O"
    yield from (("O", span.label) for span in unpaired)


def _is_unambiguous(span: Span, gold: Sequence[str]) -> bool:
    """Whether every choice among the gold partial labels agrees about this span."""
    if any(map(is_partial, gold[span.start : span.end])):
        return False
    edges = [gold[edge - 1 : edge + 1] for edge in (span.start, span.end) if 0 < edge < len(gold)]
    return not any(any(map(is_partial, pair)) and may_join(*pair) for pair in edges)
