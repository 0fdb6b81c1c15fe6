"""Fine-tuning on data that lacks some of the saved model's labels, which it would then forget.

A tagger keeps an absent entity type by labelling the new texts with it. Other labels cannot be
kept that way, since each example has an answer already.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rnnzoo.data.examples import Example
from rnnzoo.errors import UserError, shown
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.label_types import has_entities, label_types, label_types_in
from rnnzoo.text import schemes

SURE_PROBABILITY = 0.8
MIN_SURE_ENTITIES = 10
MIN_SURE_SHARE = 0.25
"""A type is kept only if the saved model is sure of this many different entities in the new texts,
and of this share of all that it finds. On other kinds of text, most of its finds are false."""

_MAX_LISTED = 30


@dataclass(frozen=True)
class OldLabels:
    """What becomes of the saved model's labels that the training data lacks.

    Attributes:
        kept: The entity types with which the saved model labels the new texts.
        forgotten: The labels that the setting `forget` gives up.
    """

    saved: Pipeline
    kept: Collection[str]
    forgotten: Collection[str]

    @classmethod
    def of(cls, saved: Pipeline, train: Sequence[Example], forget: Any) -> "OldLabels":
        """Raise a `UserError` if a label can be neither kept nor forgotten."""
        absent = _types_without_examples(saved, train)
        forgotten = absent if forget is True else _names(forget)
        if unknown := forgotten - absent:
            raise UserError(
                f"`forget` names {listed(unknown)}, but takes only labels that the saved model has "
                f"and the training data lacks: {listed(absent) or 'there are none'}."
            )
        kept = absent - forgotten
        if kept and not has_entities(saved.task):
            raise UserError(_refusal(kept, "which cannot be kept without examples"))
        return cls(saved, kept, forgotten)

    def added_to_training(self, train: Sequence[Example]) -> list[Example]:
        """The examples with the saved model's entities, if those suffice to keep each type."""
        labelled, entities = self._with_old_entities(train, self.kept)
        if too_few := {kind for kind in self.kept if not _are_enough(entities, kind)}:
            cause = "and the new texts hold too few that it is sure of"
            raise UserError(_refusal(too_few, cause))
        return labelled

    def unlabelled_in(self, examples: Sequence[Example]) -> set[str]:
        """The kept types that this data lacks too."""
        return set(self.kept) - label_types_in(self.saved.task, examples)

    def added_to_dev(self, dev: Sequence[Example]) -> list[Example]:
        """Without the saved model's entities, a dev score would reward forgetting them."""
        return self._with_old_entities(dev, self.unlabelled_in(dev))[0]

    def notes(self, test: Sequence[Example]) -> list[str]:
        notes = []
        if self.kept:
            notes.append(
                f"The training data lacks {listed(self.kept)}, so the saved model labelled those. "
                "Dev scores for them are agreement with it, unless the dev data labels them. "
                "Evaluate the result on your earlier data too."
            )
        if test and (unlabelled := self.unlabelled_in(test)):
            notes.append(f"The test data lacks {listed(unlabelled)}, so any found count as false.")
        if self.forgotten:
            notes.append(f"As `forget` allows, the model will forget {listed(self.forgotten)}.")
        return notes

    def _with_old_entities(
        self, examples: Sequence[Example], types: Collection[str]
    ) -> tuple[list[Example], list[Any]]:
        """Add its entities of these types, where the examples' own tags leave room. List them."""
        if not types:
            return list(examples), []
        scheme: Any = self.saved.task.scheme  # type: ignore[attr-defined]
        self.saved.input.parse_all(examples)  # A text past the limit is refused with its place.
        labelled, added = [], []
        results = self.saved.stream([example.text for example in examples])
        for example, result in zip(examples, results, strict=True):
            tags = list(example.answer)
            for entity in result.entities:
                if entity.label in types and (merged := _merged(tags, entity, scheme)):
                    tags = merged
                    added.append(entity)
            labelled.append(replace(example, answer=tuple(tags)))
        return labelled, added


def unscored_labels(saved: Pipeline, dev: Sequence[Example]) -> list[str]:
    """The saved model's labels whose loss the dev score cannot show."""
    return sorted(_types_without_examples(saved, dev))


def listed(labels: Collection[str]) -> str:
    names = ", ".join(map(shown, sorted(labels)[:_MAX_LISTED]))
    return names + f" and {len(labels) - _MAX_LISTED:,} more" * (len(labels) > _MAX_LISTED)


def _types_without_examples(saved: Pipeline, examples: Iterable[Example]) -> set[str]:
    return label_types(saved.task, saved.labels) - label_types_in(saved.task, examples)


def _names(forget: Any) -> set[str]:
    names = forget.split(",") if isinstance(forget, str) else forget or ()
    return {str(name).strip() for name in names}


def _merged(tags: list[str], entity: Any, scheme: schemes.Scheme) -> list[str] | None:
    """The tags with one more entity, or None if they rule it out."""
    start, end = entity.token_start, entity.token_end
    if not set(tags[start:end]) <= {"O", schemes.ANY_TAG}:
        return None
    # IOB1 spells an entity by whether one of its type ends just before it.
    follows = start > 0 and schemes.entity_type(tags[start - 1], scheme) == entity.label
    spans = [schemes.Span(1, 1 + end - start, entity.label)]
    spans += [schemes.Span(0, 1, entity.label)] * follows
    merged = [*tags[:start], *schemes.encode(spans, 1 + end - start, scheme)[1:], *tags[end:]]
    is_partial = any(map(schemes.is_partial, tags))
    return None if is_partial and schemes.first_dead_end(merged, scheme) is not None else merged


def _are_enough(entities: Iterable[Any], kind: str) -> bool:
    of_kind = [entity for entity in entities if entity.label == kind]
    sure = {entity.text for entity in of_kind if entity.probability >= SURE_PROBABILITY}
    return len(sure) >= max(MIN_SURE_ENTITIES, MIN_SURE_SHARE * len({e.text for e in of_kind}))


def _refusal(labels: Collection[str], cause: str) -> str:
    return (
        f"The training data lacks the saved model's {listed(labels)}, {cause}. Training would "
        "erase them. Add your earlier examples, or give them up with --set forget=true."
    )
