"""How a hyperparameter or setting is declared once, and checked.

A declaration is a pydantic field. `Search` and `When` in its `Annotated` metadata add the range to
tune and the cases where it applies. Validation, YAML, `rnnzoo show`, the docs' tables, the tuner
and TensorBoard all read these.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import pydantic
from pydantic.fields import FieldInfo

from rnnzoo.errors import UserError, shown, suggest


@dataclass(frozen=True)
class Search:
    """The values that a tuner tries: `Search(1e-4, 1e-2, log=True)` or `Search(choices=[1, 2])`."""

    min: float | None = None
    max: float | None = None
    step: float | None = None
    log: bool = False
    choices: Sequence[Any] | None = None

    def __str__(self) -> str:
        if self.choices is not None:
            return ", ".join(map(str, self.choices))
        return f"{self.min:g} to {self.max:g}" + (", log" if self.log else "")


@dataclass(frozen=True)
class When:
    """A hyperparameter applies only if `other` is among `values` or, without values, is given.

    With `negated`, it applies only if that is not so.
    """

    other: str
    values: tuple[Any, ...] | None = None
    negated: bool = False

    def holds(self, settings: Mapping[str, Any]) -> bool:
        value = settings.get(self.other)
        return self.negated != (value is not None if self.values is None else value in self.values)

    def __str__(self) -> str:
        if self.values is None:
            return self.other
        if self.negated:
            return f"a {self.other} other than {' or '.join(map(str, self.values))}"
        if len(self.values) > 4:
            return f"{self.other} of {self.values[0]} or more"
        return f"{self.other}={' or '.join(map(repr, self.values))}"


class Declared(pydantic.BaseModel):
    """A group of declarations."""

    model_config = pydantic.ConfigDict(extra="forbid", arbitrary_types_allowed=True)

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Defaults that follow from the values that were given."""
        return {}


class Section(pydantic.BaseModel):
    """A group of a run's settings. Users give the keys of all sections in one flat mapping."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)


Group = TypeVar("Group", bound=pydantic.BaseModel)
Metadata = TypeVar("Metadata")


def metadata_of(field: FieldInfo, kind: type[Metadata]) -> list[Metadata]:
    """A declaration's `Search` ranges, or its `When` conditions."""
    return [item for item in field.metadata if isinstance(item, kind)]


def unmet(field: FieldInfo, values: Mapping[str, Any]) -> When | None:
    """The first condition that keeps a declaration from applying, given the other values."""
    return next((when for when in metadata_of(field, When) if not when.holds(values)), None)


def legal_values(field: FieldInfo) -> str:
    """A declaration's type and bounds in words, such as "a number, at least 0 and below 1"."""
    words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
    bounds = [
        f"{word} {getattr(item, key):,}"
        for key, word in words.items()
        for item in field.metadata
        if hasattr(item, key)
    ]
    return ", ".join(filter(None, [_kind(field.annotation), " and ".join(bounds)]))


def _kind(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return " or ".join(map(str, get_args(annotation)))
    names = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    names |= {list: "a list", dict: "a mapping", type(None): ""}
    if (outer := get_origin(annotation) or annotation) in names:
        return names[outer]
    return " or ".join(filter(None, map(_kind, get_args(annotation))))


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def checked(group: type[Group], values: Mapping[str, Any]) -> Group:
    """Validate `values`. A mistake raises a `UserError` that suggests the nearest valid choice."""
    for key in values:
        if key not in group.model_fields:
            raise UserError(f"Unknown setting {shown(key)}. {suggest(key, group.model_fields)}")
    try:
        return group.model_validate({k: _plain(v) for k, v in values.items()}, strict=True)
    except pydantic.ValidationError as failure:
        raise UserError(_message(group, values, failure.errors()[0])) from None


def check_each(group: type[Group], values: Mapping[str, Any]) -> None:
    """Validate each of `values` alone, while others that are needed may still be missing."""
    try:
        group.model_validate({k: _plain(v) for k, v in values.items()}, strict=True)
    except pydantic.ValidationError as failure:
        for error in failure.errors():
            if error["loc"] and error["type"] != "missing":
                raise UserError(_message(group, values, error)) from None


def _message(group: type[Group], values: Mapping[str, Any], error: Any) -> str:
    if error["type"] == "value_error":
        reason = str(error["ctx"]["error"])
        return f"{error['loc'][0]} {reason}." if reason.startswith("must") else reason
    key = str(error["loc"][0])
    if error["type"] == "missing":
        return f"{key} is needed."
    field = group.model_fields[key]
    choices = _choices(field.annotation)
    if choices and isinstance(values[key], str):
        return f"Unknown {key} {shown(values[key])}. {suggest(values[key], choices)}"
    wanted = legal_values(field)
    if wanted and not isinstance(values[key], dict):
        return f"{key} must be {wanted}, got {shown(values[key])}."
    return f"{key} is wrong ({error['msg']}), got {shown(values[key])}."


def _plain(value: Any) -> Any:
    if isinstance(value, PurePath):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value
