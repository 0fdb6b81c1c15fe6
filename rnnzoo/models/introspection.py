"""Introspection: telling a stock model of `build` from one that a user changed or wrote."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import keras
from keras import tree

from rnnzoo.layers.characters import CharacterEncoder
from rnnzoo.layers.crf import CRF, TagSoftmax
from rnnzoo.layers.decoding.decoder import Decoder
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.layers.frozen.subwords import SubwordMean
from rnnzoo.layers.inputs import Beside, PaddingMask, TokenEmbedding
from rnnzoo.layers.pooling import Concatenation, Pooling
from rnnzoo.layers.scaling import FeatureScaling, ReadingScaling, TargetScaling
from rnnzoo.layers.stack import RecurrentStack

_STOCK_LAYERS = {
    *(CharacterEncoder, PaddingMask, ReadingScaling, SubwordMean, TokenEmbedding),
    *(Concatenation, Decoder, Pooling, RecurrentStack, SequenceDropout),
    *(Beside, CRF, FeatureScaling, TagSoftmax, TargetScaling),
    *(keras.layers.Activation, keras.layers.LeakyReLU, keras.layers.PReLU),
    *(keras.layers.Concatenate, keras.layers.Dense, keras.layers.Dropout, keras.layers.InputLayer),
}


@dataclass(frozen=True)
class Recipe:
    """The name and the JSON-serializable hyperparameters that a model was built from."""

    name: str = ""
    hparams: dict[str, Any] = field(default_factory=dict)

    @property
    def is_zoo_model(self) -> bool:
        """False for a builder that a user registered. Each of ours has one of these two."""
        return "lazy_embeddings" in self.hparams or "standardise" in self.hparams


def recipe_of(model: keras.Model) -> Recipe:
    """It is empty for a model that `rnnzoo.build` did not make."""
    return getattr(model, "recipe", Recipe())


def layers_by_name(model: keras.Model) -> dict[str, keras.Layer]:
    return {layer.name: layer for layer in model.layers}


def is_stock(model: keras.Model) -> bool:
    """Whether it is a zoo model with only our usual layers, whose handling of padding we know."""
    return recipe_of(model).is_zoo_model and all(type(x) in _STOCK_LAYERS for x in model.layers)


def is_stock_recurrent(model: keras.Model) -> bool:
    return is_stock(model) and "cell" in model.recipe.hparams


def fits_inputs(model: keras.Model, x: Any) -> bool:
    """Whether `x` has the structure and the shapes of the model's inputs."""

    def fits(part: Any, symbol: Any) -> bool:
        shape = getattr(part, "shape", None)
        if shape is None or getattr(shape, "rank", len(symbol.shape)) is None:
            return False
        pairs = zip(shape, symbol.shape, strict=False)
        return len(shape) == len(symbol.shape) and all(b in (a, None) for a, b in pairs)

    inputs = model.input
    if isinstance(inputs, dict):
        is_alike = isinstance(x, dict) and x.keys() == inputs.keys()
        return is_alike and all(fits(x[name], inputs[name]) for name in inputs)
    if tree.is_nested(inputs):
        return isinstance(x, list | tuple) and len(x) == len(inputs) and all(map(fits, x, inputs))
    return fits(x, inputs)


def steps_input(x: Any) -> Any:
    """Of a tagger's or classifier's inputs, the one that shows which steps are padding."""
    return x.get("tokens", x.get("readings")) if isinstance(x, dict) else x


def map_steps(function: Callable[[Any], Any], x: Any) -> Any:
    """Apply a function to the inputs that have a time axis, which are all but `features`."""
    if isinstance(x, dict):
        return {name: part if name == "features" else function(part) for name, part in x.items()}
    return tree.map_structure(function, x)
