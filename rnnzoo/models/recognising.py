"""Telling a recurrent model of `build` from one that a user has changed or written."""

import keras

from rnnzoo.layers.characters import CharacterEncoder
from rnnzoo.layers.crf import TagHead
from rnnzoo.layers.decoder import Decoder
from rnnzoo.layers.inputs import PaddingMask, TokenEmbedding
from rnnzoo.layers.pooling import Pooling
from rnnzoo.layers.scaling import Scaling
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.layers.subwords import SubwordMean

_BUILT_FROM = (
    *(CharacterEncoder, Decoder, PaddingMask, Pooling, RecurrentStack, Scaling, SubwordMean),
    *(TagHead, TokenEmbedding, keras.layers.Concatenate, keras.layers.Dense),
    *(keras.layers.Dropout, keras.layers.InputLayer),
)


def is_built_recurrent(model: keras.Model) -> bool:
    """Whether it has only layers of which we know how they treat time and padding."""
    has_cell = hasattr(model, "recipe") and "cell" in model.recipe.hparams
    return has_cell and all(isinstance(layer, _BUILT_FROM) for layer in model.layers)
