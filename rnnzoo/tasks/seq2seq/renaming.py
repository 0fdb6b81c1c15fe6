"""Data augmentation: pairs with random names and numbers, so a model learns to copy any."""

import random
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import regex

from rnnzoo.data.examples import Example
from rnnzoo.features.base import Arrays
from rnnzoo.tasks.batches import Augmentations, Batches

RENAMED_SHARE = 0.5
MAX_COPIES = 20_000
MAX_COPIES_PER_PAIR = 50

_NAME = regex.compile(r"(?<![\p{Lu}\p{Ll}])\p{Lu}[\p{Lu}\p{Ll}\p{M}]+|\d+")
_RARE_LETTERS = "ëïøßłžğñđő"


@dataclass
class RenamedBatches(Batches):
    """`parsed` and `targets` have the examples, and then the copies that `augmentations` draws."""

    augmentations: Augmentations

    @cached_property
    def lengths(self) -> np.ndarray:
        return super().lengths[: len(self.weights)]

    def batch(self, rows: np.ndarray, rng: Any = None, dropout: float = 0.0) -> tuple[Arrays, Any]:
        return super().batch(self.augmentations.drawn(rows, rng), rng, dropout)


def renamed(examples: Sequence[Example], seed: int) -> Iterator[tuple[int, Example]]:
    """Copies of the pairs that have a name or a number on both sides, each with its pair's row."""
    rng = random.Random(seed)
    shared = {
        row: sorted(set(_NAME.findall(example.text)) & set(_NAME.findall(example.answer)))
        for row, example in enumerate(examples)
        if isinstance(example.text, str)
    }
    rows = [row for row, names in shared.items() if names]
    rows = sorted(rng.sample(rows, min(len(rows), MAX_COPIES)))
    words = sorted({w for row in rows for w in regex.findall(r"\p{L}+", examples[row].text)})
    for row in rows:
        for _ in range(min(MAX_COPIES // len(rows), MAX_COPIES_PER_PAIR)):
            new = {name: _replacement(name, words, rng) for name in shared[row]}
            text, answer = (
                _NAME.sub(lambda match, new=new: new.get(match[0], match[0]), side)
                for side in (examples[row].text, examples[row].answer)
            )
            yield row, replace(examples[row], text=text, answer=answer, soft_labels=())


def _replacement(old: str, words: Sequence[str], rng: random.Random) -> str:
    if old.isdigit():
        digits = string.digits + "0" * rng.choice([0, 0, 20])
        return "".join(rng.choices(digits, k=rng.randint(1, max(len(old), 7))))
    name = _random_name(words, rng)
    if rng.random() < 0.85:
        return name
    return name + rng.choice(["-", " ", "'", ""]) + _random_name(words, rng)


def _random_name(words: Sequence[str], rng: random.Random) -> str:
    """Random letters, and parts of words, so that it has both short and long subwords."""
    name, size = "", rng.randint(2, 10)
    while len(name) < size:
        if rng.random() < 0.25:
            word = rng.choice(words)
            begin = rng.randrange(len(word)) if name else 0
            name += word[begin : begin + rng.randint(2, 6)]
        else:
            name += rng.choice(_RARE_LETTERS if rng.random() < 0.03 else string.ascii_lowercase)
    return name.upper() if rng.random() < 0.05 else name.capitalize()
