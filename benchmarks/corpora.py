"""The public data as examples, and files made from them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.reporting import WORK
from rnnzoo.data import reading, splitting
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.named import fetch
from rnnzoo.tasks import TASKS


def read(path: Any, task: str) -> Corpus:
    return reading.read(path, [TASKS[task].data_schema])


def examples_of(data: str, split: str, task: str) -> list[Example]:
    return read(getattr(fetch(data), split), task).examples


def set_aside(
    examples: list[Example], task: str, count: int
) -> tuple[list[Example], list[Example]]:
    """The rest, and `count` examples that share no input with them."""
    return splitting.hold_out(examples, list(map(TASKS[task].labels_in, examples)), count, seed=0)


def work_file(name: str) -> Path:
    (WORK / "data").mkdir(parents=True, exist_ok=True)
    return WORK / "data" / name


def written(name: str, rows: Iterable[Sequence[Any]], keys: Sequence[str]) -> Path:
    """A JSON Lines file."""
    lines = (json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in rows)
    (path := work_file(f"{name}.jsonl")).write_text("".join(lines), encoding="utf-8")
    return path


def pairs(examples: Iterable[Example]) -> list[tuple[Any, Any]]:
    return [(example.text, example.answer) for example in examples]
