"""The data of a run with a teacher: raw texts, and any labelled ones. No Keras is needed yet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rnnzoo.config.resolving import resolved
from rnnzoo.config.settings import Settings
from rnnzoo.data.examples import Corpus, Example, fingerprint, text_key
from rnnzoo.data.files import display_name, lines
from rnnzoo.data.sources import is_path, matching_files
from rnnzoo.errors import UserError, shown
from rnnzoo.features.base import Feature
from rnnzoo.features.text import TextInput
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import Entry
from rnnzoo.tasks import tasks_for
from rnnzoo.tasks.base import appended
from rnnzoo.tasks.label_types import label_types, label_types_in
from rnnzoo.tasks.tagging.task import TaggingTask
from rnnzoo.text import schemes
from rnnzoo.training.data import RunData, TrainingSet, load_data
from rnnzoo.training.splits import with_dev_held_out
from rnnzoo.training.summary import summary_lines

LABEL_FIRST = (
    "Train with the teacher once, label the raw texts with "
    "`rnnzoo predict RUN/teacher/model.keras raw.txt --out labelled.jsonl`"
)


@dataclass(frozen=True)
class Distillation:
    """A student to train, and what it and its teacher learn from.

    Attributes:
        settings: The student's, as are `entry` and `hparams`.
        raw: The texts to label.
        labelled: The labelled data, if there is any.
        held: The dev and test examples that the user gave, or that were held out.
        scheme: The student's tag scheme.
    """

    settings: Settings
    entry: Entry
    hparams: Mapping[str, Any]
    verbose: bool
    raw: list[Example]
    labelled: RunData | None = None
    held: dict[str, list[Example]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scheme: schemes.Scheme | None = None

    @classmethod
    def load(
        cls, settings: Settings, entry: Entry, hparams: Mapping[str, Any], verbose: bool
    ) -> "Distillation":
        if settings.features.encoder or settings.training.refit:
            raise UserError("A student is small, and trains once. Leave out `encoder` and `refit`.")
        if settings.training.forget:
            raise UserError("A student is a new model, with nothing to forget. Leave out `forget`.")
        if (source := settings.distillation.unlabelled) is None:
            raise UserError(
                "A teacher needs raw texts to label: set `unlabelled` to a file with one a line. "
                "Without any, a transformer can still give a fast model its `vectors`, or be the "
                "`encoder` of a slow, better one."
            )
        raw = list(_raw_examples(source, settings.reading.encoding))
        # A refitted teacher's answers would hand the dev labels on to the student.
        settings = settings.changed(refit=False)
        if settings.data.train is None and settings.data.data is None:
            return cls(settings, entry, hparams, verbose, raw)
        data = load_data(settings, [entry])
        held = {"dev": data.dev, "test": data.test}
        scheme = data.train.corpus.scheme
        return cls(data.settings, entry, hparams, verbose, raw, data, held, data.notes, scheme)

    def matched_with(self, teacher: Pipeline) -> "Distillation":
        """Check a teacher's task and labels against any labelled data, or else adopt them."""
        task, settings, name = teacher.task.name, self.settings, self.settings.distillation.teacher
        possible = tasks_for(self.entry.declared.model_fields)
        wanted = [settings.data.task] if settings.data.task else possible
        if task not in wanted:
            raise UserError(f"{name} does {task}, and cannot teach {' or '.join(wanted)}.")
        if self.labelled:
            own, known = self.labelled.train.pipeline, label_types(teacher.task, teacher.labels)
            if unknown := label_types(own.task, own.labels) - known:
                raise UserError(
                    f"{name} does not know the labels {shown(sorted(unknown))}, so it "
                    "would teach that they never occur. Use a transformer as the teacher."
                )
            return self
        held, notes = {}, []
        for split in ("dev", "test"):
            if (source := getattr(settings.data, split)) is not None:
                held[split], more = _reader_for(teacher).read(source, **settings.reading.explicit())
                _refuse_other_labels(held[split], teacher, str(name))
                notes += more
        settings = resolved(settings.changed(task=task), [self.entry])
        scheme = getattr(teacher.task, "scheme", None)
        return replace(self, settings=settings, held=held, notes=notes, scheme=scheme)

    def without_known_texts(self) -> "Distillation":
        """Drop the raw texts that repeat one, or are in the labelled, dev or test data."""
        known = [*self.held.values(), self.labelled.train.corpus.examples if self.labelled else []]
        seen, kept = {text_key(example) for examples in known for example in examples}, []
        for example in self.raw:
            if (key := text_key(example)) not in seen:
                seen.add(key)
                kept.append(example)
        if not kept:
            raise UserError("`unlabelled` has no text that the labelled, dev and test data lack.")
        note = (
            f"Took {len(kept):,} of {len(self.raw):,} raw texts. The others repeat one, or are in "
            "the labelled, dev or test data."
        )
        return replace(self, raw=kept, notes=self.notes + [note] * (len(kept) < len(self.raw)))

    def fingerprints(self) -> dict[str, str]:
        parts = {"unlabelled": self.raw, **self.held}
        prints = {name: fingerprint(part) for name, part in parts.items()}
        return prints | (self.labelled.fingerprints() if self.labelled else {})

    def converted(self, example: Example) -> Example:
        """An example of the teacher's with legal tags in the student's scheme."""
        if self.scheme in (None, "plain"):
            return example

        def legal(tags: Sequence[str]) -> tuple[str, ...]:
            assert self.scheme
            return tuple(schemes.encode(schemes.spans(tags, self.scheme), len(tags), self.scheme))

        return replace(
            example,
            answer=legal(example.answer),
            soft_labels=tuple((legal(t), p) for t, p in example.soft_labels),
        )

    def for_student(
        self, teacher: Pipeline, taught: list[Example], vectors: Sequence[Feature]
    ) -> RunData:
        """The labelled data with the raw texts, which the teacher has labelled."""
        settings, dev, notes = self.settings, self.held.get("dev"), list(self.notes)
        if not settings.distillation.soft_targets:
            taught = [replace(example, soft_labels=()) for example in taught]
        taught = list(map(self.converted, taught))
        if self.labelled:
            corpus, fitted = self.labelled.train.corpus, self.labelled.train.pipeline
            tokenizer = fitted.input.tokenizer
        else:
            corpus = Corpus(teacher.task.name, [], teacher.layout, scheme=self.scheme)
            # A released teacher does not normalise its input, but a new student does.
            tokenizer = teacher.input.tokenizer.normalising("tokens" if self.scheme else "text")
        corpus = replace(corpus, examples=[*corpus.examples, *taught])
        if dev is None:
            corpus, dev, settings = with_dev_held_out(corpus, False, settings)
            notes.append(
                "The dev data is labelled by the teacher, so dev scores are agreement with it."
            )
        train = TrainingSet.fit(corpus, settings, TextInput(tokenizer, vectors), notes)
        count = len(corpus.examples)
        counts = {"train": count, "of them taught": min(len(taught), count), "dev": len(dev)}
        summary = summary_lines(replace(corpus, examples=taught), train.pipeline, counts, False)
        return RunData(settings, train, dev, self.held.get("test", []), notes, summary)


