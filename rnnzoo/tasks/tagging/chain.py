"""A linear-chain CRF in NumPy: Viterbi, forward-backward, entity probabilities and n-best paths.

It works on logarithms in float64, so nothing underflows at any length. With α[t](y) the summed
weight of all paths that reach tag y at step t, and β[t](y) of all that continue from it, an entity
over steps s to e has the probability

    Σ α[s − 1] · (transition into it) · (transitions inside) · (transition out) · β[e + 1] / Z
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rnnzoo.features.base import Arrays

FORBIDDEN = -1e29  # A model's score for an illegal transition is below this.
_SAFE_GAP = 300.0  # Within this of their maxima, two factors cannot underflow.

_Propagate = Callable[[np.ndarray], np.ndarray]


class Chain:
    """One batch of a tagger's outputs. Arrays are `(time, batch, tags)`, padded at the end.

    Args:
        outputs: `emissions` or `logits`, and `transitions`, `start` and `end` if there are any.
        lengths: `(batch,)`.
        allowed: `(batch, time, tags)`, true for the tags that each position may take.
        temperature: What all scores are divided by. It changes no path's rank.
    """

    def __init__(
        self,
        outputs: Arrays,
        lengths: np.ndarray,
        allowed: np.ndarray | None = None,
        temperature: float = 1.0,
    ) -> None:
        def scores(values: np.ndarray) -> np.ndarray:
            return np.where(values < FORBIDDEN, -np.inf, values.astype("float64") / temperature)

        emissions = scores(outputs["logits" if "logits" in outputs else "emissions"])
        if allowed is not None:
            emissions[~allowed] = -np.inf
        self.lengths, self._rows = lengths, np.arange(len(lengths))
        self._emissions = emissions = np.ascontiguousarray(emissions.transpose(1, 0, 2))
        self._last = np.maximum(lengths - 1, 0)
        self._has_transitions = "transitions" in outputs
        self._transitions = np.zeros((emissions.shape[2],) * 2)
        if self._has_transitions:
            self._transitions = scores(outputs["transitions"])
            emissions[0] += scores(outputs["start"])
            emissions[self._last, self._rows] += scores(outputs["end"])
        emissions[np.arange(len(emissions))[:, None] >= lengths] = 0

    @cached_property
    def _viterbi(self) -> np.ndarray:
        """The score of the best path that reaches each tag at each step."""
        viterbi = self._emissions.copy()
        into = np.ascontiguousarray(self._transitions[:, None, :])  # (from, 1, to)
        for step in range(1, len(viterbi)):
            viterbi[step] += (viterbi[step - 1].T[:, :, None] + into).max(axis=0)
        return viterbi

    def best_tags(self) -> np.ndarray:
        """`(batch, time)` ids. A row with no legal path, or with NaN in it, is all -1."""
        if self._has_transitions:
            viterbi, into = self._viterbi, self._transitions.T
            tags = viterbi.argmax(axis=2)
            for step in range(len(viterbi) - 2, -1, -1):
                before = (viterbi[step] + into[tags[step + 1]]).argmax(axis=1)
                np.copyto(tags[step], before, where=step < self._last)
            totals = viterbi[self._last, self._rows].max(axis=1)
        else:
            tags, totals = self._emissions.argmax(axis=2), self._emissions.max(axis=2).sum(axis=0)
        return np.where(np.isfinite(totals), tags, -1).T

    @cached_property
    def _forward_backward(self) -> tuple[np.ndarray, np.ndarray, bool]:
        """log α and log β, each with its own step's emission, and whether they need log space."""
        steps = np.arange(len(self._emissions))[:, None]
        mirror = np.where(steps < self.lengths, self._last - steps, steps), self._rows
        both = np.stack([self._emissions, self._emissions[mirror]], axis=1)
        moves = np.stack([self._transitions, self._transitions.T])
        for exact in (False, True):
            sums, propagate = both.copy(), _propagator(moves, exact)
            with np.errstate(divide="ignore"):
                for step in range(1, len(sums)):
                    sums[step] += propagate(sums[step - 1])
            if _is_safe(sums) and _is_safe(self._transitions.reshape(1, -1)):
                break
        return sums[:, 0], sums[:, 1][mirror], exact

    @cached_property
    def log_partition(self) -> np.ndarray:
        """`(batch,)`: the log of the summed weight of all paths."""
        totals = np.logaddexp.reduce(self._forward_backward[0][self._last, self._rows], axis=1)
        return np.where(self.lengths > 0, totals, 0)

    def tag_probabilities(self, ids: np.ndarray) -> np.ndarray:
        """`(batch, time)`: the marginal probability of each of these tags, which are legal."""
        at = np.arange(ids.shape[1]), self._rows[:, None], ids
        alphas, betas, _ = self._forward_backward
        logs = alphas[at] + betas[at] - self._emissions[at]
        return np.exp(np.minimum(logs - self.log_partition[:, None], 0))

    def span_probabilities(
        self, spans: np.ndarray, members: np.ndarray, continues: np.ndarray
    ) -> np.ndarray:
        """The probability of each entity: that span, with those boundaries and that type.

        Args:
            spans: `(entities, 3)`: the row, the first step and the step after the last.
            members: `(entities, tags)`, true for the tags of each one's type.
            continues: `(tags, tags)`, true where tag j after tag i is in the same entity.
        """
        (alphas, betas, exact), (rows, starts, ends) = self._forward_backward, spans.T
        breaks = np.where(continues, -np.inf, self._transitions)
        inside = _propagator(np.where(continues, self._transitions, -np.inf), exact)
        with np.errstate(divide="ignore"):
            before = _propagator(breaks, exact)(alphas[starts - 1, rows])
            sums = np.where(starts[:, None] > 0, before, 0) + self._emissions[starts, rows]
            sums[~members] = -np.inf
            longer = np.flatnonzero(ends - starts > (offset := 1))
            while len(longer):
                emitted = self._emissions[starts[longer] + offset, rows[longer]]
                sums[longer] = inside(sums[longer]) + emitted
                longer = longer[(ends[longer] - starts[longer]) > (offset := offset + 1)]
            after = _propagator(breaks.T, exact)(betas[ends % len(betas), rows])
        sums += np.where((ends < self.lengths[rows])[:, None], after, 0)
        return np.minimum(np.exp(sums - self.log_partition[rows, None]).sum(axis=1), 1)

    @cached_property
    def _into_with_end(self) -> np.ndarray:
        return np.pad(self._transitions.T, ((0, 1), (0, 0)))

    def best_paths(self, row: int, n: int) -> list[tuple[list[int], float]]:
        """A row's `n` best legal paths with their log probabilities, or all if there are fewer.

        Every other path deviates from a better one at some step, to another tag and the Viterbi
        path that reaches it. So each path found adds its deviations at earlier steps than its own
        as candidates, and the cheapest is the next. Memory is that of the scores and the answer.
        """
        length = int(self.lengths[row])
        if not length:
            return [([], 0.0)]
        viterbi, into = self._viterbi[:length, row], self._into_with_end
        end_tag = len(into) - 1  # A tag after the last step, which any tag may precede.
        first = np.full(length + 1, -1)
        first[length] = end_tag
        # A candidate is its cost, the path that it deviates from, the step and the tag.
        candidates = [(-float(viterbi[-1].max()), 0, length - 1, int(viterbi[-1].argmax()))]
        paths, found = [first], list[tuple[list[int], float]]()
        while candidates and len(found) < n and candidates[0][0] < np.inf:
            cost, parent, step, tag = candidates.pop(0)
            path = paths[parent].copy()
            for at in range(step, -1, -1):
                if path[at] == tag and at < step:  # From here on, it is the same as its parent.
                    break
                path[at] = tag
                tag = int((viterbi[at - 1] + into[tag]).argmax())
            paths.append(path)
            found.append((path[:length].tolist(), min(-cost - float(self.log_partition[row]), 0.0)))
            open_steps = step if parent else length
            scores = viterbi[:open_steps] + into[path[1 : open_steps + 1]]
            taken = np.arange(open_steps), path[:open_steps]
            losses = scores[taken][:, None] - scores
            losses[taken] = np.inf
            wanted = n - len(found)
            cheapest = np.arange(losses.size)
            if losses.size > wanted:
                cheapest = np.argpartition(losses, wanted, axis=None)[:wanted]
            new = [
                (cost + float(losses.flat[i]), len(paths) - 1, *divmod(int(i), end_tag))
                for i in cheapest
            ]
            candidates = sorted(candidates + new)[:wanted]
        return found


def _propagator(moves: np.ndarray, exact: bool) -> _Propagate:
    """Map log weights `(..., batch, from)` to `(..., batch, to)`: by matmul, or by logsumexp."""
    if exact:
        return lambda sums: np.logaddexp.reduce(sums[..., None] + moves[..., None, :, :], axis=-2)
    shift = moves.max(initial=-1e300)
    factors = np.exp(moves - shift)

    def propagate(sums: np.ndarray) -> np.ndarray:
        top = sums.max(axis=-1, keepdims=True, initial=-1e300)
        return np.log(np.exp(sums - top) @ factors) + (top + shift)

    return propagate


def _is_safe(sums: np.ndarray) -> bool:
    gaps = sums.max(axis=-1, keepdims=True, initial=-1e300) - sums
    return not ((gaps > _SAFE_GAP) & (gaps < np.inf)).any()
