"""Reading and checking a run's data, and fitting its vocabularies, all before Keras loads."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.config.resolving import resolved
from rnnzoo.config.settings import SPLITS, RunSettings, default_epochs
from rnnzoo.config.yaml_files import PATH_SETTINGS, anchored
from rnnzoo.data.examples import Corpus, Example, fingerprint
from rnnzoo.data.sources import is_on_disk, is_path
from rnnzoo.declarations import When, marks
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.features import FITTED_FEATURES
from rnnzoo.features.base import Feature, Sentences
from rnnzoo.features.batching import length_batches
from rnnzoo.loading import model_fingerprint
from rnnzoo.pipeline.pipeline import Pipeline, tokens_of
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.registry import Entry
from rnnzoo.tasks import TASKS, tasks_for
from rnnzoo.tasks.base import Targets
from rnnzoo.text.tokenizers import Tokenizer
from rnnzoo.training.dataset import Dataset, StandIns, recased
from rnnzoo.training.export_size import export_size_notes
from rnnzoo.training.frozen_encoder import Context, context_of
from rnnzoo.training.old_labels import OldLabels
from rnnzoo.training.splits import read_training_data, sources_of, with_dev_held_out
from rnnzoo.training.summary import summary_lines
from rnnzoo.training.warm_start import Earlier

BATCH_SIZE = 32
VARIANT_SHARE = 0.5


@dataclass(frozen=True)
class Training:
    """Training examples with their vocabularies. What is dear is made once, when first needed.

    Attributes:
        pipeline: The vocabularies, without a model.
        settings: Those that shape the data.
        earlier: The saved model to go on from, if any.
    """

    corpus: Corpus
    pipeline: Pipeline
    sentences: Sentences
    targets: Targets
    settings: RunSettings
    earlier: Earlier | None = None

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        settings: RunSettings,
        notes: list[str],
        tokenizer: Tokenizer | None = None,
        ready: Sequence[Feature] = (),
        earlier: Earlier | None = None,
    ) -> "Training":
        """Fit the vocabularies, but for a `tokenizer` and features that are `ready`.

        With an `earlier` model, all are ready, and they grow.
        """
        kind = TASKS[corpus.task]
        tokenizer = tokenizer or kind.tokenizer_for(corpus, settings)
        sentences = [
            tokens_of(tokenizer, example.text, example.place) for example in corpus.examples
        ]
        corpus, spare = replace(corpus, tokenizer=tokenizer), tokenizer.other_tokens(sentences)
        readable = [*sentences, spare] if spare else sentences
        if earlier:
            task = earlier.pipeline.task.grown(corpus, sentences, settings)
            features = [feature.grown(readable, settings) for feature in ready]
        else:
            task, kinds = kind.fit(corpus, sentences, settings), set(map(type, ready))
            wanted = [f for f in FITTED_FEATURES if f.is_wanted(settings) and f not in kinds]
            features = [*(each.fit(readable, settings, notes) for each in wanted), *ready]
        if settings.encoder and not context_of(features):
            transformer, for_tags = Transformer(settings.encoder), kind.name == "tagging"
            depth = settings.encoder_layers or transformer.usual_depth(for_tags)
            features.append(Context.of(transformer, for_tags, depth))
            if not settings.teacher:  # Only its student is exported.
                notes += export_size_notes(transformer, depth)
        pipeline = Pipeline(tokenizer, features, task, corpus.layout)
        targets = task.targets(corpus.examples, sentences)
        return cls(corpus, pipeline, sentences, targets, settings, earlier)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each example's size in tokens."""
        return np.maximum(np.fromiter(map(len, self.sentences), "int64"), self.targets.lengths)

    @cached_property
    def weights(self) -> np.ndarray:
        """How much each example counts."""
        return self.pipeline.task.example_weights(self.corpus.examples, self.settings)

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset(self.pipeline, self.sentences, self.targets, self._stand_ins())

    def _stand_ins(self) -> StandIns:
        pipeline, settings, examples = self.pipeline, self.settings, self.corpus.examples
        if settings.recase:
            has_encoder = bool(context_of(pipeline.features))
            return recased(self.sentences, settings.recase, has_encoder, settings.seed)
        if not (variants := list(pipeline.task.variants(self.corpus, settings.seed))):
            return StandIns()
        rows, copies = zip(*variants, strict=True)
        sentences = pipeline.sentences(copies)
        targets = pipeline.task.targets([*examples, *copies], [*self.sentences, *sentences])
        return StandIns(rows, sentences, VARIANT_SHARE, targets)

    @cached_property
    def linear_path(self) -> Any:
        """The fitted `LinearPath`, or None."""
        task, settings = self.pipeline.task, self.settings
        vectors = [feature for feature in self.pipeline.features if feature.is_pretrained]
        if not task.link or not (settings.ngrams or vectors):
            return None
        from rnnzoo.training.finishing.linear_models import LinearPath  # SciPy is slow to import.

        start = self.earlier.linear_start() if self.earlier else None
        labels = task.score_targets(self.corpus.examples)
        arguments = self.weights, task.link, bool(settings.ngrams), vectors[-1] if vectors else None
        return LinearPath.fit(self.sentences, labels, *arguments, settings.seed, start)

    def defaults_for(self, entries: Sequence[Entry]) -> dict[str, Any]:
        """The task's hyperparameters and settings for this data, if the model is ours and new."""
        if self.earlier or any(entry.module for entry in entries):
            return {}
        return self.pipeline.task.defaults(
            len(self.sentences), lambda key: all(entry.takes(key) for entry in entries)
        )

    def with_more(self, examples: Sequence[Example]) -> "Training":
        """The same, fitted again with further examples."""
        corpus = replace(self.corpus, examples=[*self.corpus.examples, *examples])
        ready = [each for each in self.pipeline.features if each.is_pretrained or self.earlier]
        return Training.of(corpus, self.settings, [], self.pipeline.tokenizer, ready, self.earlier)


