"""What each task shows of its dev data and its model. This module finds; the observer writes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import numpy as np
from keras import ops

from rnnzoo.crf.chain import FORBIDDEN
from rnnzoo.layers import CRF
from rnnzoo.pipelines.base import Pipeline
from rnnzoo.pipelines.classification import ClassificationPipeline
from rnnzoo.pipelines.tagging import TaggingPipeline
from rnnzoo.pipelines.translation import TranslationPipeline
from rnnzoo.text.schemes import alternatives

WORST_EXAMPLES = 20
MAX_SIDE = 30
ATTENTION_MAPS = 3


@dataclass(frozen=True)
class Grid:
    """A matrix with named rows and columns."""

    tag: str
    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]
    axes_names: tuple[str, str]


def worst_examples(pipeline: Pipeline, dev: Sequence[Any], answers: Sequence[Any]) -> list[Any]:
    """Rows of input, right answer and given answer, the worst first."""
    rows: list[Any]
    if isinstance(pipeline, TaggingPipeline):
        rows = list(map(_tagging_row, dev, answers))
    elif isinstance(pipeline, ClassificationPipeline):
        wrong = [(e, answer) for e, answer in zip(dev, answers, strict=True) if answer != e.label]
        sure = pipeline.probabilities([pipeline.split(e.text, e.place) for e, _ in wrong]).max(1)
        rows = [
            (chance, e.text, e.label, f"{answer} ({chance:.2f})")
            for (e, answer), chance in zip(wrong, sure, strict=True)
        ]
    else:
        rows = [
            (
                1 - SequenceMatcher(None, e.target[:300], answer[:300]).ratio(),
                e.source,
                e.target,
                answer,
            )
            for e, answer in zip(dev, answers, strict=True)
        ]
    rows.sort(key=lambda row: -row[0])
    return [row[1:] for row in rows[:WORST_EXAMPLES] if row[0] > 0]


def _tagging_row(example: Any, answer: Sequence[str]) -> tuple[int, str, str, str]:
    wrong = [
        step
        for step, (tag, given) in enumerate(zip(example.tags, answer, strict=True))
        if given != tag and given not in (alternatives(tag) or [given])
    ]
    right, given = (
        " ".join(f"{example.tokens[s]}/{tags[s]}" for s in wrong) for tags in (example.tags, answer)
    )
    return len(wrong), " ".join(example.tokens), right, given


def grids(pipeline: Pipeline, dev: Sequence[Any], answers: Sequence[Any]) -> Iterator[Grid]:
    if isinstance(pipeline, TranslationPipeline):
        yield from _attention(pipeline, dev, answers)
    elif isinstance(pipeline, TaggingPipeline):
        pairs = (zip(e.tags, answer, strict=True) for e, answer in zip(dev, answers, strict=True))
        confusion = _confusion(Counter(pair for each in pairs for pair in each))
        yield confusion
        yield from _transitions(pipeline, confusion.rows)
    else:
        yield _confusion(Counter(zip((e.label for e in dev), answers, strict=True)))


def _confusion(counts: Counter[tuple[str, str]]) -> Grid:
    """Each right label's share of answers. Of many labels, those most often confused are shown."""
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


def _transitions(pipeline: TaggingPipeline, first: Sequence[str]) -> Iterator[Grid]:
    tags = pipeline.tags
    shown = [n for n, tag in enumerate(tags) if len(tags) <= MAX_SIDE or tag in first]
    names = [tags[number] for number in shown]
    for layer in pipeline.model.layers:
        if isinstance(head := getattr(layer, "crf", layer), CRF):
            scores = ops.convert_to_numpy(head.constrained_moves()["transitions"])
            scores = np.where(scores > FORBIDDEN / 2, scores, np.nan)[np.ix_(shown, shown)]
            yield Grid("transitions", scores, names, names, ("from", "to"))


def _attention(
    pipeline: TranslationPipeline, dev: Sequence[Any], answers: Sequence[str]
) -> Iterator[Grid]:
    if not pipeline.model.get_layer("decoder").scoring:
        return
    split = pipeline.target_tokenizer.split
    pairs = [(pipeline.split(e.source, e.place), a) for e, a in zip(dev, answers, strict=True)]
    pairs = [(s, a) for s, a in pairs if 0 < len(s) <= MAX_SIDE and 0 < len(split(a)) <= MAX_SIDE]
    pairs.sort(key=lambda pair: len(pair[0]))
    for number in range(1, min(ATTENTION_MAPS, len(pairs)) + 1):
        chosen = pairs[number * len(pairs) // (ATTENTION_MAPS + 1)]
        source, output, weights = pipeline.attention(*chosen)
        yield Grid(f"attention/{number}", weights, output, source, ("output", "source"))
