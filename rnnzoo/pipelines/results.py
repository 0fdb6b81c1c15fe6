"""What `predict` returns. Fields read as attributes or as keys, and results are ready for JSON."""

from typing import Any


class Result(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"No field {name!r}. There are: {', '.join(self)}.") from None


class Entity(Result):
    """A span of the text. `start` and `end` are character offsets."""

    text: str
    label: str
    start: int
    end: int
    probability: float


class Tagging(Result):
    """A tagged text. With `nbest`, it also has `paths`, each with `tags` and `probability`."""

    tokens: list[str]
    tags: list[str]
    entities: list[Entity]


class Classification(Result):
    """The most probable label, and the probability of every label."""

    label: str
    probability: float
    probabilities: dict[str, float]


class Translation(Result):
    """A generated text and its log probability. `truncated` says that it met the length limit."""

    text: str
    score: float
    truncated: bool
