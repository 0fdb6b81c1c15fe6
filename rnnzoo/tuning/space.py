"""From declarations, and the user's own values and ranges, to KerasTuner's hyperparameters."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, get_args

from pydantic.fields import FieldInfo

from rnnzoo.declarations import Search, When, metadata_of
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.registry import Entry, entry_of

if TYPE_CHECKING:
    from keras_tuner import HyperParameters


def range_of(key: str, value: Any, declaration: FieldInfo) -> Search | None:
    """Read a value as a range, if it is one: a `Search`, a list of choices, or its fields."""
    if isinstance(value, Search):
        search = value
    elif declaration.annotation is Any:  # It takes arrays.
        return None
    elif isinstance(value, list | range):
        search = Search(choices=list(value))
    elif isinstance(value, tuple):
        raise UserError(
            f"{key}={shown(value)} could be two choices or a span. Give a list of choices, or "
            "rnnzoo.Search(min, max)."
        )
    elif isinstance(value, Mapping):
        for part in value:
            if part not in Search.__annotations__:
                hint = suggest(part, Search.__annotations__)
                raise UserError(f"{key}: a range has no {shown(part)}. {hint}")
        search = Search(**value)
    else:
        return None
    if problem := _problem(search):
        raise UserError(f"The range of {key} {problem}, got {shown(value, 120)}.")
    return search


def _problem(search: Search) -> str:
    bounds = (search.min, search.max)
    if search.choices is not None:
        if bounds != (None, None) or search.step is not None or search.log:
            return "takes either choices, or min and max"
        plain = isinstance(search.choices, list | tuple) and all(
            isinstance(choice, int | float | str) for choice in search.choices
        )
        return "" if plain and search.choices else "needs a list of numbers, words or booleans"
    low, high = bounds
    if not isinstance(low, int | float) or not isinstance(high, int | float) or not low < high:
        return "needs a min below its max"
    step = search.step
    if step is not None and (search.log or not (isinstance(step, int | float) and step > 0)):
        return "needs a positive step, and none with log"
    return "needs a positive min with log" if search.log and low <= 0 else ""


def edge_values(search: Search) -> Sequence[Any]:
    """The values to validate for a whole range: its bounds, or its choices."""
    return (search.min, search.max) if search.choices is None else search.choices


def sample(
    hp: "HyperParameters", name: str, search: Search, declaration: FieldInfo, default: Any
) -> Any:
    """Declare one hyperparameter. Its default is the model's, if the range includes that."""
    is_float = float in (declaration.annotation, *get_args(declaration.annotation))
    if search.choices is not None:
        choices = list(dict.fromkeys(map(float, search.choices) if is_float else search.choices))
        if len(choices) == 1:
            return choices[0]
        first = default if default in choices else choices[0]
        if isinstance(first, bool):
            return hp.Boolean(name, default=first)
        return hp.Choice(name, choices, default=type(choices[0])(first))
    assert search.min is not None and search.max is not None
    first = search.min if default is None else min(max(default, search.min), search.max)
    sampling = "log" if search.log else "linear"
    if not is_float:
        return hp.Int(name, search.min, search.max, search.step, sampling, default=first)
    value = hp.Float(name, search.min, search.max, search.step, sampling, default=first)
    return value and float(f"{value:.12g}")  # A step of 0.05 gives 0.15000000000000002.


