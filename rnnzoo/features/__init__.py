"""What a model reads of a text. Each input is one module, and one row of `FEATURES`."""

from rnnzoo.features.base import Feature
from rnnzoo.features.casing import Casing
from rnnzoo.features.letters import Letters
from rnnzoo.features.vectors import FileVectors
from rnnzoo.features.words import Words

FEATURES: tuple[type[Feature], ...] = (Words, Letters, Casing, FileVectors)
