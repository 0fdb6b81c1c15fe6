"""Labels as users name them: classes, plain tags, and entity types without their prefixes."""

from collections.abc import Iterable
from typing import Any

from rnnzoo.data.examples import Example
from rnnzoo.tasks.base import Task
from rnnzoo.text import schemes


def has_entities(task: Task) -> bool:
    return getattr(task, "scheme", "plain") != "plain"


def label_types(task: Task, labels: Iterable[str]) -> set[str]:
    """The classes, plain tags or entity types that some labels of this task stand for."""
    if not has_entities(task):
        return set(labels)
    scheme: Any = task.scheme  # type: ignore[attr-defined]
    tags = (tag for label in labels for tag in schemes.alternatives(label) or ())
    return {kind for tag in tags if (kind := schemes.entity_type(tag, scheme))}


def label_types_in(task: Task, examples: Iterable[Example]) -> set[str]:
    return label_types(task, {label for example in examples for label in task.labels_in(example)})
