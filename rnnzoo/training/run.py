"""The one way through a run. Fine-tuning, refitting, distillation and searches all call `train`."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import keras

from rnnzoo.errors import UserError
from rnnzoo.models.runner import KerasRunner
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.registry import build
from rnnzoo.training.data import RunData
from rnnzoo.training.finishing.base import FinishingStep
from rnnzoo.training.folder.run_folder import REFIT_CHECKPOINT
from rnnzoo.training.forgetting import unscored_labels
from rnnzoo.training.loop import Loop
from rnnzoo.training.plan import Plan
from rnnzoo.training.workspace import Workspace


def train(plan: Plan, data: RunData, workspace: Workspace) -> Pipeline:
    """Build the plan's model, train it, finish it, score it and save it.

    Without dev data, as in a refit, the finishing steps come tuned, and nothing is scored.
    """
    pipeline, observers = _new_pipeline(plan, data, workspace), list(workspace.observers)
    with ExitStack() as stack:
        save = stack.enter_context(workspace.claimed(plan.config, data.fingerprints, plan.settings))
        observers += workspace.recorders(plan) if data.dev else []
        for observer in observers:
            stack.enter_context(closing(observer))
        loop = Loop(plan.settings.training, data, pipeline, replace(workspace, observers=observers))
        loop.run()
        began, steps = time.monotonic(), []
        for step in (each for each in plan.finishing if each.changes_answers):
            steps.append(step.tuned(pipeline, data) if data.dev else step)
            pipeline = steps[-1](pipeline, data)
        if not data.dev:
            return pipeline
        scored, answers = pipeline, pipeline.task.answers(pipeline.network, loop.parsed_dev)
        if plan.settings.training.refit and loop.progress.stopped != "nan":
            pipeline = _refitted(plan, data, workspace, loop, steps)
        loop.progress.seconds += time.monotonic() - began
        metrics = _metrics(loop, steps, scored.task.score(data.dev, answers), pipeline)
        for observer in observers:
            observer.on_end(loop, scored, metrics, answers)
        for step in (each for each in plan.finishing if not each.changes_answers):
            pipeline = step(pipeline, data)
        return save(replace(pipeline, metrics=metrics), plan.config)


def _new_pipeline(plan: Plan, data: RunData, workspace: Workspace) -> Pipeline:
    """The fitted input and task around a new, seeded model. Its errors come before any write."""
    keras.utils.set_random_seed(plan.settings.training.seed)
    with workspace.replicas.scope():
        model = build(plan.entry.name, **plan.hparams)
    if data.train.warm_start:
        data.train.warm_start.copy_into(model, data.train.pipeline.task)
    pipeline = data.train.pipeline.with_runner(runner := KerasRunner(model))
    pipeline.task.check_model(model)
    if runner.max_tokens:
        if (longest := data.train.batches.lengths.max()) > runner.max_tokens:
            raise UserError(f"A training text has {longest} tokens. Raise sequence_length to that.")
        pipeline.input.parse_all(data.dev + data.test)
    for observer in workspace.observers:
        observer.on_built(model)
    return pipeline


def _refitted(
    plan: Plan, data: RunData, workspace: Workspace, first: Loop, steps: Sequence[FinishingStep]
) -> Pipeline:
    """A new model from all the examples, held-out ones too, for as long as the first one gained."""
    whole = replace(data, settings=plan.settings).for_refit()
    refit = Plan.of(plan.entry, plan.given, whole, epochs=first.useful_epochs())
    workspace = replace(workspace, checkpoint=REFIT_CHECKPOINT)
    return train(replace(refit, finishing=steps), whole, workspace)


def _metrics(
    loop: Loop, steps: Sequence[FinishingStep], dev: dict[str, Any], final: Pipeline
) -> dict[str, Any]:
    data, progress = loop.data, loop.progress
    metrics = {
        "model": loop.model.recipe.name,
        "task": final.task.name,
        "objective": data.objective,
        "parameters": loop.model.count_params(),
        "seconds": progress.seconds,
        "stopped": progress.stopped,
        "best_epoch": progress.best_epoch,
        **{key: value for step in steps for key, value in step.metrics().items()},
        "dev": dev,
    }
    if (start := data.train.warm_start) and (labels := unscored_labels(start.pipeline, data.dev)):
        metrics["labels_not_in_dev"] = labels
    if data.test:
        metrics["test"] = final.score(data.test)
    return metrics | {"history": progress.history, "notes": data.notes}
