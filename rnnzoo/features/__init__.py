"""Input features: from tokens to arrays. Each is one module, and one row of a table here."""

from rnnzoo.features.base import Feature, FittedFeature
from rnnzoo.features.casing import Casing
from rnnzoo.features.characters import Characters
from rnnzoo.features.ngrams import Ngrams
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.subword_vectors import SubwordVectors
from rnnzoo.features.vectors import FileVectors
from rnnzoo.features.words import Words

FITTED_FEATURES: list[type[FittedFeature]] = [
    Words,
    Characters,
    Casing,
    FileVectors,
    SubwordVectors,
]
"""The features that settings turn on, and that are fitted to the training data."""

FEATURES: list[type[Feature]] = [*FITTED_FEATURES, Pieces, Ngrams]
"""All the features that a saved model may have."""
