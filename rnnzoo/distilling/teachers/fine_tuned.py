"""A fine-tuned transformer as a teacher, which answers with its own head."""

import re
from typing import Any, Self

from rnnzoo.config.settings import Settings
from rnnzoo.data.layout import Layout
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.schemas.label_names import LabelNames, listed_names
from rnnzoo.distilling.data import Distillation
from rnnzoo.distilling.teachers.base import Teacher, refuse_training_settings
from rnnzoo.errors import UserError, shown
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.text import TextInput
from rnnzoo.models.assembly import fine_tuned_model
from rnnzoo.models.runner import KerasRunner
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.pretrained.hub import is_transformer
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.tasks import TASKS
from rnnzoo.tasks.base import Task
from rnnzoo.text import schemes
from rnnzoo.text.tokenizers import tokenizer_for_spans
from rnnzoo.training.frozen_encoder import NO_WORDS, encoder_layer

_PREFIX_LAST = re.compile(r"(.+)[-_]([BIESMLU])")


class FineTunedTransformer(Teacher):
    def __init__(self, transformer: Transformer, settings: Settings) -> None:
        task = _task_of_head(transformer, settings.reading)
        link, sizes, self._source = (
            getattr(task, "link", None),
            transformer.sizes,
            transformer.source,
        )
        encoder = encoder_layer(transformer, sizes["num_layers"], averaged_layers=1)
        runner = KerasRunner(fine_tuned_model(encoder, transformer.head_layers(), link))
        pieces = Pieces(transformer.subwords, sizes["window"], "text" if link else "first")
        text = TextInput(tokenizer_for_spans(settings.features.tokenizer), [NO_WORDS, pieces])
        layout = Layout(settings={} if link else task.model_dump(include={"scheme"}))
        super().__init__(Pipeline(text, task, layout, runner))

    @classmethod
    def of(cls, job: Distillation) -> Self | None:
        if not is_transformer(source := str(job.settings.distillation.teacher)):
            return None
        teacher = cls(Transformer(source), job.settings)
        refuse_training_settings(job.settings)
        return teacher

    def fingerprint(self) -> str:
        return self._source


def _task_of_head(transformer: Transformer, options: ReadOptions) -> Task:
    """The task that gives the head's own answers."""
    source, name, count = transformer.source, transformer.task, len(transformer.labels)
    if name is None:
        raise UserError(
            f"{source} is no fine-tuned classifier, regressor or tagger, so it must learn from "
            "labels first. Give them as `train` (--train FILE)."
        )
    if (count == 1) != (name == "regression"):
        raise UserError(
            f"{source} has {count} output(s) for {name}, but a student learns one number, or two "
            "or more labels. Give labelled examples as `train`, so that it learns a new head."
        )
    fields: dict[str, Any]
    if name == "regression":
        fields = {"mean": 0.0, "spread": 1.0}
    elif name == "tagging":
        tags = _names(transformer, options.tag_names, "tag_names")
        tags, scheme = _tags_and_scheme(source, tags, options.scheme == "plain")
        # Decoding is free, as the model was trained. The student gets its answers made legal.
        fields = {"tags": tags, "scheme": scheme, "partial": False}
    else:
        fields = {"labels": _names(transformer, options.label_names, "label_names")}
    return TASKS[name].model_validate(fields)


def _are_unnamed(labels: list[str]) -> bool:
    """Whether they are only numbers, or what `transformers` calls labels that nobody named."""
    return all(label in (f"LABEL_{number}", str(number)) for number, label in enumerate(labels))


def _names(transformer: Transformer, given: Any, setting: str) -> list[str]:
    """The head's own names or, where it has none, those that the user gave its numbers."""
    if given is None or not _are_unnamed(transformer.labels):
        return transformer.labels
    names = LabelNames(listed_names(given, setting), setting)
    return [names(str(number), transformer.source) for number in range(len(transformer.labels))]


def _tags_and_scheme(
    source: str, tags: list[str], are_plain: bool
) -> tuple[list[str], schemes.Scheme]:
    """Spell tags as the readers of files do: a run of a bare `PER` is one entity."""
    if are_plain:
        return tags, "plain"
    mend = "If they mark no entities, set `scheme` to plain."
    if _are_unnamed(tags):
        raise UserError(
            f"{source} has no names for its {len(tags)} tags, such as {shown(tags[0])}. Give them "
            f"in their order as `tag_names`. {mend}"
        )
    types = [tag for tag in tags if tag != "O"]
    if all(map(_PREFIX_LAST.fullmatch, types)) and not all(map(schemes.standard_spelling, types)):
        tags = [_PREFIX_LAST.sub(r"\2-\1", tag) for tag in tags]
    if (scheme := schemes.scheme_of_names(tags)) != "plain":
        return tags, scheme
    if prefixed := [tag for tag in tags if len(tag) > 1 and schemes.standard_spelling(tag)]:
        others = [tag for tag in tags if not schemes.standard_spelling(tag)]
        raise UserError(
            f"{source} has entity tags such as {shown(prefixed[0])}, but also {shown(others)}. "
            f"Rename those in its config.json, or give labelled examples as `train`. {mend}"
        )
    # Some sets of parts of speech have a tag `O` too, among other single letters.
    if "O" in tags and all(len(tag) > 1 for tag in types):
        return [tag if tag == "O" else f"I-{tag}" for tag in tags], "IOB2"
    return tags, "plain"
