"""Fitting the linear models of the n-gram ensemble, which joins a classifier's network.

One reads n-grams, and one the mean of pretrained word vectors. Each is trained separately: under
a joint loss they would converge first, and the network would learn nothing. Dev data then sets each
of the three's share of the ensemble.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special

from rnnzoo.features.base import Feature, Sentences
from rnnzoo.features.batching import length_batches
from rnnzoo.features.inputs import Inputs
from rnnzoo.features.ngrams import Ngrams
from rnnzoo.layers.frozen.links import inverse_link
from rnnzoo.nn.quantization import quantized

MAX_NGRAM_WEIGHTS = 8_000_000
"""With more classes than this allows, each n-gram has weights for only some of them."""

LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "softmax": lambda scores: special.softmax(scores, axis=1),
    "sigmoid": special.expit,
    "linear": lambda scores: scores,
}
Labels = Callable[[np.ndarray], np.ndarray]
"""Gives some rows' `(rows, classes)` targets."""

_BATCH = 32
_NGRAM_RATES = {"softmax": 1.0, "sigmoid": 0.3, "linear": 0.05}
_MEAN_RATES = {"softmax": 2.0, "sigmoid": 0.5, "linear": 0.1}
_PRIOR = 3.0  # How many dev examples' worth of loss it takes to move a share by a factor of e.


class _Adagrad:
    def __init__(self, shape: tuple[int, ...], rate: float) -> None:
        self.values, self._squares = np.zeros(shape, "float32"), np.full(shape, 1e-2, "float32")
        self._rate = rate

    def step(self, gradient: np.ndarray, rows: Any = slice(None)) -> None:
        squares = self._squares[rows] = self._squares[rows] + gradient * gradient
        self.values[rows] -= self._rate * gradient / np.sqrt(squares)


@dataclass(frozen=True)
class SavedLinearModels:
    """A warm start: a saved model's linear weights, which are multiplied by their shares."""

    ngrams: Ngrams | None
    ngram_weights: Sequence[np.ndarray]
    mean_weights: Sequence[np.ndarray]
    bias: np.ndarray

    @property
    def rescaling(self) -> int:
        """The factor that undoes the default shares, which are equal."""
        return 1 + bool(self.ngram_weights) + bool(self.mean_weights)

    def scores_of(self, ngrams: Ngrams, classes: int) -> Any:
        """Sparse `(ids, classes)` weights, for n-grams and classes that have grown."""
        assert self.ngrams is not None
        table, scales, *targets = self.ngram_weights
        rows, slots = np.nonzero(table)
        ids = np.searchsorted(ngrams.hashes, self.ngrams.hashes)[rows - 1] + 1
        values = table[rows, slots] * scales[rows] * self.rescaling
        where = ids, targets[0][rows, slots] if targets else slots
        return sparse.csr_array((values, where), (len(ngrams.hashes) + 1, classes))


