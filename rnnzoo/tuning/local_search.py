"""Local search: the trials that differ from a given one by one step in one hyperparameter."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from keras_tuner import HyperParameters

STEPS_PER_RANGE = 4


class Neighbour(NamedTuple):
    name: str
    """The hyperparameter that differs. Any that it activates has its default."""
    values: dict[str, Any]


def neighbours(space: HyperParameters, values: Mapping[str, Any]) -> Iterator[Neighbour]:
    for parameter in {each.name: each for each in space.space if each.name in values}.values():
        for value in _adjacent(values[parameter.name], parameter):
            yield Neighbour(parameter.name, _active(space, {**values, parameter.name: value}))


def _adjacent(value: Any, parameter: Any) -> list[Any]:
    if isinstance(value, str | bool):
        return [other for other in parameter.values if other != value]
    grid = _grid(parameter)
    return [*[x for x in grid if x < value][-1:], *[x for x in grid if x > value][:1]]


def _grid(parameter: Any) -> list[Any]:
    """The values to step between. They start from the default, so a step can be undone exactly."""
    if not hasattr(parameter, "min_value"):
        return sorted(parameter.values)
    start, count = parameter.value_to_prob(parameter.default), STEPS_PER_RANGE
    shares = [start + step / count for step in range(-count, count + 1) if step]
    others = [parameter.prob_to_value(share) for share in shares if 0 <= share <= 1]
    return sorted({parameter.default, *(min(round(x, 12), parameter.max_value) for x in others)})


def _active(space: HyperParameters, values: Mapping[str, Any]) -> dict[str, Any]:
    chosen = space.copy()
    chosen.values = {}
    for parameter in chosen.space:
        if chosen.is_active(parameter):
            chosen.values[parameter.name] = values.get(parameter.name, parameter.default)
    return chosen.values
