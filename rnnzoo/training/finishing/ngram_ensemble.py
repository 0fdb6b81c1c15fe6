"""Adding the scores of `linear_models` to a classifier's or regressor's own."""

from dataclasses import dataclass, field, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from rnnzoo.features.ngrams import Ngrams
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks.base import CHUNK_NUMBERS, WholeTextTask
from rnnzoo.training.data import RunData, TrainingSet
from rnnzoo.training.finishing.base import FinishingStep
from rnnzoo.training.warm_start import WarmStart

_fitted: WeakKeyDictionary[TrainingSet, Any] = WeakKeyDictionary()  # A search's trials share them.


@dataclass(frozen=True)
class NgramEnsemble(FinishingStep):
    """`shares` say how much the network and each linear model count."""

    shares: dict[str, float] = field(default_factory=dict)

    def tuned(self, pipeline: Pipeline, data: RunData) -> Self:
        if not isinstance(task := pipeline.task, WholeTextTask) or not _linear_models(data, task):
            return self
        classes, name = len(pipeline.labels) or 1, "probabilities" if pipeline.labels else "outputs"
        dev = data.dev[: 10 * CHUNK_NUMBERS // classes]
        sentences = pipeline.input.parse_all(dev)
        labels = task.score_targets(dev)(np.arange(len(dev)))
        labels *= task.example_weights(dev, data.settings.task_options)[:, None]
        outputs = pipeline.network.rows_of(sentences, name, classes)
        return replace(self, shares=_linear_models(data, task).shares(outputs, sentences, labels))

    def __call__(self, pipeline: Pipeline, data: RunData) -> Pipeline:
        if not self.shares:
            return pipeline
        from rnnzoo.models.assembly import with_ngram_ensemble
        from rnnzoo.models.runner import KerasRunner

        linear = _linear_models(data, pipeline.task)
        runner = KerasRunner(with_ngram_ensemble(pipeline.model, *linear.weights(self.shares)))
        with_ngrams = pipeline.input.with_features(*linear.features)
        return replace(pipeline, input=with_ngrams, runner=runner)

    def metrics(self) -> dict[str, Any]:
        return {"shares": self.shares} if self.shares else {}


def _linear_models(data: RunData, task: Any) -> Any:
    """None unless the run has n-grams or pretrained vectors."""
    train, with_ngrams = data.train, bool(data.settings.features.ngrams)
    vectors = [None, *(each for each in train.pipeline.input.features if each.is_pretrained)][-1]
    if train not in _fitted and (with_ngrams or vectors):
        from rnnzoo.training.finishing.linear_models import LinearModels  # SciPy is slow to import.

        sentences, weights = train.batches.parsed, train.batches.weights
        labels, start = task.score_targets(train.corpus.examples), _saved(train.warm_start)
        options = task.link, with_ngrams, vectors, data.settings.training.seed
        _fitted[train] = LinearModels.fit(sentences, labels, weights, *options, start)
    return _fitted.get(train)


def _saved(warm_start: WarmStart | None) -> Any:
    """The linear models of the model that is fine-tuned, if it has any."""
    from rnnzoo.training.finishing.linear_models import SavedLinearModels

    if not warm_start or "blend" not in (layers := warm_start.layers()):
        return None
    ngrams = next((f for f in warm_start.pipeline.input.features if isinstance(f, Ngrams)), None)
    scores, mean = (
        layers[name].get_weights() if name in layers else list[Any]()
        for name in ("ngram_scores", "mean_scores")
    )
    return SavedLinearModels(ngrams, scores, mean, layers["blend"].get_weights()[1])
