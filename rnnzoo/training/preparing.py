"""Reading, checking and encoding a run's data, all before training starts."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rnnzoo.data.batching import length_batches
from rnnzoo.data.examples import Task
from rnnzoo.data.named import fetch
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.reading import fingerprint, guess_task, read
from rnnzoo.data.splitting import hold_out
from rnnzoo.declarations import When, marks
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.pipelines.base import Pipeline
from rnnzoo.pipelines.inputs import Dataset
from rnnzoo.pipelines.tasks import PIPELINES
from rnnzoo.registry import Entry
from rnnzoo.training.config_file import anchored, is_on_disk
from rnnzoo.training.settings import SPLITS, WORD_DROPOUT, RunSettings, default_epochs

MAX_HELD_OUT = 500

_FEATURE_HPARAMS = {
    "characters": "char_vocab_size",
    "casing": "num_casings",
    "vectors": "fixed_vectors",
    "tag_weights": "tag_weights",
}


@dataclass(frozen=True)
class Prepared:
    """A run's data, which any number of models can train on.

    Attributes:
        settings: The settings, with every rule applied that does not depend on the model.
        pipeline: The vocabularies, without a model.
        fingerprints: Hashes of the data, to tell whether a folder holds the same run.
    """

    settings: RunSettings
    pipeline: Pipeline
    dataset: Dataset
    dev: list[Any]
    test: list[Any]
    notes: list[str]
    fingerprints: dict[str, str]

    def hparams_for(self, entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given hyperparameters, with those that text and this data decide."""
        fields = entry.declared.model_fields
        sizes = self.pipeline.sizes()
        if "constraints" not in fields and "constraints" in sizes:
            raise UserError(
                f"{entry.name} takes no `constraints`, so it could return illegal tags. Add that "
                "parameter and pass it to its CRF, or set constraints=false."
            )
        length_free = entry.defaults.get("pooling") == "concat" and "sequence_length" not in given
        return {**({"pooling": "mean"} if length_free else {}), **given, **sizes}

    def with_settings(self, changes: Mapping[str, Any]) -> "Prepared":
        return replace(self, settings=self.settings.model_copy(update=changes))

    @property
    def epochs(self) -> int:
        settings, lengths = self.settings, self.dataset.lengths
        if settings.epochs:
            return settings.epochs
        batches = length_batches(lengths, settings.batch_size, settings.max_batch_tokens)
        return default_epochs(self.pipeline.task, len(batches), int(lengths.sum()))

    @property
    def patience(self) -> int:
        # Scores rise most as the learning rate falls, so a plateau early on means little.
        return self.settings.patience or max(3, math.ceil(self.epochs / 2))

    @property
    def objective(self) -> str:
        return self.settings.objective or self.pipeline.score_names[0]

    def config(self) -> dict[str, Any]:
        """The settings that repeat the run. Examples in memory cannot be written down."""
        values = dict(self.settings) | {"epochs": self.epochs, "patience": self.patience}
        for key in (*SPLITS, "vectors"):
            values[key] = anchored(values[key], Path()) if is_on_disk(values[key]) else None
        fields = RunSettings.model_fields
        order = dict.fromkeys(("task", "data", *SPLITS, *reversed(fields)))
        return {
            key: values[key]
            for key in order
            if values[key] is not None
            and key not in ("out", "overwrite")
            and all(when.holds(values) for when in marks(fields[key], When))
        }


def prepare(settings: RunSettings, entries: list[Entry]) -> Prepared:
    """Do the work on data that is the same for each of these models."""
    sources, tasks = _sources(settings, entries)
    task = settings.task or guess_task(sources["train"], settings, tasks)
    settings = _resolved(settings, task, entries)
    corpus = read(sources["train"], task, settings)
    notes, held = list(corpus.notes), {}
    for split in ("dev", "test"):
        if sources[split] is not None:
            other = read(sources[split], task, settings, scheme=corpus.scheme)
            held[split] = other.examples
            notes += other.notes
    if "dev" not in held:
        total = len(corpus.examples)
        count = total * settings.dev_share if settings.dev_share else min(total / 10, MAX_HELD_OUT)
        rest, held["dev"] = hold_out(corpus.examples, max(1, round(count)), settings.seed)
        corpus = replace(corpus, examples=rest)
        notes.append(f"Held out {len(held['dev']):,} of {total:,} training examples as dev data.")
    elif settings.dev_share:
        raise UserError("dev_share has no effect when there is dev data. Leave it out.")

    pipeline = PIPELINES[task].fit(corpus, settings)
    pipeline.reading = {
        key: value
        for key, declaration in ReadOptions.model_fields.items()
        if (value := getattr(settings, key)) != declaration.default
    }
    if settings.objective not in (None, *pipeline.score_names):
        mend = suggest(settings.objective, pipeline.score_names)
        raise UserError(f"Unknown objective {shown(settings.objective)} for this task. {mend}")
    prints = {
        split: fingerprint(part) for split, part in [("train", corpus.examples), *held.items()]
    }
    if settings.vectors:
        notes += pipeline.add_vectors(settings.vectors, settings.max_vectors)
        prints["vectors"] = hashlib.sha256(pipeline.sizes()["fixed_vectors"]).hexdigest()
    for examples in held.values():
        notes += pipeline.check(examples)
    dataset = pipeline.dataset(corpus.examples)
    return Prepared(settings, pipeline, dataset, held["dev"], held.get("test", []), notes, prints)


def _sources(settings: RunSettings, entries: list[Entry]) -> tuple[dict[str, Any], list[Task]]:
    """Where each split comes from, and the tasks that the models and the data both allow."""
    tasks = [task for task in entries[0].tasks if all(task in entry.tasks for entry in entries)]
    names = " and ".join(entry.name for entry in entries)
    if not tasks:
        raise UserError(f"{names} have no task in common.")
    given = {split: getattr(settings, split) for split in SPLITS}
    sources = {k: list(v) if isinstance(v, Iterator) else v for k, v in given.items()}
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


def _resolved(settings: RunSettings, task: Task, entries: list[Entry]) -> RunSettings:
    """Refuse settings that would have no effect, and fill in those that follow from the task."""
    values = dict(settings) | {"task": task}
    for key, declaration in RunSettings.model_fields.items():
        for when in marks(declaration, When):
            if values[key] != declaration.default and not when.holds(values):
                raise UserError(f"{key} has no effect here: it applies only with {when}.")
    changes: dict[str, Any] = {"task": task}
    for key, hparam in _FEATURE_HPARAMS.items():
        lacking = [entry.name for entry in entries if hparam not in entry.declared.model_fields]
        if lacking and values[key]:
            raise UserError(f"{key} needs a model that takes {hparam}, and {lacking[0]} does not.")
        if key in ("characters", "casing") and values[key] is None:
            changes[key] = not lacking
    if settings.word_dropout is None:
        changes["word_dropout"] = WORD_DROPOUT[task]
    if settings.lowercase is None:
        changes["lowercase"] = bool(changes.get("casing", settings.casing))
    return settings.model_copy(update=changes)
