"""Distillation: get a teacher, let it label the raw texts, and train the student on them."""

from typing import Any

from rnnzoo.distilling.comparison import comparison, print_comparison
from rnnzoo.distilling.data import LABEL_FIRST, Distillation
from rnnzoo.distilling.teachers import TEACHERS
from rnnzoo.errors import UserError
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.subword_vectors import SubwordVectors, reduced
from rnnzoo.models.assembly import all_layers
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.training.folder.run_folder import ANSWERS, TEACHER, TEACHER_CACHE
from rnnzoo.training.plan import Plan
from rnnzoo.training.run import train
from rnnzoo.training.workspace import Workspace


def distil(job: Distillation, workspace: Workspace) -> Pipeline:
    """Return the student. Each stage resumes."""
    if workspace.replicas.has_several_hosts:
        raise UserError(f"A teacher works on one host. {LABEL_FIRST}, and train on that file.")
    teacher = next(found for kind in TEACHERS if (found := kind.of(job)))
    job = job.matched_with(teacher.pipeline).without_known_texts()
    given = {"model": job.entry.name, **job.hparams, **job.settings.to_config()}
    stage, cache = workspace.inner(TEACHER), [f"{TEACHER}/{name}" for name in TEACHER_CACHE]
    prints = job.fingerprints() | {"teacher": teacher.fingerprint()}
    with workspace.claimed(given, lambda: prints, job.settings, cache) as save:
        teacher.learn(stage)
        taught = teacher.label_all(job.raw, stage.folder, job.verbose)
        wants_vectors = job.entry.takes("subword_vectors") and not job.settings.features.vectors
        vectors = _subword_vectors(teacher.pipeline) if wants_vectors else []
        data = job.for_student(teacher.pipeline, taught, vectors)
        data.print_summary(job.verbose)
        plan = Plan.of(job.entry, job.hparams, data)
        student = train(plan, data, workspace)
        student.metrics |= comparison(teacher, student, job, data)
        save(student, plan.config)
        if stage.folder:
            stage.folder.discard(ANSWERS)
    if job.verbose:
        print_comparison(student.metrics)
    return student


def _subword_vectors(teacher: Pipeline) -> list[SubwordVectors]:
    """A Keras teacher's table of word pieces, if it has one, as its student's vectors."""
    layers = {x.name: x for x in all_layers(teacher.model)} if teacher.model is not None else {}
    features: dict[type, Any] = {type(each): each for each in teacher.input.features}
    if "transformer" in layers:
        table = reduced(layers["transformer"].pretrained[0].numpy()[1:])
        return [SubwordVectors(features[Pieces].subwords, table)]
    if "subword_vectors" in layers:
        return [
            SubwordVectors(features[SubwordVectors].subwords, layers["subword_vectors"].vectors())
        ]
    return []
