"""Holding out a share of the training data."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypeVar

from rnnzoo.data.examples import Example, Labelled, Tagged, content
from rnnzoo.errors import UserError

_Example = TypeVar("_Example", bound=Example)


def hold_out(
    examples: Sequence[_Example], count: int, seed: int
) -> tuple[list[_Example], list[_Example]]:
    """Set about `count` examples aside at random, and at least one.

    Examples with the same input stay on one side. Every class keeps a training example, and so
    does every tag where that is possible.

    Returns:
        The remaining examples and the held-out ones, each in their first order.

    Raises:
        UserError: No example can be spared.
    """
    by_input = defaultdict(list)
    for index, example in enumerate(examples):
        by_input[content(example)[0]].append(index)
    groups = list(by_input.values())
    random.Random(seed).shuffle(groups)

    held = _choose(groups, [_answers(example) for example in examples], count)
    if not held and len(groups) > 1 and isinstance(examples[0], Tagged):
        held = set(groups[0])
    if not held:
        raise UserError(
            f"Cannot hold out any of the {len(examples):,} training examples: too few differ, or "
            "each is the last of its class. Add examples, or give a `dev` file."
        )
    rest = [example for index, example in enumerate(examples) if index not in held]
    return rest, [examples[index] for index in sorted(held)]


def _answers(example: Example) -> Sequence[str]:
    """Give what training must still see. All pairs share one answer, so that one of them stays."""
    if isinstance(example, Tagged):
        return example.tags
    return (example.label,) if isinstance(example, Labelled) else ("",)


def _choose(groups: list[list[int]], answers: list[Sequence[str]], count: int) -> set[int]:
    remaining = Counter(answer for each in answers for answer in each)
    held: set[int] = set()
    too_large = []
    for group in groups:
        taken = Counter(answer for index in group for answer in answers[index])
        if any(remaining[answer] == number for answer, number in taken.items()):
            continue
        if len(held) + len(group) > count:
            too_large.append(group)
            continue
        held.update(group)
        remaining.subtract(taken)
        if len(held) == count:
            break
    if not held and too_large:
        held.update(too_large[0])
    return held
