"""Putting a frozen encoder, whose vectors training read from a cache, inside the model."""

from dataclasses import replace

from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.training.data import RunData
from rnnzoo.training.finishing.base import FinishingStep


class AttachEncoder(FinishingStep):
    changes_answers = False

    def __call__(self, pipeline: Pipeline, data: RunData) -> Pipeline:
        if not pipeline.input.is_precomputed:
            return pipeline
        from rnnzoo.models.assembly import with_encoder
        from rnnzoo.models.runner import KerasRunner

        (cached,) = (each for each in pipeline.input.features if each.is_precomputed)
        features = [cached.pieces if each is cached else each for each in pipeline.input.features]
        runner = KerasRunner(with_encoder(pipeline.model, cached.standardised_layer()))
        return replace(pipeline, input=replace(pipeline.input, features=features), runner=runner)
