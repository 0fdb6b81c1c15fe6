"""The pipeline of each task."""

from typing import Any

from rnnzoo.errors import UserError
from rnnzoo.pipelines.base import Pipeline
from rnnzoo.pipelines.classification import ClassificationPipeline
from rnnzoo.pipelines.tagging import TaggingPipeline
from rnnzoo.pipelines.translation import TranslationPipeline
from rnnzoo.text.features import Features
from rnnzoo.text.tokenizers import Tokenizer

PIPELINES: dict[str, type[Pipeline]] = {
    "tagging": TaggingPipeline,
    "classification": ClassificationPipeline,
    "seq2seq": TranslationPipeline,
}


def pipeline_from_json(data: dict[str, Any]) -> Pipeline:
    """Undo `Pipeline.to_json`. The result has no model yet."""
    try:
        tokenizer = Tokenizer.from_json(data["tokenizer"])
        features = Features.from_json(data["features"])
        pipeline = PIPELINES[data["task"]].from_json(tokenizer, features, data["own"])
        pipeline.reading = dict(data["reading"])
    except (LookupError, TypeError):
        raise UserError("Its vocabularies are damaged. Copy the file again.") from None
    return pipeline
