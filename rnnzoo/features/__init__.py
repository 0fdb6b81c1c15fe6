"""What a model reads of a text. Each input is one module, and one row of a table here."""

from rnnzoo.features.base import Feature, FittedFeature
from rnnzoo.features.casing import Casing
from rnnzoo.features.letters import Letters
from rnnzoo.features.ngrams import Ngrams
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.subword_vectors import SubwordVectors
from rnnzoo.features.vectors import FileVectors
from rnnzoo.features.words import Words

FITTED_FEATURES: tuple[type[FittedFeature], ...] = (
    Words,
    Letters,
    Casing,
    FileVectors,
    SubwordVectors,
)
"""Those that a builder's network reads."""

FEATURES: tuple[type[Feature], ...] = (*FITTED_FEATURES, Pieces, Ngrams)
"""Those that a saved model may have."""
