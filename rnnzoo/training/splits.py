"""Where a run's data comes from, and which task it is for."""

from dataclasses import replace
from typing import Any

from rnnzoo.config.settings import SPLITS, RunSettings
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.named import fetch
from rnnzoo.data.reading import read
from rnnzoo.data.schemas.labelled import refuse_numbers_as_classes
from rnnzoo.data.splitting import hold_out
from rnnzoo.errors import UserError
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks import TASKS
from rnnzoo.text.tokenizers import tokenizer_for_spans

MAX_HELD_OUT = 500

_EVIDENT_TASKS = ("tagging", "classification", "multi_label", "seq2seq")  # Regression is asked for.


def sources_of(settings: RunSettings, tasks: list[str]) -> tuple[dict[str, Any], list[str]]:
    """Each split's source, and those of the `tasks` that a named data set allows."""
    sources = {split: getattr(settings, split) for split in SPLITS}
    if (settings.data is None) == (sources["train"] is None):
        raise UserError(
            "Give the training data: either `train` (--train FILE) or a named `data` set."
        )
    if settings.data is None:
        return sources, tasks
    named = fetch(settings.data)
    tasks = [task for task in tasks if task in named.tasks and settings.task in (None, task)]
    if not tasks:
        raise UserError(f"{settings.data} is for {' or '.join(named.tasks)}. Choose another model.")
    return {k: getattr(named, k) if v is None else v for k, v in sources.items()}, tasks


def with_dev_held_out(
    corpus: Corpus, has_dev: bool, settings: RunSettings
) -> tuple[Corpus, list[Example], RunSettings]:
    """Without dev data, set some examples aside. The settings then say whether to `refit`."""
    if has_dev:
        if settings.dev_share:
            raise UserError("dev_share has no effect when there is dev data. Leave it out.")
        return corpus, [], settings
    total, labels = len(corpus.examples), list(map(TASKS[corpus.task].labels_in, corpus.examples))
    count = total * settings.dev_share if settings.dev_share else min(total / 10, MAX_HELD_OUT)
    rest, held = hold_out(corpus.examples, labels, max(1, round(count)), settings.seed)
    if settings.refit is None:
        is_dear = not settings.dev_share and len(held) >= 0.09 * total
        settings = settings.model_copy(update={"refit": is_dear})
    return replace(corpus, examples=rest), held, settings


def read_training_data(
    source: Any, settings: RunSettings, tasks: list[str], earlier: Pipeline | None = None
) -> tuple[Corpus, RunSettings]:
    """Read for one of the `tasks`. Return also the settings, with that task filled in."""
    task = settings.task
    if settings.multi_label and task in (None, "classification"):
        task = "multi_label"
    if task not in (None, *tasks) or task == "multi_label" and settings.multi_label is False:
        raise UserError(
            f"The settings ask for the task {task}, but only {' or '.join(tasks)} can be done."
        )
    candidates = [task] if task else [t for t in tasks if t in _EVIDENT_TASKS] or tasks
    schemas = [TASKS[name].data_schema for name in candidates]
    if earlier:
        corpus = read(source, schemas, settings, earlier.layout, earlier.tokenizer)
        return replace(corpus, examples=earlier.task.conformed(corpus.examples)[0]), settings
    corpus = read(source, schemas, settings, tokenizer=tokenizer_for_spans(settings.tokenizer))
    if corpus.task == "classification" and task is None and not settings.label_names:
        refuse_numbers_as_classes(corpus)
    names = {k: corpus.layout.settings[k] for k in settings.told() if k.endswith("_names")}
    return corpus, settings.model_copy(update={"task": corpus.task, **names})
