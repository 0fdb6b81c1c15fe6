"""A trained network, joined with the frozen parts that were fitted or run separately."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from rnnzoo.layers.crf import TagSoftmax
from rnnzoo.layers.frozen.ngram_ensemble import Blend, NgramScores, UnitMean
from rnnzoo.layers.frozen.subwords import SubwordMean
from rnnzoo.layers.frozen.transformer import TransformerEncoder
from rnnzoo.layers.inputs import PaddingMask
from rnnzoo.models.base import ZooModel
from rnnzoo.models.classifier import Classifier, MultiLabelClassifier, Regressor
from rnnzoo.models.introspection import recipe_of
from rnnzoo.models.tagger import Tagger

_MODEL_OF_LINK = {"softmax": Classifier, "sigmoid": MultiLabelClassifier, "linear": Regressor}


def without_optimizer(model: keras.Model) -> keras.Model:
    """The model without its optimizer, which would triple a file's size."""
    if not getattr(getattr(model, "optimizer", None), "built", False):
        return model
    if isinstance(model, keras.Sequential):  # From its config, it would lose its input.
        copy = keras.models.clone_model(model)
    else:
        copy = type(model).from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy


def in_float32(model: keras.Model) -> keras.Model:
    """The model without mixed precision. Its weights are float32 either way."""
    mixed = ("mixed_float16", "mixed_bfloat16")
    if not any(layer.dtype_policy.name in mixed for layer in all_layers(model)):
        return model
    config = keras.tree.map_structure(
        lambda x: "float32" if isinstance(x, str) and x in mixed else x, model.get_config()
    )
    copy = type(model).from_config(config)
    copy.set_weights(model.get_weights())
    return copy


def all_layers(model: keras.Model) -> list[keras.Layer]:
    """Its layers, and those of the models inside it."""
    nested = (all_layers(x) if isinstance(x, keras.Model) else [x] for x in model.layers)
    return [layer for layers in nested for layer in layers]


def _with_options_of(
    model: keras.Model, kind: type[ZooModel], inputs: dict[str, Any], outputs: Any
) -> keras.Model:
    joined = kind(dict(sorted(inputs.items())), outputs)
    joined.recipe = recipe_of(model)
    for name in kind.saved_options:
        setattr(joined, name, getattr(model, name, getattr(kind, name)))
    return joined


def with_ngram_ensemble(
    model: keras.Model,
    link: str,
    share: float,
    bias: np.ndarray,
    ngram_weights: Sequence[np.ndarray] | None,
    mean_kernel: np.ndarray | None,
) -> keras.Model:
    """Add the scores of n-grams, and of the mean of the model's pretrained word vectors."""
    model, scores = without_optimizer(model), []
    inputs = {symbol.name: symbol for symbol in getattr(model, "inputs", None) or ()}
    if "tokens" in inputs:
        outputs = model.outputs[0]
    else:  # A user's model. The runners go by the inputs' names.
        inputs = {"tokens": keras.Input((None,), dtype="int32", name="tokens")}
        outputs = model(inputs["tokens"])
    if ngram_weights is not None:
        inputs["ngrams"] = keras.Input((None,), dtype="int32", name="ngrams")
        inputs["ngram_weights"] = keras.Input((None,), name="ngram_weights")
        size, spread = ngram_weights[0].shape
        layer = NgramScores(size, len(bias), spread, name="ngram_scores")
        layer.set_weights(ngram_weights)
        scores.append(layer([inputs["ngrams"], inputs["ngram_weights"]]))
    if mean_kernel is not None:
        subwords = (layer.output for layer in model.layers if isinstance(layer, SubwordMean))
        vectors = inputs["context"] if "context" in inputs else next(subwords)
        mean = UnitMean(name="mean")(vectors, mask=PaddingMask(name="mean_mask")(inputs["tokens"]))
        options = {"use_bias": False, "trainable": False, "dtype": "float32"}
        dense = keras.layers.Dense(len(bias), **options, name="mean_scores")
        scores.append(dense(mean))
        dense.set_weights([mean_kernel])
    blend = Blend(link, name="blend")
    outputs = blend([outputs, *scores])
    blend.set_weights([np.array(share), bias])
    return _with_options_of(model, _MODEL_OF_LINK[link], inputs, outputs)


def _encoded(encoder: TransformerEncoder, tokens: Any) -> tuple[dict[str, Any], Any]:
    names = ("pieces", "piece_words")
    inputs = {name: keras.Input((None, None), dtype="int32", name=name) for name in names}
    return inputs | {"tokens": tokens}, encoder([*inputs.values(), tokens])


def encoder_model(encoder: TransformerEncoder) -> keras.Model:
    """A model whose output is each word's vector."""
    inputs, context = _encoded(encoder, keras.Input((None,), dtype="int32", name="tokens"))
    return keras.Model(inputs, context)


def with_encoder(model: keras.Model, encoder: TransformerEncoder) -> keras.Model:
    """Feed a model's input `context` from the transformer, so that one file holds both."""
    model = without_optimizer(model)
    inputs = {
        name: keras.Input(symbol.shape[1:], dtype=symbol.dtype, name=name)
        for name, symbol in model.input.items()
        if name != "context"
    }
    more, context = _encoded(encoder, inputs["tokens"])
    kind = type(model) if isinstance(model, ZooModel) else Classifier
    return _with_options_of(model, kind, inputs | more, model(inputs | {"context": context}))


def fine_tuned_model(
    encoder: TransformerEncoder,
    head: Sequence[tuple[Sequence[np.ndarray], str | None]],
    link: str | None,
) -> keras.Model:
    """A transformer with its fine-tuned dense layers: a tagger, or with a `link` a classifier."""
    inputs, x = _encoded(encoder, keras.Input((None,), dtype="int32", name="tokens"))
    mask = PaddingMask()(inputs["tokens"])
    if link:  # Only the first word has a vector, which stands for the text.
        x = keras.ops.sum(x, axis=1)
    for number, (weights, activation) in enumerate(head, 1):
        dense = keras.layers.Dense(len(weights[1]), link if number == len(head) else activation)
        x = dense(x)
        dense.set_weights(weights)
    if link:
        return _MODEL_OF_LINK[link](inputs, x)
    return Tagger(inputs, TagSoftmax(x.shape[2], project=False)(x, mask=mask))
