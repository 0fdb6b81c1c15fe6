"""The data of a run with a teacher: raw texts, and any labelled ones. No Keras is needed yet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rnnzoo.config.resolving import resolved
from rnnzoo.config.settings import RunSettings
from rnnzoo.data.examples import Corpus, Example, fingerprint
from rnnzoo.data.files import display_name, lines
from rnnzoo.data.sources import is_path, matching_files
from rnnzoo.errors import UserError, shown
from rnnzoo.features.base import Feature
from rnnzoo.loading import model_fingerprint
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.registry import Entry
from rnnzoo.tasks import tasks_for
from rnnzoo.tasks.base import appended, joined
from rnnzoo.tasks.tagging.task import TaggingTask
from rnnzoo.text import schemes
from rnnzoo.training.label_types import label_types, label_types_in
from rnnzoo.training.preparing import Prepared, Training, prepare
from rnnzoo.training.splits import with_dev_held_out
from rnnzoo.training.summary import summary_lines

LABEL_FIRST = (
    "Train with the teacher once, label the raw texts with "
    "`rnnzoo predict RUN/teacher/model.keras raw.txt --out labelled.jsonl`"
)


@dataclass(frozen=True)
class Lesson:
    """What teacher and student learn from.

    Attributes:
        settings: The student's.
        raw: The texts to label, none of which is in the labelled, dev or test data.
        labelled: The labelled data, if there is any.
        transformer: The teacher, unless it is a saved model.
        held: The dev and test examples that the user gave, or that were held out.
        scheme: The student's tag scheme.
    """

    settings: RunSettings
    raw: list[Example]
    labelled: Prepared | None
    transformer: Transformer | None
    held: dict[str, list[Example]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scheme: schemes.Scheme | None = None

    @classmethod
    def of(cls, settings: RunSettings, entry: Entry) -> "Lesson":
        """Read the data and find the teacher's files, so that any mistake shows before training."""
        assert settings.teacher
        if settings.encoder or settings.refit:
            raise UserError("A student is small, and trains once. Leave out `encoder` and `refit`.")
        if settings.forget:
            raise UserError("A student is a new model, with nothing to forget. Leave out `forget`.")
        if settings.unlabelled is None:
            raise UserError(
                "A teacher needs raw texts to label: set `unlabelled` to a file with one a line. "
                "Without any, a transformer can still give a fast model its `vectors`, or be the "
                "`encoder` of a slow, better one."
            )
        raw = list(_raw_examples(settings))
        transformer = Transformer(settings.teacher) if is_transformer(settings.teacher) else None
        if transformer:
            settings = settings.model_copy(update={"teacher": transformer.source})
        if settings.train is None and settings.data is None:
            return cls(settings, raw, None, transformer)
        # The labelled data is prepared for the teacher, with the transformer as its encoder. If it
        # were refitted, its answers would hand the dev labels on to the student.
        as_teacher = {
            "encoder": settings.teacher if transformer else None,
            "vectors": None,
            "max_vectors": RunSettings().max_vectors,
        }
        labelled = prepare(settings.model_copy(update=as_teacher | {"refit": False}), [entry])
        own = {key: getattr(settings, key) for key in as_teacher} | {"refit": False}
        held = {"dev": labelled.dev, "test": labelled.test}
        lesson = cls(
            labelled.settings.model_copy(update=own),
            raw,
            labelled,
            transformer,
            held,
            labelled.notes,
            labelled.training.corpus.scheme,
        )
        return lesson._without_known_texts()

    @property
    def has_text_vectors(self) -> bool:
        """Whether it is for classes, and its teacher's vectors say which texts are alike."""
        embeds = self.labelled and self.transformer and self.transformer.embeds_sentences
        return bool(embeds) and self.settings.task == "classification"

    def ready_teacher(self) -> Pipeline | None:
        """The teacher, unless it is yet to be trained."""
        from rnnzoo.distilling import teachers  # It loads Keras.

        if self.transformer is None:
            return teachers.saved_teacher(str(self.settings.teacher))
        return (
            None if self.labelled else teachers.fine_tuned_teacher(self.transformer, self.settings)
        )

    def with_teacher(self, teacher: Pipeline, entry: Entry) -> "Lesson":
        """Check a ready teacher against the data. Without labelled data, it sets the task."""
        task, settings = teacher.task.name, self.settings
        if settings.teacher_epochs or settings.encoder_layers:
            raise UserError(
                "This teacher is trained already. Leave out `teacher_epochs` and `encoder_layers`."
            )
        wanted = [settings.task] if settings.task else tasks_for(entry.declared.model_fields)
        if task not in wanted:
            raise UserError(
                f"{settings.teacher} does {task}, and cannot teach {' or '.join(wanted)}."
            )
        if self.labelled:
            unknown = label_types(self.labelled.pipeline.task, self.labelled.pipeline.labels)
            unknown -= label_types(teacher.task, teacher.labels)
            if unknown:
                raise UserError(
                    f"{settings.teacher} does not know the labels {shown(sorted(unknown))}, so it "
                    "would teach that they never occur. Use a transformer as the teacher."
                )
            return self
        held, notes = {}, []
        for split in ("dev", "test"):
            if (source := getattr(settings, split)) is not None:
                held[split], more = _reader_for(teacher).read(source, **settings.told())
                _refuse_other_labels(held[split], teacher, str(settings.teacher))
                notes += more
        settings = resolved(settings.model_copy(update={"task": task, "refit": False}), [entry])
        scheme = getattr(teacher.task, "scheme", None)
        return replace(
            self, settings=settings, held=held, notes=notes, scheme=scheme
        )._without_known_texts()

    def _without_known_texts(self) -> "Lesson":
        """Texts count as the same whatever their case, spacing and punctuation."""
        known = [
            *self.held.values(),
            self.labelled.training.corpus.examples if self.labelled else [],
        ]
        seen, kept = {_key(example) for examples in known for example in examples}, []
        for example in self.raw:
            if (key := _key(example)) not in seen:
                seen.add(key)
                kept.append(example)
        if not kept:
            raise UserError("`unlabelled` has no text that the labelled, dev and test data lack.")
        note = (
            f"Took {len(kept):,} of {len(self.raw):,} raw texts. The others repeat one, or are in "
            "the labelled, dev or test data."
        )
        return replace(
            self, raw=kept, notes=[*self.notes, note] if len(kept) < len(self.raw) else self.notes
        )

    def fingerprints(self) -> dict[str, str]:
        prints = {
            name: fingerprint(part) for name, part in {"unlabelled": self.raw, **self.held}.items()
        }
        if self.transformer is None:
            prints["teacher"] = model_fingerprint(str(self.settings.teacher))
        return prints | (self.labelled.fingerprints() if self.labelled else {})

    def for_teacher(self) -> Prepared:
        assert self.labelled
        changes = {
            "epochs": self.settings.teacher_epochs,
            "patience": None,
            "tensorboard": "off",
            "overwrite": False,
        }
        no_teacher = {
            key: RunSettings.model_fields[key].default
            for key in ("teacher", "unlabelled", "teacher_epochs", "soft_targets")
        }
        return self.labelled.with_settings(changes | no_teacher)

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
    ) -> Prepared:
        taught, settings, dev = (
            list(map(self.converted, taught)),
            self.settings,
            self.held.get("dev"),
        )
        if self.labelled:
            corpus, tokenizer = self.labelled.training.corpus, self.labelled.pipeline.tokenizer
        else:
            corpus = Corpus(teacher.task.name, [], teacher.layout, scheme=self.scheme)
            # A released teacher does not normalise its input, but a new student does.
            tokenizer = teacher.tokenizer.normalising("tokens" if self.scheme else "text")
        corpus, notes = replace(corpus, examples=[*corpus.examples, *taught]), list(self.notes)
        if dev is None:
            corpus, dev, settings = with_dev_held_out(corpus, False, settings)
            notes.append(
                "The dev data is labelled by the teacher, so dev scores are agreement with it."
            )
        training = Training.of(corpus, settings, notes, tokenizer, vectors)
        counts = {
            "train": len(corpus.examples),
            "of them taught": min(len(taught), len(corpus.examples)),
            "dev": len(dev),
        }
        summary = [
            *summary_lines(replace(corpus, examples=taught), training.pipeline, counts, False),
            *notes,
        ]
        test = self.held.get("test", [])
        return Prepared(settings, training, dev, test, notes, summary)


def _raw_examples(settings: RunSettings) -> Iterator[Example]:
    texts: Any = (
        ((text, f"unlabelled text {n}") for n, text in enumerate(settings.unlabelled, 1))
        if not is_path(settings.unlabelled)
        else (
            (line, f"{display_name(path)}:{number}")
            for path in matching_files(settings.unlabelled)
            for number, line in enumerate(lines(path, settings.encoding, aligned=True), 1)
        )
    )
    for text, place in texts:
        if not isinstance(text, str):
            raise UserError(f"{place}: expected a text, got {shown(text)}.")
        if text.strip():
            yield Example(text.strip(), None, place)


def _key(example: Example) -> str:
    text = joined(example.text).casefold()
    return re.sub(r"\W+", "", text) or text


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
