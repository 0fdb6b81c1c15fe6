"""What `predict` returns."""

from typing import Any


class Result(dict[str, Any]):
    """Fields read as attributes or as keys, and a result is ready for JSON."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"No field {name!r}. There are: {', '.join(self)}.") from None
