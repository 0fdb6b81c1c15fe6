"""Reading, checking and encoding a run's data, all before Keras loads."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.data.examples import Corpus, Example, fingerprint
from rnnzoo.data.sources import is_on_disk
from rnnzoo.data.splitting import hold_out
from rnnzoo.declarations import When, marks
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.features import FEATURES
from rnnzoo.features.batching import length_batches
from rnnzoo.registry import Entry
from rnnzoo.serving.pipeline import Pipeline, tokens_of
from rnnzoo.tasks import TASKS, tasks_for
from rnnzoo.training.config_file import PATH_SETTINGS, anchored
from rnnzoo.training.dataset import Dataset
from rnnzoo.training.settings import SPLITS, RunSettings, default_epochs
from rnnzoo.training.splits import read_training_data, sources_of
from rnnzoo.training.summary import summary_lines

MAX_HELD_OUT = 500


@dataclass(frozen=True)
class Prepared:
    """A run's data, which any number of models can train on.

    Attributes:
        settings: The settings, with every rule applied that does not depend on the model.
        pipeline: The vocabularies, without a model.
        summary: A few lines on what was read. They quote an example, so they are not saved.
        fingerprints: Hashes of the data, to tell whether a folder holds the same run.
    """

    settings: RunSettings
    pipeline: Pipeline
    dataset: Dataset
    dev: list[Example]
    test: list[Example]
    notes: list[str]
    summary: list[str]
    fingerprints: dict[str, str]

    def hparams_for(self, entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given hyperparameters, with those that text and this data decide."""
        decided = {k: v for feature in self.pipeline.features for k, v in feature.hparams().items()}
        decided |= self.pipeline.task.hparams(self.settings)
        if "constraints" in decided and not entry.takes("constraints"):
            raise UserError(
                f"{entry.name} takes no `constraints`, so it could return illegal tags. Add that "
                "parameter and pass it to its CRF, or set constraints=false."
            )
        length_free = entry.defaults.get("pooling") == "concat" and "sequence_length" not in given
        return {**({"pooling": "mean"} if length_free else {}), **given, **decided}

    def with_settings(self, changes: Mapping[str, Any]) -> "Prepared":
        return replace(self, settings=self.settings.model_copy(update=changes))

    @property
    def epochs(self) -> int:
        settings, lengths = self.settings, self.dataset.lengths
        if settings.epochs:
            return settings.epochs
        batches = length_batches(lengths, settings.batch_size, settings.max_batch_tokens)
        return default_epochs(self.pipeline.task.epochs, len(batches), int(lengths.sum()))

    @property
    def patience(self) -> int:
        # Scores rise most as the learning rate falls, so a plateau early on means little.
        return self.settings.patience or max(3, math.ceil(self.epochs / 2))

    @property
    def objective(self) -> str:
        return self.settings.objective or next(iter(self.pipeline.task.objectives))

    @property
    def direction(self) -> int:
        """1 if a higher objective is better, and -1 if a lower one is."""
        return self.pipeline.task.objectives[self.objective]

    def config(self) -> dict[str, Any]:
        """The settings that repeat the run. Examples in memory cannot be written down."""
        values = dict(self.settings) | {"epochs": self.epochs, "patience": self.patience}
        for key in PATH_SETTINGS:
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
    shared = [t for t in TASKS if all(t in tasks_for(e.declared.model_fields) for e in entries)]
    if not shared:
        raise UserError(f"{' and '.join(entry.name for entry in entries)} have no task in common.")
    sources, tasks = sources_of(settings, shared)
    whole, settings = read_training_data(sources["train"], settings, tasks)
    settings = _resolved(settings, entries)
    corpus, dev = _with_dev_held_out(whole, sources["dev"], settings)
    notes, held = list(corpus.notes), {"dev": dev}
    pipeline, sentences = _fitted(corpus, settings, notes)
    for split in ("dev", "test"):
        if sources[split] is not None:
            held[split], more = pipeline.read(sources[split])
            notes += more
            pipeline.sentences(held[split])  # A text past the limit is refused now.
    if settings.objective not in (None, *pipeline.task.objectives):
        mend = suggest(settings.objective, pipeline.task.objectives)
        raise UserError(f"Unknown objective {shown(settings.objective)} for this task. {mend}")
    parts = {"train": corpus.examples, **held}
    prints = {split: fingerprint(examples) for split, examples in parts.items()}
    for key, value in (pair for feature in pipeline.features for pair in feature.hparams().items()):
        if isinstance(value, np.ndarray):
            prints[key] = hashlib.sha256(value.data).hexdigest()
    summary = summary_lines(whole, pipeline, {k: len(v) for k, v in parts.items()}, bool(dev))
    dataset = Dataset(pipeline, corpus.examples, sentences)
    return Prepared(
        settings, pipeline, dataset, held["dev"], held.get("test", []), notes, summary, prints
    )


def _with_dev_held_out(
    corpus: Corpus, dev: Any, settings: RunSettings
) -> tuple[Corpus, list[Example]]:
    if dev is not None:
        if settings.dev_share:
            raise UserError("dev_share has no effect when there is dev data. Leave it out.")
        return corpus, []
    total, labels = len(corpus.examples), list(map(TASKS[corpus.task].labels_in, corpus.examples))
    count = total * settings.dev_share if settings.dev_share else min(total / 10, MAX_HELD_OUT)
    rest, held = hold_out(corpus.examples, labels, max(1, round(count)), settings.seed)
    return replace(corpus, examples=rest), held


def _fitted(
    corpus: Corpus, settings: RunSettings, notes: list[str]
) -> tuple[Pipeline, list[Sequence[str]]]:
    """A pipeline without a model, and the examples' tokens."""
    kind = TASKS[corpus.task]
    tokenizer = kind.tokenizer_for(corpus, settings)
    sentences = [tokens_of(tokenizer, example.text, example.place) for example in corpus.examples]
    task = kind.fit(corpus, sentences, settings)
    features = [
        each.fit(sentences, settings, notes) for each in FEATURES if each.is_wanted(settings)
    ]
    return Pipeline(tokenizer, features, task, corpus.layout), sentences


def _resolved(settings: RunSettings, entries: list[Entry]) -> RunSettings:
    """Refuse settings that would have no effect, and fill in those that follow from the task."""
    values, changes = dict(settings), dict[str, Any]()

    def unmet(key: str) -> When | None:
        conditions = marks(RunSettings.model_fields[key], When)
        return next((when for when in conditions if not when.holds(values)), None)

    for key, declaration in RunSettings.model_fields.items():
        if values[key] != declaration.default and (when := unmet(key)):
            raise UserError(f"{key} has no effect here: it applies only with {when}.")
    needs = [
        (f.setting, f.hparam, f.on_by_default, f.is_wanted(settings)) for f in FEATURES if f.setting
    ]
    for key, hparam, by_default, wanted in [
        *needs,
        ("tag_weights", "tag_weights", False, settings.tag_weights),
    ]:
        lacking = [entry.name for entry in entries if not entry.takes(hparam)]
        if lacking and wanted:
            raise UserError(f"{key} needs a model that takes {hparam}, and {lacking[0]} does not.")
        if by_default and values[key] is None and not unmet(key):
            changes[key] = not lacking
    if settings.word_dropout is None:
        changes["word_dropout"] = TASKS[values["task"]].word_dropout
    if settings.lowercase is None:
        changes["lowercase"] = bool(changes.get("casing", settings.casing))
    return settings.model_copy(update=changes)