def _raw_examples(source: Any, encoding: str) -> Iterator[Example]:
    texts: Any = (
        ((text, f"unlabelled text {n}") for n, text in enumerate(source, 1))
        if not is_path(source)
        else (
            (line, f"{display_name(path)}:{number}")
            for path in matching_files(source)
            for number, line in enumerate(lines(path, encoding, aligned=True), 1)
        )
    )
    for text, place in texts:
        if not isinstance(text, str):
            raise UserError(f"{place}: expected a text, got {shown(text)}.")
        if text.strip():
            yield Example(text.strip(), None, place)


def _reader_for(teacher: Pipeline) -> Pipeline:
    """The teacher with all the tags of its types, as its student will have: `B-PER` for `I-PER`."""
    task = teacher.task
    if not isinstance(task, TaggingTask) or task.scheme == "plain":
        return teacher
    tags = list(task.tags)
    for kind in sorted(label_types(task, task.tags)):
        tags += schemes.encode([schemes.Span(0, 1, kind), schemes.Span(1, 4, kind)], 5, task.scheme)
    return replace(teacher, task=TaggingTask(**task.model_dump() | {"tags": appended([], tags)}))


def _refuse_other_labels(examples: Sequence[Example], teacher: Pipeline, source: str) -> None:
    """Data that shares no label with the teacher would score nothing, and pick epochs blindly."""
    known, found = label_types(teacher.task, teacher.labels), label_types_in(teacher.task, examples)
    if found and not found & known:
        raise UserError(
            f"{examples[0].place}: this data has the labels {shown(sorted(found))}, but {source} "
            f"answers {shown(sorted(known))}. Rename the data's labels or, if the teacher's are "
            "only numbered, name them in their order with `label_names` or `tag_names`."
        )
