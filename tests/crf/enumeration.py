"""The oracle: a CRF worked out by listing every path, in float64."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from rnnzoo.text.schemes import LegalMoves, legal_moves

NAMES = {
    "IOB2": ["O", "B-X", "I-X", "B-Y"],
    "IOB1": ["O", "I-X", "B-X", "I-Y"],
    "BIOES": ["S-X", "B-X", "I-X", "E-X"],
}
BATCH, TIME, TAGS = 6, 5, 4


@dataclass
class Problem:
    emissions: np.ndarray
    transitions: np.ndarray
    start: np.ndarray
    end: np.ndarray
    mask: np.ndarray
    allowed: np.ndarray
    constraints: LegalMoves | None

    @property
    def arguments(self):
        return dict(vars(self))

    def paths(self, row):
        """Every legal path over the row's real steps, and their scores."""
        steps = np.flatnonzero(self.mask[row])
        if not len(steps):
            return np.zeros((1, 0), int), np.zeros(1)
        paths = np.array(list(itertools.product(range(TAGS), repeat=len(steps))))
        legal = self.allowed[row, steps, paths].all(1)
        moves = (paths[:, :-1], paths[:, 1:])
        if rules := self.constraints:
            legal &= rules.start[paths[:, 0]] & rules.end[paths[:, -1]]
            legal &= rules.transitions[moves].all(1)
        scores = self.emissions[row, steps, paths].sum(1, "float64")
        scores += self.transitions[moves].sum(1, "float64")
        scores += self.start[paths[:, 0]].astype("float64") + self.end[paths[:, -1]]
        return paths[legal], scores[legal]

    def chances(self, row):
        paths, scores = self.paths(row)
        return paths, np.exp(scores - logsumexp(scores))

    def some_tags(self, rng):
        """A random legal path for each row, with nonsense under the padding."""
        tags = np.full(self.mask.shape, -7)
        for row in range(BATCH):
            tags[row, self.mask[row]] = rng.choice(self.paths(row)[0])
        return tags

    def log_likelihood(self, fits, weights=None):
        """For `(batch, time, tags)` sets of tags."""
        found = []
        for row in range(BATCH):
            paths, scores = self.paths(row)
            steps = np.flatnonzero(self.mask[row])
            if weights is not None:
                scores = scores - np.log(weights)[paths].sum(1)
            found.append(logsumexp(scores[fits[row, steps, paths].all(1)]) - logsumexp(scores))
        return np.array(found)


def problem(seed, scale=1.0, scheme=None):
    """Rows of 0, 1, 2 and all steps, and rows with gaps. Each has at least one legal path."""
    rng = np.random.default_rng(seed)
    mask = rng.random((BATCH, TIME)) < 0.7
    for row, length in enumerate((0, 1, 2, TIME)):
        mask[row] = rng.permutation(TIME) < length
    shapes = [(BATCH, TIME, TAGS), (TAGS, TAGS), TAGS, TAGS]
    scores = [(rng.normal(size=shape) * scale).astype("float32") for shape in shapes]
    scores[0][~mask] = np.nan
    allowed = rng.random((BATCH, TIME, TAGS)) < 0.85
    allowed[..., 0] = True
    constraints = None
    if scheme == "matrix":
        legal = rng.random((TAGS + 2, TAGS)) < 0.6
        legal[:, 0] = True
        constraints = LegalMoves(legal[0], legal[2:], legal[1])
    elif scheme:
        constraints = legal_moves(NAMES[scheme], scheme)
    return Problem(*scores, mask, allowed, constraints)
