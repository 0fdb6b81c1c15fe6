"""What `predict` returns."""

from typing import Any

from rnnzoo.tasks import markup

SHOWN_IN_NOTEBOOK = 50


class Result(dict[str, Any]):
    """One prediction. Its fields can be read as attributes or keys, and it serializes to JSON."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"No field {name!r}. There are: {', '.join(self)}.") from None

    def _repr_html_(self) -> str:
        return markup.block(markup.results_table([self]))


class Results(list[Result]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        rest = len(self) - SHOWN_IN_NOTEBOOK
        more = f"<p>And {rest:,} more.</p>" * (rest > 0)
        return markup.block(markup.results_table(self[:SHOWN_IN_NOTEBOOK]), more)
