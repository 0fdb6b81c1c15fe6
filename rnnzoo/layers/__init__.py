"""Layers for your own models. They take an explicit `mask`, or the one that Keras passes on."""

import keras  # noqa: F401 (See `rnnzoo._register_with_keras`.)

from rnnzoo.layers.best_tags import BestTags
from rnnzoo.layers.characters import CharacterEncoder
from rnnzoo.layers.crf import CRF, StackedBiLSTMCRF, TagSoftmax
from rnnzoo.layers.inputs import PaddingMask, TokenEmbedding
from rnnzoo.layers.pooling import Pooling
from rnnzoo.layers.stack import RecurrentStack, StackedBiLSTM

__all__ = [
    "CRF",
    "BestTags",
    "CharacterEncoder",
    "PaddingMask",
    "Pooling",
    "RecurrentStack",
    "StackedBiLSTM",
    "StackedBiLSTMCRF",
    "TagSoftmax",
    "TokenEmbedding",
]