class NgramModel:
    """Scores for each class from a text's n-grams."""

    passes, min_steps = 3, 200

    def __init__(
        self,
        sentences: Sentences,
        labels: Labels,
        classes: int,
        link: str,
        start: SavedLinearModels | None,
    ) -> None:
        self.feature, self._classes = Ngrams.of(sentences), classes
        if start and start.ngrams:
            self.feature = start.ngrams.joined_with(self.feature)
        self.training_inputs = self.inputs(sentences)
        size = len(self.feature.hashes) + 1
        spread = min(classes, MAX_NGRAM_WEIGHTS // size)
        zeros = sparse.csr_array((size, classes))
        first = start.scores_of(self.feature, classes) if start else zeros
        self._weights, self._targets = _Adagrad((size, spread), _NGRAM_RATES[link]), None
        if spread == classes:
            self._weights.values[:] = first.toarray()
        else:
            self._targets = self._commonest_classes(labels, first)

    def inputs(self, sentences: Sentences) -> Any:
        inputs, width = Inputs([self.feature], sentences), len(self.feature.hashes) + 1
        batches, parts = length_batches(inputs.lengths, 1024, 20_000), []
        for rows in batches:
            arrays = inputs.batch(rows)
            real = arrays["ngrams"] > 0
            where = np.nonzero(real)[0], arrays["ngrams"][real]
            values = arrays["ngram_weights"][real]
            parts.append(sparse.csr_array((values, where), (len(rows), width)))
        return sparse.vstack(parts, "csr")[np.argsort(np.concatenate(batches))]

    def _commonest_classes(self, labels: Labels, first: Any) -> np.ndarray:
        """For each n-gram, the classes that it occurs with most. Any left over are class 0.

        Their weights start from the sparse `first`.
        """
        count, spread = self.training_inputs.shape[0], self._weights.values.shape[1]
        chunks = np.array_split(np.arange(count), math.ceil(count / 256))
        hot = sparse.vstack([sparse.csr_array(labels(rows)) for rows in chunks])
        counts = (self.training_inputs.T @ hot + first.maximum(0)).tocoo()
        order = np.lexsort((-counts.data, counts.row))
        rows, columns = counts.row[order], counts.col[order]
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        targets = np.zeros((counts.shape[0], spread), "int32")
        rows, ranks, columns = (each[ranks < spread] for each in (rows, ranks, columns))
        targets[rows, ranks], self._weights.values[rows, ranks] = columns, first[rows, columns]
        return targets

    def scores(self, x: Any) -> np.ndarray:
        if self._targets is None:
            return x @ self._weights.values
        slots = _row_of_entries(x) * self._classes + self._targets[x.indices]
        terms = x.data[:, None] * self._weights.values[x.indices]
        sums = np.bincount(slots.ravel(), terms.ravel(), x.shape[0] * self._classes)
        return sums.reshape(-1, self._classes)

    def step(self, x: Any, errors: np.ndarray) -> None:
        ids, inverse = np.unique(x.indices, return_inverse=True)
        if self._targets is None:
            used_columns = sparse.csr_array((x.data, inverse, x.indptr), (x.shape[0], len(ids)))
            gradient = used_columns.T @ errors
        else:
            where = inverse, np.arange(len(inverse))
            summing = sparse.csr_array((x.data, where), (len(ids), len(inverse)))
            gradient = summing @ errors[_row_of_entries(x), self._targets[x.indices]]
        self._weights.step(gradient, ids)

    def layer_weights(self, share: float) -> list[np.ndarray]:
        """As `NgramScores` holds them: 8 bits, a scale for each row, and any targets."""
        table, scales = quantized(self._weights.values, axis=1)
        return [table, scales[:, 0] * share, *([] if self._targets is None else [self._targets])]


def _row_of_entries(x: Any) -> np.ndarray:
    """`(entries, 1)`: the row of each value that a CSR matrix stores."""
    return np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))[:, None]


class MeanModel:
    """Scores for each class from the mean of a text's word vectors, scaled to length 1."""

    passes, min_steps = 10, 1500

    def __init__(
        self,
        sentences: Sentences,
        feature: Any,
        classes: int,
        link: str,
        start: SavedLinearModels | None,
    ) -> None:
        self._feature = feature
        self.training_inputs = self.inputs(sentences)
        self._weights = _Adagrad((self.training_inputs.shape[1], classes), _MEAN_RATES[link])
        if start:
            (kernel,) = start.mean_weights
            self._weights.values[:, : kernel.shape[1]] = kernel * start.rescaling

    def inputs(self, sentences: Sentences) -> np.ndarray:
        inputs = Inputs([self._feature], sentences)
        batches = length_batches(inputs.lengths, 256, 4096)
        sums = [self._feature.word_vectors(inputs.batch(rows)).sum(axis=1) for rows in batches]
        means = np.concatenate(sums, dtype="float32")[np.argsort(np.concatenate(batches))]
        return means / np.sqrt((means * means).sum(axis=1, keepdims=True) + 1e-12)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x @ self._weights.values

    def step(self, x: np.ndarray, errors: np.ndarray) -> None:
        self._weights.step(x.T @ errors)

    def layer_weights(self, share: float) -> np.ndarray:
        return self._weights.values * share