class Space:
    """The search over one or several model names.

    With several names, each one's hyperparameters are called `name/key`, and are conditional on the
    hyperparameter `model`.
    """

    def __init__(self, names: str | Sequence[str], given: Mapping[str, Any]) -> None:
        listed: list[Any] = list(names) if isinstance(names, list | tuple) else [names]
        if not listed:
            raise UserError("Name at least one model to search over.")
        self.entries = list({entry.name: entry for entry in map(entry_of, listed)}.values())
        self.given = dict(given)
        for key, value in given.items():
            accepting = [entry for entry in self.entries if key in entry.free]
            for entry in accepting or self.entries[:1]:
                declaration = entry.declared.model_fields.get(key)
                search = declaration and range_of(key, value, declaration)
                for each in edge_values(search) if search else [value]:
                    entry.check_values({key: each})

    def check(self, implied: Mapping[str, Any] | None = None) -> None:
        """Refuse what no trial could use. `implied` holds each name's values from the data."""
        from keras_tuner import HyperParameters  # It loads Keras, which checking a range need not.

        spaces = self._model_spaces(implied)
        for space in spaces:
            space.entry.validate(space.draw(HyperParameters()))
        for key in self.given:
            if not any(space.can_apply(key) for space in spaces):
                when = spaces[0].entry.unmet(key, spaces[0].pinned)
                raise UserError(f"{key} has no effect in this search: it applies only with {when}.")

    def draw(
        self, hp: "HyperParameters", implied: Mapping[str, Any] | None = None
    ) -> tuple[Entry, dict[str, Any]]:
        """Declare the whole space in `hp`, and return the model and the values that it selects."""
        spaces = self._model_spaces(implied)
        if len(spaces) == 1:
            return spaces[0].entry, spaces[0].draw(hp)
        chosen, values = hp.Choice("model", [entry.name for entry in self.entries]), {}
        for space in spaces:
            with hp.conditional_scope("model", [name := space.entry.name]):
                values[name] = space.draw(hp, f"{name}/")
        return entry_of(chosen), values[chosen]

    def _model_spaces(self, implied: Mapping[str, Any] | None) -> list["_ModelSpace"]:
        return [_ModelSpace(e, self.given, (implied or {}).get(e.name, {})) for e in self.entries]


class _ModelSpace:
    """One name's `pinned` values and `ranges`. A declared range always includes the default."""

    def __init__(self, entry: Entry, given: Mapping[str, Any], implied: Mapping[str, Any]) -> None:
        self.entry, self.pinned, self.ranges = entry, dict(implied), dict[str, Search]()
        decided = entry.declared.implied(given)
        for key, declaration in entry.free.items():
            if key in given and (search := range_of(key, given[key], declaration)):
                self.ranges[key] = search
                self.pinned.pop(key, None)
            elif key in given:
                self.pinned[key] = given[key]
            elif key not in implied and key not in decided:
                for search in metadata_of(declaration, Search):
                    default = entry.defaults.get(key)
                    if search.choices is not None and default not in (None, *search.choices):
                        search = Search(choices=[*search.choices, default])
                    self.ranges[key] = search

    def can_apply(self, key: str) -> bool:
        """Whether the conditions on a hyperparameter can hold in some trial."""
        if key not in self.entry.free:
            return key in self.entry.fixed
        known, ranges = {**self.entry.defaults, **self.pinned}, self.ranges
        return all(
            _parent_values(when, ranges[when.other]) if when.other in ranges else when.holds(known)
            for when in metadata_of(self.entry.free[key], When)
        )

    def draw(self, hp: "HyperParameters", prefix: str = "") -> dict[str, Any]:
        entry, values = self.entry, dict(self.pinned)
        active = {key: search for key, search in self.ranges.items() if self.can_apply(key)}
        parents = {when.other for key in active for when in metadata_of(entry.free[key], When)}
        for key in sorted(active, key=lambda key: key not in parents):
            with ExitStack() as scopes:
                for when in metadata_of(entry.free[key], When):
                    if when.other in active and len(set(edge_values(active[when.other]))) > 1:
                        allowed = _parent_values(when, active[when.other])
                        scopes.enter_context(hp.conditional_scope(prefix + when.other, allowed))
                default = entry.defaults.get(key)
                values[key] = sample(hp, prefix + key, active[key], entry.free[key], default)
        return {
            key: value
            for key, value in values.items()
            if (key not in active or value is not None) and not entry.unmet(key, values)
        }


def _parent_values(when: When, search: Search) -> list[Any]:
    """The values in a parent's range under which a condition holds."""
    values = search.choices or range(int(search.min or 0), int(search.max or 0) + 1)
    return [value for value in values if when.holds({when.other: value})]
