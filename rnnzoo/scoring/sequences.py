"""Scores for generated text."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
import regex

from rnnzoo.scoring.counts import percent


def sequence_scores(
    references: Sequence[Sequence[str]], outputs: Sequence[str], split: Callable[[str], list[str]]
) -> dict[str, float]:
    """Score outputs against one or more references each.

    Args:
        references: For each output, the texts that would be right.
        outputs: The generated texts.
        split: Cuts a text into the tokens that the error rate counts.

    Returns:
        sacrebleu's corpus `bleu` and `chrf`; `exact_match`, up to runs of white space; and
        `token_error_rate`, the edits to the nearest references for each 100 of their tokens.
        Outputs that are much too long take the error rate above 100.
    """
    exact = edits = length = 0
    for choices, output in zip(references, outputs, strict=True):
        exact += any(output.split() == choice.split() for choice in choices)
        tokens, *targets = ([t.strip() for t in split(text)] for text in (output, *choices))
        distance, size = min((edit_distance(tokens, target), len(target)) for target in targets)
        edits += distance
        length += size
    return {
        **_overlap_scores(references, outputs),
        "exact_match": percent(exact, len(outputs)),
        "token_error_rate": percent(edits, max(length, 1)),
    }


def edit_distance(left: Sequence[str], right: Sequence[str]) -> int:
    """Count the fewest insertions, deletions and substitutions that make one into the other."""
    if left == right:
        return 0
    targets = np.array(right, dtype=object)
    row = steps = np.arange(len(right) + 1)
    for token in left:
        kept_or_deleted = np.minimum(row[:-1] + (targets != token), row[1:] + 1)
        row = np.concatenate([row[:1] + 1, kept_or_deleted])
        row = np.minimum.accumulate(row - steps) + steps  # Insertions, for the whole row at once.
    return int(row[-1])


def _overlap_scores(
    references: Sequence[Sequence[str]], outputs: Sequence[str]
) -> dict[str, float]:
    if not outputs:
        return {"bleu": 0.0, "chrf": 0.0}
    from sacrebleu.metrics import BLEU, CHRF  # Slow to import, and only seq2seq needs it.

    streams = list(zip_longest(*references))  # sacrebleu reads None as a missing reference.
    chinese = sum(bool(regex.search(r"\p{Han}", text)) for text in streams[0]) > len(outputs) / 2
    # `force` silences a warning about outputs that look tokenized.
    bleu = BLEU(tokenize="zh" if chinese else "13a", force=True)
    return {
        "bleu": min(bleu.corpus_score(outputs, streams).score, 100.0),
        "chrf": CHRF().corpus_score(outputs, streams).score,
    }
