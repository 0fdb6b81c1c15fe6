"""`rnnzoo inspect`: some data's layout, lengths, labels, duplicates and first examples."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import click
import numpy as np

from rnnzoo.cli.arguments import given, set_option
from rnnzoo.config.settings import Settings
from rnnzoo.data.examples import Corpus, Example, text_key
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.reading import read
from rnnzoo.data.schemas.similar_labels import similar_labels
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.features.text import TextInput
from rnnzoo.tasks import TASKS
from rnnzoo.tasks.base import Task, joined
from rnnzoo.terminal import print_table, say
from rnnzoo.training.splits import read_training_data
from rnnzoo.training.summary import labels_title, task_title

_SETTINGS = (*ReadOptions.model_fields, "task", "tokenizer", "dev", "test")
_MAX_LABELS, _MAX_CASES, _EXAMPLES = 200, 10, 3


@click.command()
@click.argument("file")
@click.option("--dev", help="Dev data to read by the same layout, and to compare with FILE.")
@click.option("--test", help="The same for test data.")
@set_option("How to read the file, such as label_column=intent.")
def inspect(file: str, dev: str | None, test: str | None, values: dict[str, Any]) -> None:
    """Show what a data FILE holds, as training would read it."""
    values |= given(dev=dev, test=test)
    for key in values:
        if key not in _SETTINGS:
            raise UserError(f"{shown(key)} is no setting for reading. {suggest(key, _SETTINGS)}")
    corpus, settings = read_training_data(file, Settings.of(values), list(TASKS))
    task = TASKS[corpus.task]
    text = task.new_input(corpus, settings.features)
    splits = {"train": corpus}
    for split in ("dev", "test"):
        if (other := getattr(settings.data, split)) is not None:
            splits[split] = read(other, [task.data_schema], None, corpus.layout, text.tokenizer)
    _print(f"Task: {task_title(corpus)}. Format: {corpus.layout.format}. {text}.")
    for note in (note for each in splits.values() for note in each.notes):
        _print(note)
    _print_sizes(splits, text)
    _print_labels(splits, task)
    _print_repeats(splits)
    for example in corpus.examples[:_EXAMPLES]:
        tokens = text.parse(example.text, example.place)
        _print(f"{example.place} reads as: {task.show(example, tokens)}")


def _print(line: str) -> None:
    say(line, stderr=False)


def _print_sizes(splits: Mapping[str, Corpus], text: TextInput) -> None:
    rows = []
    for split, corpus in splits.items():
        lengths = list(map(len, text.parse_all(corpus.examples)))
        percentiles = np.percentile(lengths, (0, 50, 95, 100), method="lower")
        rows.append([split, *(f"{n:,}" for n in (len(lengths), sum(lengths), *percentiles))])
    header = ("data", "examples", "tokens", "shortest", "median", "95%", "longest")
    print_table("Lengths in tokens", header, rows)
    if isinstance((examples := splits["train"].examples)[0].answer, float):
        values = np.percentile([example.answer for example in examples], (0, 50, 100))
        _print("Values: from {:g} to {:g}, with a median of {:g}.".format(*values[[0, 2, 1]]))


def _print_labels(splits: Mapping[str, Corpus], task: type[Task]) -> None:
    counts = [task.counted_labels(corpus) for corpus in splits.values()]
    labels = list(dict.fromkeys(label for each in counts for label, _ in each.most_common()))
    if not labels:
        return
    title = f"{labels_title(splits['train'])}: {len(labels):,}"
    listed = labels
    if len(labels) > _MAX_LABELS:
        listed = labels[: _MAX_LABELS // 2] + labels[-_MAX_LABELS // 2 :]
        title += f", of which the {_MAX_LABELS // 2} commonest and rarest"
    print_table(title, ("label", *splits), ([x, *(f"{c[x]:,}" for c in counts)] for x in listed))
    for group in similar_labels(labels, loosely=True)[: _MAX_CASES * 2]:
        _print(f"Nearly the same labels: {', '.join(map(shown, group[:_MAX_CASES]))}.")


def _print_repeats(splits: Mapping[str, Corpus]) -> None:
    groups = defaultdict(list)
    for example in (examples := splits["train"].examples):
        groups[text_key(example)].append(example)
    repeats = [example for group in groups.values() for example in group[1:]]
    _print(f"Repeats: {_share(repeats, examples)} an earlier text.")
    conflicts = [group for group in groups.values() if len({e.answer for e in group}) > 1]
    _print(f"The same text under different labels: {len(conflicts):,}.")
    for group in conflicts[:_MAX_CASES]:
        answers = list({example.answer: example.place for example in reversed(group)}.items())[::-1]
        listed = "; ".join(f"{shown(answer, 60)} at {place}" for answer, place in answers[:4])
        _print(f"  {shown(joined(group[0].text))}: {listed}")
    for split in list(splits)[1:]:
        others = splits[split].examples
        shared = [example for example in others if text_key(example) in groups]
        _print(f"Overlap with {split}: {_share(shared, others)} a training text.")


def _share(some: Sequence[Example], among: Sequence[Example]) -> str:
    first = f" (the first at {some[0].place})" if some else ""
    return f"{len(some):,} of {len(among):,} examples{first} have"