@dataclass(frozen=True)
class LinearModels:
    """The fitted models, by the names "ngrams" and "mean", and their biases."""

    link: str
    models: dict[str, Any]
    biases: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        sentences: Sentences,
        labels: Labels,
        weights: np.ndarray,
        link: str,
        with_ngrams: bool,
        vectors: Feature | None,
        seed: int,
        start: SavedLinearModels | None,
    ) -> "LinearModels":
        classes, models = labels(np.zeros(1, int)).shape[1], dict[str, Any]()
        if with_ngrams:
            models["ngrams"] = NgramModel(sentences, labels, classes, link, start)
        if vectors is not None:
            models["mean"] = MeanModel(sentences, vectors, classes, link, start)
        rng, bias = np.random.default_rng(seed), np.zeros(classes)
        if start:
            bias[: len(start.bias)] = start.bias * start.rescaling / len(models)
        biases = {name: _train(m, bias, labels, weights, link, rng) for name, m in models.items()}
        return cls(link, models, biases)

    def shares(
        self, outputs: np.ndarray, sentences: Sentences, labels: np.ndarray
    ) -> dict[str, float]:
        """Fit the ensemble's shares: each model's, and that of the "network" with `outputs`."""
        logits = inverse_link(np, self.link, outputs.astype("float64"))
        linear = (m.scores(m.inputs(sentences)) + self.biases[n] for n, m in self.models.items())
        parts = np.stack([logits, *linear])
        equal = np.full(len(parts), 1 / len(parts))

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            scores = np.tensordot(shares := equal * np.exp(logs), parts, 1)
            total = {
                "softmax": lambda: special.logsumexp(scores, axis=1) @ labels.sum(axis=1),
                "sigmoid": lambda: np.logaddexp(0, scores).sum(),
                "linear": lambda: (scores * scores).sum() / 2,
            }[self.link]() - (scores * labels).sum()
            counts = labels.sum(axis=1, keepdims=True) if self.link == "softmax" else 1
            predicted = LINKS[self.link](scores) * counts
            gradient = np.tensordot(parts, predicted - labels) * shares
            return total + _PRIOR * (logs @ logs) / 2, gradient + _PRIOR * logs

        bounds = [(-5, 2)] * len(parts)
        found = optimize.minimize(loss, np.zeros(len(parts)), jac=True, bounds=bounds)
        shares = np.round(equal * np.exp(found.x), 3).tolist()
        return dict(zip(["network", *self.models], shares, strict=True))

    @property
    def features(self) -> Sequence[Feature]:
        return [self.models["ngrams"].feature] if "ngrams" in self.models else []

    def weights(self, shares: dict[str, float]) -> tuple[Any, ...]:
        """The last arguments of `with_ngram_ensemble`."""
        bias = sum(self.biases[name] * shares[name] for name in self.models)
        found = {name: model.layer_weights(shares[name]) for name, model in self.models.items()}
        return self.link, shares["network"], bias, found.get("ngrams"), found.get("mean")


def _train(
    model: Any,
    first_bias: np.ndarray,
    labels: Labels,
    weights: np.ndarray,
    link: str,
    rng: np.random.Generator,
) -> np.ndarray:
    """Adagrad, which stops early enough to need no penalty. Return the bias."""
    batches = math.ceil(len(weights) / _BATCH)
    bias = _Adagrad(first_bias.shape, 0.3)
    bias.values[:] = first_bias
    for _ in range(min(max(model.passes, math.ceil(model.min_steps / batches)), 100)):
        for rows in np.array_split(rng.permutation(len(weights)), batches):
            x = model.training_inputs[rows]
            errors = LINKS[link](model.scores(x) + bias.values) - labels(rows)
            errors = (errors * weights[rows, None]).astype("float32")
            model.step(x, errors)
            bias.step(errors.sum(axis=0))
    del model.training_inputs
    return bias.values
