"""Where a run's data comes from, and which task it is for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rnnzoo.config.settings import SPLITS, DataSettings, Settings
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.named import fetch
from rnnzoo.data.reading import read
from rnnzoo.data.schemas.labelled import refuse_numbers_as_classes
from rnnzoo.errors import UserError
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import Entry
from rnnzoo.tasks import TASKS, tasks_for
from rnnzoo.text.tokenizers import tokenizer_for_spans

MAX_HELD_OUT = 500


def sources_of(
    settings: DataSettings, entries: Sequence[Entry]
) -> tuple[dict[str, Any], list[str]]:
    """Each split's source, and the tasks that all the models and any named data set allow."""
    tasks = [t for t in TASKS if all(t in tasks_for(e.declared.model_fields) for e in entries)]
    if not tasks:
        raise UserError(f"{' and '.join(entry.name for entry in entries)} have no task in common.")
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
    corpus: Corpus, has_dev: bool, settings: Settings
) -> tuple[Corpus, list[Example], Settings]:
    """Without dev data, set some examples aside. The settings then say whether to `refit`."""
    share, total = settings.data.dev_share, len(corpus.examples)
    if has_dev:
        if share:
            raise UserError("dev_share has no effect when there is dev data. Leave it out.")
        return corpus, [], settings
    count = max(1, round(total * share if share else min(total / 10, MAX_HELD_OUT)))
    rest, held = TASKS[corpus.task].hold_out(corpus.examples, count, settings.training.seed)
    if settings.training.refit is None:
        settings = settings.changed(refit=not share and len(held) >= 0.09 * total)
    return replace(corpus, examples=rest), held, settings


def read_training_data(
    source: Any, settings: Settings, tasks: list[str], saved: Pipeline | None = None
) -> tuple[Corpus, Settings]:
    """Read for one of the `tasks`, or as a `saved` model does. The settings then name the task."""
    task, options = settings.data.task, settings.reading
    if options.multi_label and task in (None, "classification"):
        task = "multi_label"
    if task not in (None, *tasks) or task == "multi_label" and options.multi_label is False:
        raise UserError(
            f"The settings ask for the task {task}, but only {' or '.join(tasks)} can be done."
        )
    candidates = [task] if task else [t for t in tasks if TASKS[t].is_detected] or tasks
    schemas = [TASKS[name].data_schema for name in candidates]
    if saved:
        corpus = read(source, schemas, options, saved.layout, saved.input.tokenizer)
        return replace(corpus, examples=saved.task.with_own_labels(corpus.examples)[0]), settings
    corpus = read(
        source, schemas, options, tokenizer=tokenizer_for_spans(settings.features.tokenizer)
    )
    if corpus.task == "classification" and task is None and not options.label_names:
        refuse_numbers_as_classes(corpus)
    names = {k: corpus.layout.settings[k] for k in options.explicit() if k.endswith("_names")}
    return corpus, settings.changed(task=corpus.task, **names)