@dataclass(frozen=True)
class Prepared:
    """A run's data, which any number of models can train on.

    Attributes:
        settings: The settings, with every rule applied that does not depend on the model.
        summary: A few lines on what was read. They quote an example, so they are not saved.
        is_dev_self_labelled: Whether the dev data holds answers of the model that the run starts
            from. Its first epochs agree with those best, before they have learned anything new.
    """

    settings: RunSettings
    training: Training
    dev: list[Example]
    test: list[Example]
    notes: list[str]
    summary: list[str] = field(default_factory=list)
    is_dev_self_labelled: bool = False

    def __post_init__(self) -> None:
        if self.settings.objective not in (None, *(objectives := self.pipeline.task.objectives)):
            mend = suggest(self.settings.objective, objectives)
            raise UserError(
                f"Unknown objective {shown(self.settings.objective)} for this task. {mend}"
            )

    @property
    def pipeline(self) -> Pipeline:
        return self.training.pipeline

    def fingerprints(self) -> dict[str, str]:
        """Hashes of the data, to tell whether a folder holds the same run."""
        parts = {"train": self.training.corpus.examples, "dev": self.dev, "test": self.test}
        prints = {split: fingerprint(examples) for split, examples in parts.items()}
        for feature in self.pipeline.features:
            tables = {k: x for k, x in feature.hparams().items() if isinstance(x, np.ndarray)}
            prints |= {key: hashlib.sha256(table.data).hexdigest() for key, table in tables.items()}
        earlier = self.training.earlier
        return prints | ({"earlier model": model_fingerprint(earlier.path)} if earlier else {})

    def suited(self, entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that suit this data, but for any that would undo a given value."""
        applying = [key for key in given if entry.takes(key) and not entry.unmet(key, given)]
        return {
            key: value
            for key, value in self.training.defaults_for([entry]).items()
            if key in entry.free
            and not any(entry.unmet(k, {**given, key: value}) for k in applying)
        }

    def hparams_for(self, entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given hyperparameters, with those that this data suggests and decides."""
        return self.suited(entry, given) | self.with_decided(entry, given)

    def with_decided(self, entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given hyperparameters, with those that text and this data decide."""
        decided = {k: v for feature in self.pipeline.features for k, v in feature.hparams().items()}
        decided |= self.pipeline.task.hparams(self.settings)
        decided |= self.pipeline.task.joint_hparams(self.pipeline.features)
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
    def batch_size(self) -> int:
        return self.settings.batch_size or BATCH_SIZE

    @property
    def epochs(self) -> int:
        settings, lengths = self.settings, self.training.lengths
        if settings.epochs:
            return settings.epochs
        batches = length_batches(lengths, self.batch_size, settings.max_batch_tokens)
        usual = default_epochs(self.pipeline.task, len(batches), int(lengths.sum()))
        return max(usual // 4, 2) if self.training.earlier else usual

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
        """The settings that repeat the run."""
        found = {key: getattr(self, key) for key in ("epochs", "patience", "batch_size")}
        return settings_config(self.settings.model_copy(update=found))


def settings_config(settings: RunSettings) -> dict[str, Any]:
    """The settings that apply, as plain data. Examples in memory cannot be written down."""
    values, fields = dict(settings), RunSettings.model_fields
    for key in PATH_SETTINGS:
        # Two raw texts look like a pair of paths.
        is_file = is_path(values[key]) if key == "unlabelled" else is_on_disk(values[key])
        values[key] = anchored(values[key], Path()) if is_file else None
    return {
        key: values[key]
        for key in dict.fromkeys(("task", "data", *SPLITS, *reversed(fields)))
        if values[key] is not None
        and key not in ("out", "overwrite")
        and all(when.holds(values) for when in marks(fields[key], When))
    }


def prepare(
    settings: RunSettings, entries: list[Entry], earlier: Earlier | None = None
) -> Prepared:
    """Do the work on data that is the same for each of these models."""
    shared = [t for t in TASKS if all(t in tasks_for(e.declared.model_fields) for e in entries)]
    if not shared:
        raise UserError(f"{' and '.join(entry.name for entry in entries)} have no task in common.")
    sources, tasks = sources_of(settings, shared)
    whole, settings = read_training_data(
        sources["train"], settings, tasks, earlier.pipeline if earlier else None
    )
    if settings.forget and not earlier:
        raise UserError("forget has no effect here: it applies only when going on from a model.")
    old = OldLabels.of(earlier.pipeline, whole.examples, settings.forget) if earlier else None
    if old:
        whole = replace(whole, examples=old.added_to_training(whole.examples))
    corpus, dev, settings = with_dev_held_out(
        whole, sources["dev"] is not None, resolved(settings, entries)
    )
    notes, held = list(corpus.notes), {"dev": dev}
    known = (earlier.pipeline.tokenizer, earlier.features(), earlier) if earlier else ()
    training = Training.of(corpus, settings, notes, *known)
    for split in ("dev", "test"):
        if sources[split] is not None:
            held[split], more = training.pipeline.read(sources[split])
            notes += more
            training.pipeline.sentences(held[split])  # A text past the limit is refused now.
    is_self_labelled = False
    if old:
        is_self_labelled = bool(old.kept if dev else old.unlabelled_in(held["dev"]))
        held["dev"] = dev or old.added_to_dev(held["dev"])
        notes += old.notes(held.get("test", []))
    suited = training.defaults_for(entries)
    unset = {
        k: v for k, v in suited.items() if k in dict(settings) and getattr(settings, k) is None
    }
    settings = settings.model_copy(update=unset)
    counts = {split: len(part) for split, part in {"train": corpus.examples, **held}.items()}
    summary = summary_lines(whole, training.pipeline, counts, bool(dev))
    test = held.get("test", [])
    return Prepared(settings, training, held["dev"], test, notes, summary, is_self_labelled)
