"""A teacher and its student side by side: scores, speed and size."""

import random
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from rnnzoo.distilling.data import Distillation
from rnnzoo.distilling.teachers.base import Teacher
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.terminal import print_table
from rnnzoo.training.data import RunData

_TIMED_WORDS = 3000


def comparison(
    teacher: Teacher, student: Pipeline, job: Distillation, data: RunData
) -> dict[str, Any]:
    """What `metrics.json` holds of both. Their speed is on some of the raw texts."""
    texts, words = [], 0
    for example in random.Random(0).sample(job.raw, len(job.raw)):
        texts.append(example.text)
        if (words := words + len(teacher.pipeline.input.parse(example.text, ""))) > _TIMED_WORDS:
            break

    def figures(pipeline: Pipeline) -> dict[str, float]:
        if not pipeline.runner:
            return {}
        pipeline.predict(texts[:2])
        began = time.perf_counter()
        pipeline.predict(texts)
        seconds = time.perf_counter() - began
        return {"words_per_second": words / seconds, "megabytes": _weight_bytes(pipeline) / 1e6}

    scores = {}
    for split, examples in (("dev", data.dev), ("test", data.test)):
        if examples and split in teacher.pipeline.metrics:
            scores[split] = teacher.pipeline.metrics[split]
        elif examples:
            answers = [job.converted(example).answer for example in teacher.label(examples)]
            scores[split] = student.task.score(examples, answers)
    return {"teacher": scores | figures(teacher.pipeline), "student": figures(student)}


def _weight_bytes(pipeline: Pipeline) -> int:
    if pipeline.model is None:
        return pipeline.runner.size
    return sum(int(np.prod(w.shape)) * np.dtype(w.dtype).itemsize for w in pipeline.model.weights)


def print_comparison(metrics: Mapping[str, Any]) -> None:
    objective, splits = metrics["objective"], [s for s in ("dev", "test") if s in metrics]
    both = {"teacher": metrics["teacher"], "student": {**metrics, **metrics["student"]}}
    rows = [
        (
            name,
            *(each[s][objective] for s in splits),
            f"{each.get('words_per_second', np.nan):,.0f}",
            f"{each.get('megabytes', np.nan):,.1f}",
        )
        for name, each in both.items()
    ]
    print_table("", ("", *(f"{split} {objective}" for split in splits), "words/s", "MB"), rows)
