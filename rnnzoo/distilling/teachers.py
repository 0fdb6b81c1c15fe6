"""The three kinds of teacher, each as a pipeline."""

import numpy as np

from rnnzoo.data.layout import Layout
from rnnzoo.distilling.fine_tuned_head import task_of_head
from rnnzoo.errors import UserError
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.subword_vectors import SubwordVectors, reduced
from rnnzoo.layers.frozen.subwords import SubwordMean
from rnnzoo.layers.frozen.transformer import TransformerEncoder
from rnnzoo.loading import load
from rnnzoo.models.assembly import all_layers, fine_tuned_model
from rnnzoo.models.runner import KerasRunner
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.pretrained.transformer import Transformer
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.tagging.task import TaggingTask
from rnnzoo.text.tokenizers import tokenizer_for_spans
from rnnzoo.training.frozen_encoder import NO_WORDS, encoder_layer


def saved_teacher(source: str) -> Pipeline:
    teacher = load(source)
    if not isinstance(teacher, Pipeline):
        raise UserError(
            f"{source} takes ids, not text. A teacher is a model that `rnnzoo train` wrote."
        )
    return teacher


def fine_tuned_teacher(transformer: Transformer, options: TaskOptions) -> Pipeline:
    """A transformer that answers with its own head."""
    task = task_of_head(transformer, options)
    layout = Layout(settings={"scheme": task.scheme} if isinstance(task, TaggingTask) else {})
    encoder = encoder_layer(transformer, transformer.sizes["num_layers"], averaged_layers=1)
    model = fine_tuned_model(encoder, transformer.head_layers(), task.link)
    pieces = Pieces(
        transformer.subwords, transformer.sizes["window"], "text" if task.link else "first"
    )
    return Pipeline(
        tokenizer_for_spans(options.tokenizer), [NO_WORDS, pieces], task, layout, KerasRunner(model)
    )


def vectors_of(teacher: Pipeline) -> SubwordVectors | None:
    """A Keras teacher's subword table, as its student's vectors."""
    layers = all_layers(teacher.model) if teacher.model is not None else []
    for kind, layer_kind in ((Pieces, TransformerEncoder), (SubwordVectors, SubwordMean)):
        feature = next((each for each in teacher.features if isinstance(each, kind)), None)
        layer = next((each for each in layers if isinstance(each, layer_kind)), None)
        if feature and layer:
            table = (
                layer.vectors()
                if kind is SubwordVectors
                else reduced(layer.pretrained[0].numpy()[1:])
            )
            return SubwordVectors(feature.subwords, table)  # type: ignore[attr-defined]
    return None


def megabytes(pipeline: Pipeline) -> float:
    """The size of its weights."""
    if pipeline.model is None:
        return pipeline.runner.size / 1e6
    return sum(np.prod(w.shape) * np.dtype(w.dtype).itemsize for w in pipeline.model.weights) / 1e6
