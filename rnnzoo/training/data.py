"""A run's data: read, checked and with its vocabularies fitted, all before Keras loads."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rnnzoo.config.resolving import resolved
from rnnzoo.config.settings import SETTINGS, Settings
from rnnzoo.data.examples import Corpus, Example, fingerprint
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import Entry
from rnnzoo.tasks import TASKS
from rnnzoo.tasks.base import FittedData
from rnnzoo.tasks.batches import Batches
from rnnzoo.terminal import say
from rnnzoo.training.forgetting import OldLabels
from rnnzoo.training.frozen_encoder import with_encoder_feature
from rnnzoo.training.splits import read_training_data, sources_of, with_dev_held_out
from rnnzoo.training.summary import summary_lines
from rnnzoo.training.warm_start import WarmStart


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Training examples, with all that was fitted to them.

    Attributes:
        pipeline: The fitted input and task, without a model.
        warm_start: The saved model that is fine-tuned, if any.
    """

    corpus: Corpus
    pipeline: Pipeline
    batches: Batches
    warm_start: WarmStart | None = None

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        settings: Settings,
        start: Any,
        notes: list[str],
        warm_start: WarmStart | None = None,
    ) -> "TrainingSet":
        """`start` is the part of the input that is known already. See `InputKind.fit`."""
        kind = TASKS[corpus.task]
        fitted, parsed = kind.input_kind.fit(corpus, settings.features, notes, start)
        data = FittedData(corpus, fitted, parsed, settings.features)
        fit_task = warm_start.pipeline.task.extended if warm_start else kind.fit
        task = fit_task(data, settings.task_options)
        batches = task.batches(data, settings.task_options, settings.training.seed)
        return cls(corpus, Pipeline(fitted, task, corpus.layout), batches, warm_start)

    def defaults_for(self, entries: Sequence[Entry]) -> dict[str, Any]:
        """The task's hyperparameters and settings for this data, if the model is ours and new."""
        if self.warm_start or any(entry.module for entry in entries):
            return {}
        return self.pipeline.task.defaults(
            len(self.corpus.examples), lambda key: all(entry.takes(key) for entry in entries)
        )


@dataclass(frozen=True)
class RunData:
    """What any number of models can train on.

    Attributes:
        settings: Resolved, but for the length of the run, which `Plan` adds.
        summary: A few lines on what was read. They quote an example, so they are not saved.
        is_dev_self_labelled: Whether the dev data holds answers of the model that the run starts
            from. Its first epochs agree with those best, before they have learned anything new.
    """

    settings: Settings
    train: TrainingSet
    dev: list[Example]
    test: list[Example]
    notes: list[str]
    summary: list[str] = field(default_factory=list)
    is_dev_self_labelled: bool = False

    def __post_init__(self) -> None:
        if self.objective not in (objectives := self.train.pipeline.task.objectives):
            mend = suggest(self.objective, objectives)
            raise UserError(f"Unknown objective {shown(self.objective)} for this task. {mend}")

    @property
    def objective(self) -> str:
        return self.settings.training.objective or next(iter(self.train.pipeline.task.objectives))

    @property
    def direction(self) -> int:
        """1 if a higher objective is better, and -1 if a lower one is."""
        return self.train.pipeline.task.objectives[self.objective]

    def fingerprints(self) -> dict[str, str]:
        """Hashes of the data, to tell whether a folder holds the same run."""
        parts = {"train": self.train.corpus.examples, "dev": self.dev, "test": self.test}
        prints = {split: fingerprint(examples) for split, examples in parts.items()}
        for key, value in self.train.pipeline.input.hparams().items():
            if isinstance(value, np.ndarray):
                prints[key] = hashlib.sha256(value.data).hexdigest()
        warm_start = self.train.warm_start
        return prints | ({"earlier model": warm_start.fingerprint()} if warm_start else {})

    def print_summary(self, verbose: bool) -> None:
        for line in (*self.summary, *self.notes) if verbose else ():
            say(line)

    def for_refit(self) -> "RunData":
        """The dev examples join the training set, which is fitted again."""
        train, known = self.train, self.train.pipeline.input
        corpus = replace(train.corpus, examples=[*train.corpus.examples, *self.dev])
        start = known if train.warm_start else known.for_refit()
        whole = TrainingSet.fit(corpus, self.settings, start, [], train.warm_start)
        return replace(self, train=whole, dev=[], test=[])


def load_data(
    settings: Settings,
    entries: Sequence[Entry],
    warm_start: WarmStart | None = None,
    verbose: bool = False,
) -> RunData:
    """Do the work on data that is the same for each of these models."""
    sources, tasks = sources_of(settings.data, entries)
    saved = warm_start.pipeline if warm_start else None
    whole, settings = read_training_data(sources["train"], settings, tasks, saved)
    if settings.training.forget and not saved:
        raise UserError("forget has no effect here: it applies only when fine-tuning a model.")
    old = saved and OldLabels.of(saved, whole.examples, settings.training.forget)
    if old:
        whole = replace(whole, examples=old.added_to_training(whole.examples))
    corpus, held_out, settings = with_dev_held_out(
        whole, sources["dev"] is not None, resolved(settings, entries)
    )
    notes, kind = list(corpus.notes), TASKS[corpus.task]
    if warm_start:
        start = warm_start.input(verbose)
    else:
        start = kind.new_input(corpus, settings.features)
        start = with_encoder_feature(start, settings.features, kind, notes, verbose)
    # Only a teacher reads this training set. Its student's `vectors` are fitted later.
    fitted = settings.changed(vectors=None) if settings.distillation.teacher else settings
    train, splits = TrainingSet.fit(corpus, fitted, start, notes, warm_start), {"dev": held_out}
    for split in ("dev", "test"):
        if sources[split] is not None:
            splits[split], more = train.pipeline.read(sources[split])
            notes += more
            train.pipeline.input.parse_all(splits[split])  # One past the limit is refused now.
    test, is_self_labelled = splits.get("test", []), False
    if old:
        is_self_labelled = bool(old.kept if held_out else old.unlabelled_in(splits["dev"]))
        splits["dev"] = held_out or old.added_to_dev(splits["dev"])
        notes += old.notes(test)
    suited, values = train.defaults_for(entries), settings.flat
    settings = settings.changed(**{k: suited[k] for k in suited.keys() & SETTINGS if not values[k]})
    counts = {split: len(part) for split, part in {"train": corpus.examples, **splits}.items()}
    summary = summary_lines(whole, train.pipeline, counts, bool(held_out))
    return RunData(settings, train, splits["dev"], test, notes, summary, is_self_labelled)
