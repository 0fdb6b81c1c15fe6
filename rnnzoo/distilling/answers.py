"""A teacher's answers for the raw texts, cached so that a stopped run need not ask again.

The cache has a line for each text, in their order, and none of their words. The run folder
refuses to resume with other texts.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rnnzoo import atomic
from rnnzoo.data.examples import Example
from rnnzoo.distilling.label_smoothing import VectorKeeper, evened_out
from rnnzoo.distilling.lesson import Lesson
from rnnzoo.pipeline.pipeline import Pipeline, in_chunks
from rnnzoo.terminal import progress_bar
from rnnzoo.text.spacing import as_written
from rnnzoo.training.folder.run_folder import ANSWERS, ANSWERS_SO_FAR, TEXT_VECTORS, RunFolder

_CHUNK_TEXTS = 1000  # What a stopped run may have to label again.


def labelled_by(
    teacher: Pipeline, lesson: Lesson, cache: RunFolder | None, verbose: bool
) -> list[Example]:
    """The raw texts with the teacher's answers."""
    if teacher.task.name == "seq2seq":  # Its answers are texts, which repeat the raw ones' words.
        cache = None
    if cache and cache.has(ANSWERS):
        labelled = _examples(teacher, lesson.raw, _whole_lines(cache, ANSWERS))
    else:
        labelled = _label(teacher, lesson, cache, verbose)
        if cache:
            atomic.write_bytes(cache.file(ANSWERS), b"".join(_lines(labelled)))
    if cache:  # Much of a text can be recovered from its vector, so these go at once.
        cache.discard(ANSWERS_SO_FAR)
        cache.discard(TEXT_VECTORS)
    return (
        labelled if lesson.settings.soft_targets else [replace(e, soft_labels=()) for e in labelled]
    )


def _label(
    teacher: Pipeline, lesson: Lesson, cache: RunFolder | None, verbose: bool
) -> list[Example]:
    """Go on from the last whole line of the cache, which grows a chunk at a time."""
    keeper = VectorKeeper.of(teacher) if lesson.has_text_vectors else None
    lines, vectors = list[bytes](), bytearray()
    if cache:
        lines = _whole_lines(cache, ANSWERS_SO_FAR)
        if keeper and lesson.transformer:
            row_bytes = 2 * lesson.transformer.sizes["width"]
            saved = _saved(cache, TEXT_VECTORS)
            lines = lines[: len(saved) // row_bytes]
            vectors += saved[: len(lines) * row_bytes]
            atomic.write_bytes(cache.file(TEXT_VECTORS), bytes(vectors))
        atomic.write_bytes(cache.file(ANSWERS_SO_FAR), b"".join(lines))
    rest = lesson.raw[len(lines) :]
    with progress_bar("labelling", len(rest), verbose) as advance:
        for chunk in in_chunks(rest, _CHUNK_TEXTS, text_of=lambda example: example.text):
            found = teacher.task.taught(keeper or teacher.network, chunk, teacher.sentences(chunk))
            if keeper:
                vectors += _appended(cache, TEXT_VECTORS, keeper.vectors().tobytes())
            lines += _appended(cache, ANSWERS_SO_FAR, b"".join(_lines(found))).splitlines(True)
            advance(len(chunk))
    labelled = _examples(teacher, lesson.raw, lines)
    if keeper:
        return evened_out(labelled, np.frombuffer(vectors, "float16").reshape(len(labelled), -1))
    return labelled


def _lines(examples: Iterable[Example]) -> Iterable[bytes]:
    return (f"{json.dumps([each.answer, each.soft_labels])}\n".encode() for each in examples)


def _examples(teacher: Pipeline, raw: Sequence[Example], lines: Sequence[bytes]) -> list[Example]:
    """Join texts and cached answers. A tagger's texts are cut into its tokens again."""
    examples = []
    for example, line in zip(raw, lines, strict=True):
        text, (answer, soft_labels) = example.text, _as_tuples(json.loads(line))
        if teacher.task.name == "tagging":
            text = tuple(as_written(teacher.split(text, example.place)))
        examples.append(Example(text, answer, example.place, soft_labels))
    return examples


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _saved(cache: RunFolder, name: str) -> bytes:
    return (cache.path / name).read_bytes() if cache.has(name) else b""


def _whole_lines(cache: RunFolder, name: str) -> list[bytes]:
    return [line for line in _saved(cache, name).splitlines(True) if line.endswith(b"\n")]


def _appended(cache: RunFolder | None, name: str, data: bytes) -> bytes:
    if cache:
        with atomic.naming(path := cache.file(name)), path.open("ab") as file:
            file.write(data)
    return data
