"""Metrics for generated text: BLEU, chrF, exact match and token error rate."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import regex

from rnnzoo.errors import needs_full_install
from rnnzoo.scoring.counts import percent
from rnnzoo.text.word_rules import UNSPACED


def sequence_scores(
    references: Sequence[Sequence[str]], outputs: Sequence[str], split: Callable[[str], list[str]]
) -> dict[str, Any]:
    """Score outputs against one or more references each.

    Args:
        references: For each output, the texts that would be right.
        outputs: The generated texts.
        split: Cuts a text into the tokens that the error rate counts.

    Returns:
        sacrebleu's corpus `bleu`, with the name of its `bleu_tokenizer`, and `chrf`;
        `exact_match`, up to runs of white space; and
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
    """The Levenshtein distance between two sequences of tokens."""
    if left == right:
        return 0
    targets = np.array(right, dtype=object)
    row = steps = np.arange(len(right) + 1)
    for token in left:
        kept_or_deleted = np.minimum(row[:-1] + (targets != token), row[1:] + 1)
        row = np.concatenate([row[:1] + 1, kept_or_deleted])
        row = np.minimum.accumulate(row - steps) + steps  # Insertions, for the whole row at once.
    return int(row[-1])


def _overlap_scores(references: Sequence[Sequence[str]], outputs: Sequence[str]) -> dict[str, Any]:
    if not outputs:
        return {"bleu": 0.0, "chrf": 0.0}
    with needs_full_install("Scoring translations"):
        from sacrebleu.metrics import BLEU, CHRF  # Slow to import, and only seq2seq needs it.

    streams = list(zip_longest(*references))  # sacrebleu reads None as a missing reference.
    tokenizer = _bleu_tokenizer(streams[0])
    # `force` silences a warning about outputs that look tokenized. Without `effective_order`,
    # texts of under four tokens would score 0 however right they are.
    bleu = BLEU(tokenize=tokenizer, force=True, effective_order=True)
    return {
        "bleu": min(bleu.corpus_score(outputs, streams).score, 100.0),
        "chrf": CHRF().corpus_score(outputs, streams).score,
        "bleu_tokenizer": tokenizer,
    }


def _bleu_tokenizer(texts: Sequence[str]) -> str:
    """`zh` splits off only Chinese characters, so other unspaced scripts take `char`."""
    unspaced = [text for text in texts if UNSPACED.search(text)]
    if len(unspaced) <= len(texts) / 2:
        return "13a"
    letters = UNSPACED.findall("".join(unspaced))
    chinese = regex.findall(r"\p{Han}", "".join(letters))
    return "zh" if len(chinese) > 0.95 * len(letters) else "char"
