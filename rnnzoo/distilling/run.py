"""A slow model labels raw text, and the small one learns from that: the setting `teacher`."""

import json
import random
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rnnzoo.config.yaml_files import yaml_text
from rnnzoo.distilling import teachers
from rnnzoo.distilling.answers import labelled_by
from rnnzoo.distilling.lesson import LABEL_FIRST, Lesson
from rnnzoo.errors import UserError
from rnnzoo.nn.replicas import Replicas
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import Entry
from rnnzoo.terminal import print_table, say
from rnnzoo.training.fitting import Job, files_of, fit, identity_of, run_job
from rnnzoo.training.folder.run_folder import (
    ANSWERS,
    METRICS,
    MODEL,
    TEACHER,
    TEACHER_CACHE,
    RunFolder,
)
from rnnzoo.training.preparing import Prepared, settings_config
from rnnzoo.training.progress import observers_for

_TIMED_WORDS = 3000


def teach(
    lesson: Lesson,
    entry: Entry,
    hparams: Mapping[str, Any],
    folder: RunFolder | None,
    verbose: bool,
) -> Pipeline:
    """Get the teacher, let it label, and train the student. Each stage resumes."""
    settings = lesson.settings
    replicas = Replicas(settings.devices)
    if replicas.has_several_hosts:
        raise UserError(f"A teacher works on one host. {LABEL_FIRST}, and train on that file.")
    teacher = lesson.ready_teacher()
    if teacher:
        lesson = lesson.with_teacher(teacher, entry)
    given = {"model": entry.name, **hparams, **settings_config(lesson.settings)}
    identity = identity_of(given, lesson.fingerprints())
    files = [*files_of(settings), *(f"{TEACHER}/{name}" for name in TEACHER_CACHE)]
    with folder.claimed(identity, settings.overwrite, files) if folder else nullcontext():
        stage = folder and folder.inner(TEACHER)
        if teacher is None:
            teacher = _trained_teacher(
                lesson, Job(lesson.for_teacher(), entry, hparams, replicas, stage), verbose
            )
        taught = labelled_by(teacher, lesson, stage, verbose)
        vectors = (
            None
            if settings.vectors or not entry.takes("subword_vectors")
            else teachers.vectors_of(teacher)
        )
        prepared = lesson.for_student(teacher, taught, [vectors] if vectors else [])
        if verbose:
            for line in prepared.summary:
                say(line)
        job = Job(prepared, entry, hparams, replicas, folder, observers_for(prepared, verbose))
        student = fit(job, job.new_pipeline())
        student.metrics |= _comparison(teacher, student, prepared, lesson)
        if folder:
            folder.finish(student.save, yaml_text(job.config()), student.metrics)
            folder.inner(TEACHER).discard(ANSWERS)
    if verbose:
        _print_comparison(student.metrics)
    return student


def _trained_teacher(lesson: Lesson, job: Job, verbose: bool) -> Pipeline:
    if job.folder and job.folder.has(METRICS):
        teacher = teachers.saved_teacher(str(job.folder.path / MODEL))
        teacher.metrics = json.loads((job.folder.path / METRICS).read_text(encoding="utf-8"))
        return teacher
    if verbose:
        say(f"Training the teacher on {lesson.settings.teacher}.")
    return run_job(replace(job, observers=observers_for(job.prepared, verbose)))


def _comparison(
    teacher: Pipeline, student: Pipeline, prepared: Prepared, lesson: Lesson
) -> dict[str, Any]:
    """Each one's scores, words a second on some of the raw texts, and size."""
    texts, words = [], 0
    for example in random.Random(0).sample(lesson.raw, len(lesson.raw)):
        texts.append(example.text)
        if (words := words + len(teacher.split(example.text))) > _TIMED_WORDS:
            break

    def figures(pipeline: Pipeline) -> dict[str, float]:
        pipeline.predict(texts[:2])
        began = time.perf_counter()
        pipeline.predict(texts)
        seconds = time.perf_counter() - began
        return {
            "words_per_second": words / seconds,
            "megabytes": float(teachers.megabytes(pipeline)),
        }

    scores = {}
    for split, examples in (("dev", prepared.dev), ("test", prepared.test)):
        if examples and lesson.labelled and split in teacher.metrics:
            scores[split] = teacher.metrics[split]
        elif examples:
            found = teacher.task.taught(teacher.network, examples, teacher.sentences(examples))
            scores[split] = student.task.score(
                examples, [lesson.converted(e).answer for e in found]
            )
    return {"teacher": scores | figures(teacher), "student": figures(student)}


def _print_comparison(metrics: Mapping[str, Any]) -> None:
    objective, splits = metrics["objective"], [s for s in ("dev", "test") if s in metrics]
    both = {"teacher": metrics["teacher"], "student": {**metrics, **metrics["student"]}}
    rows = [
        (
            name,
            *(each[s][objective] for s in splits),
            f"{each['words_per_second']:,.0f}",
            f"{each['megabytes']:,.1f}",
        )
        for name, each in both.items()
    ]
    print_table("", ("", *(f"{split} {objective}" for split in splits), "words/s", "MB"), rows)
