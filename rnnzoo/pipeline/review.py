"""Error analysis: where a model and the labels disagree, for a person to judge."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rnnzoo.tasks import markup
from rnnzoo.tasks.base import Mistake, Task, joined
from rnnzoo.tasks.results import SHOWN_IN_NOTEBOOK, Result
from rnnzoo.text.schemes import Scheme, spans

_PAGE = """<!doctype html>
<html><head><meta charset="utf-8"><title>rnnzoo review</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.6 system-ui, sans-serif; margin: 2rem }
table { border-collapse: collapse }
td, th { padding: .4em .8em; border-bottom: 1px solid #8884; vertical-align: top }
mark { padding: .1em .25em; border-radius: .25em }
</style></head><body>
"""
_METRICS = ("precision", "recall", "f1", "support")


class Review(list[Result]):
    """The disagreements, most confident first. Each has `place`, `text`, `gold` and `predicted`.

    Attributes:
        scores: What `evaluate` gives for the same data.
        measure: The field by which they are sorted.
    """

    def __init__(self, mistakes: Iterable[Mistake], task: Task, scores: dict[str, Any]) -> None:
        self.scores, self.measure = scores, task.severity_name
        self._scheme: Scheme = getattr(task, "scheme", "plain")
        for mistake in sorted(mistakes, key=lambda mistake: -mistake.severity):
            example = mistake.example
            fields = {"place": example.place, "text": joined(example.text)}
            result = Result(fields, gold=mistake.gold, predicted=mistake.predicted)
            result[self.measure] = mistake.severity
            if mistake.tags:
                result.update(tokens=list(example.text), gold_tags=list(example.answer))
                result.update(predicted_tags=list(mistake.tags))
            self.append(result)

    def page(self) -> str:
        """A self-contained HTML page."""
        return f"{_PAGE}{self._html(self)}\n</body></html>\n"

    def _repr_html_(self) -> str:
        return self._html(self[:SHOWN_IN_NOTEBOOK])

    def _html(self, shown: Sequence[Result]) -> str:
        part = f", the surest {len(shown)} of them" * (len(shown) < len(self))
        header = ["place", self.measure, "text", "gold", "predicted"]
        rows: Iterable[Sequence[Any]] = ([each[key] for key in header] for each in shown)
        if self._scheme != "plain":
            header.remove("text")
            rows = ((r.place, r[self.measure], *self._highlighted(r)) for r in shown)
        return markup.block(
            *_score_tables(self.scores),
            f"<h3>{len(self):,} disagreements{part}</h3>",
            markup.table(header, rows),
        )

    def _highlighted(self, result: Result) -> Iterator[str]:
        for tags in (result.gold_tags, result.predicted_tags):
            yield markup.highlighted(result.tokens, spans(tags, self._scheme))


def _score_tables(scores: Mapping[str, Any]) -> Iterator[str]:
    numbers = {key: value for key, value in scores.items() if isinstance(value, float)}
    yield f"<h3>Scores</h3>{markup.table(list(numbers), [list(numbers.values())])}"
    if labels := scores.get("types") or scores.get("labels"):
        weakest = sorted(labels, key=lambda label: labels[label]["f1"])
        rows = ([label, *map(labels[label].get, _METRICS)] for label in weakest)
        table = markup.table(("label", *_METRICS), rows)
        yield _collapsible("Labels, weakest first", table, len(labels))
    if confusions := scores.get("confusions"):
        rows = (list(row.values()) for row in confusions)
        yield _collapsible("Commonest confusions", markup.table(list(confusions[0]), rows), 0)


def _collapsible(title: str, table: str, rows: int) -> str:
    return f"<details{' open' * (rows < 20)}><summary><b>{title}</b></summary>{table}</details>"
