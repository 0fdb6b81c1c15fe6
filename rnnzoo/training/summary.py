"""The few lines with which a run shows what it has read."""

from collections import Counter
from collections.abc import Mapping

from rnnzoo.data.examples import Corpus
from rnnzoo.errors import shown
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask

_COMMONEST = 8


def summary_lines(
    corpus: Corpus, pipeline: Pipeline, counts: Mapping[str, int], is_held_out: bool
) -> list[str]:
    """The task, the counts, the commonest labels, the tokenizer, and the first example."""
    task, first = pipeline.task, corpus.examples[0]
    sizes = [
        f"{n:,} {split}" + " (held out)" * (is_held_out and split == "dev")
        for split, n in counts.items()
    ]
    reading, parsed = str(pipeline.input), pipeline.input.parse(first.text, first.place)
    if isinstance(task, Seq2SeqTask):
        reading += f" for sources, {task.output_tokenizer.kind} for targets"
    return [
        f"Task: {task_title(corpus)}. Examples: {', '.join(sizes)}.",
        *_labels_line(task.counted_labels(corpus), labels_title(corpus)),
        f"{reading}.",
        f"{first.place} reads as: {task.show(first, parsed)}",
    ]


def task_title(corpus: Corpus) -> str:
    if corpus.scheme == "plain":
        return "tagging, with plain tags that mark no entities and are scored by accuracy"
    return f"tagging, with {corpus.scheme} entity tags" if corpus.scheme else corpus.task


def labels_title(corpus: Corpus) -> str:
    return {None: "Labels", "plain": "Tags"}.get(corpus.scheme, "Entity types")


def _labels_line(counts: Counter[str], title: str) -> list[str]:
    listed = ", ".join(f"{shown(label, 50)} {n:,}" for label, n in counts.most_common(_COMMONEST))
    more = f", and {len(counts) - _COMMONEST:,} more" * (len(counts) > _COMMONEST)
    return [f"{title} ({len(counts):,}): {listed}{more}."] if counts else []
