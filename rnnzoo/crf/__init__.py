"""A linear-chain CRF as functions of tensors, without weights.

All functions share these arguments:

- `emissions`: `(batch, time, tags)` scores.
- `transitions`: `(tags, tags)`; `transitions[i, j]` scores tag i followed by tag j.
- `mask`: `(batch, time)`, true for real steps. Padding may stand anywhere, and is skipped.
- `start`, `end`: `(tags,)` scores for a row's first and last tag.
- `constraints`: `Constraints`, tag names, or a `(tags, tags)` matrix of legal transitions.
- `allowed`: `(batch, time, tags)`, true for the tags that each position may take.
"""

import keras  # noqa: F401 (See `rnnzoo._register_with_keras`.)

from rnnzoo.crf.constraints import Constraints
from rnnzoo.crf.decoding import nbest, viterbi
from rnnzoo.crf.entities import entity_probabilities
from rnnzoo.crf.likelihood import log_likelihood, log_partition, marginals

__all__ = [
    "Constraints",
    "entity_probabilities",
    "log_likelihood",
    "log_partition",
    "marginals",
    "nbest",
    "viterbi",
]
