"""The train/dev split: holding out a share of the training data."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from rnnzoo.data.examples import Example, text_key
from rnnzoo.errors import UserError


def hold_out(
    examples: Sequence[Example], labels: Sequence[Sequence[str]], count: int, seed: int
) -> tuple[list[Example], list[Example]]:
    """Hold out about `count` random examples, or more if that is needed to cover every label.

    Duplicates and near-duplicates (see `text_key`) stay on one side. Each of the `labels` keeps a
    training example, unless they are tags and no sentence could be held out otherwise.

    Returns:
        The remaining examples and the held-out ones, each in their first order.

    Raises:
        UserError: No example can be spared.
    """
    by_input = defaultdict(list)
    for index, example in enumerate(examples):
        by_input[text_key(example)].append(index)
    groups = list(by_input.values())
    random.Random(seed).shuffle(groups)

    # Every example also gets the label "", so that at least one stays in training.
    held = _choose_held_out(groups, [[*each, ""] for each in labels], count)
    if not held and len(groups) > 1 and isinstance(examples[0].answer, tuple):
        held = set(groups[0])
    if not held:
        raise UserError(
            f"Cannot hold out any of the {len(examples):,} training examples: too few differ, or "
            "each is the last of its class. Add examples, or give a `dev` file."
        )
    rest = [example for index, example in enumerate(examples) if index not in held]
    return rest, [examples[index] for index in sorted(held)]


def _choose_held_out(groups: list[list[int]], answers: list[Sequence[str]], count: int) -> set[int]:
    """Take small groups until each label is covered, and then any groups up to `count`."""
    remaining = Counter(answer for each in answers for answer in each)
    held: set[int] = set()

    def take(group: list[int]) -> bool:
        taken = Counter(answer for index in group for answer in answers[index])
        if group[0] in held or any(remaining[answer] == n for answer, n in taken.items()):
            return False
        held.update(group)
        remaining.subtract(taken)
        return True

    covered: set[str] = set()
    for group in sorted(groups, key=len):
        labels = {answer for index in group for answer in answers[index]}
        if labels - covered and take(group):
            covered |= labels
    for group in groups:
        if len(held) + len(group) <= count:
            take(group)
    return held
