"""The model that trains and decodes a `CRF` or `TagSoftmax` layer's scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from keras import ops

from rnnzoo import crf
from rnnzoo.crf.chain import forbid
from rnnzoo.crf.likelihood import fitting_tags, is_partial, unweighted
from rnnzoo.errors import UserError
from rnnzoo.layers.base import serializable
from rnnzoo.layers.best_tags import Scores, best_tags, crf_arguments
from rnnzoo.models.base import StepModel, as_arrays, concatenated, in_batches
from rnnzoo.nn import control
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.id_checks import require_same_steps, step_labels
from rnnzoo.nn.packing import masked


@serializable
class Tagger(StepModel):
    """A `keras.Model` whose output is that of a `CRF`, `StackedBiLSTMCRF` or `TagSoftmax` layer.

    Labels are `(batch, time)` tag ids, or `(batch, time, tags)` with 1 for each tag that a position
    may have. The loss is a sentence's negative log likelihood. `predict` gives tag ids, with -1
    under padding.

    The inference methods take `allowed`: `(batch, time, tags)`, true for the tags that each
    position may take. One true value forces a tag.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not isinstance(self.output, dict) or "mask" not in self.output:
            raise UserError("A Tagger's output must be that of rnnzoo.layers.CRF or TagSoftmax.")

    def example_losses(self, x: Any, y: Tensor, y_pred: Scores) -> Tensor:
        weights = y_pred.get("tag_weights")
        if "logits" in y_pred:
            fits = _fits(y, y_pred)
            logits = y_pred["logits"] + 0 * fits  # So that the checks inside `fits` run.
            logits = logits if weights is None else unweighted(logits, weights)
            losses = ops.logsumexp(logits, axis=2) - ops.logsumexp(forbid(logits, fits), axis=2)
            return ops.sum(masked(losses, y_pred["mask"]), axis=1)
        losses = -crf.log_likelihood(tags=y, tag_weights=weights, **crf_arguments(y_pred))
        message = "A row's labels break the constraints. Repair the tags, or drop the constraints."
        diverged = ops.sum(ops.abs(y_pred["emissions"])) > 1e20  # Then the labels are not to blame.
        return control.require(ops.logical_or(~ops.isinf(losses), diverged), losses, message)

    def hits(self, x: Any, y: Tensor, y_pred: Scores) -> tuple[Tensor, Tensor]:
        fits, tags = _fits(ops.convert_to_tensor(y), y_pred), best_tags(y_pred)
        chosen = ops.equal(tags[..., None], ops.arange(fits.shape[2], dtype=tags.dtype))
        says_something = ops.logical_or(ops.min(fits, axis=2) < 1, fits.shape[2] == 1)
        right = ops.sum(masked(fits, chosen), axis=2) > 0
        return right, ops.logical_and(y_pred["mask"], says_something)

    def predict_step(self, *args: Any) -> Any:
        return control.map_prediction(best_tags, super().predict_step(*args))

    def predict(self, *args: Any, **kwargs: Any) -> np.ndarray:
        return control.padded(super().predict(*args, **kwargs), -1)

    def decode(self, x: Any, allowed: Any = None, batch_size: int = 32) -> np.ndarray:
        """The best `(batch, time)` tag ids. A row that `allowed` leaves no path is all -1."""
        return self._apply("decode", best_tags, x, allowed, batch_size)

    def marginals(self, x: Any, allowed: Any = None, batch_size: int = 32) -> np.ndarray:
        """`(batch, time, tags)` probabilities, which are 0 under padding."""
        return self._apply("marginals", _on_scores(crf.marginals), x, allowed, batch_size)

    def nbest(
        self, x: Any, n: int = 5, allowed: Any = None, batch_size: int = 32
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `n` best paths, `(batch, n, time)`, and their probabilities, `(batch, n)`."""
        function = _on_scores(partial(crf.nbest, n=n))
        return self._apply(("nbest", n), function, x, allowed, batch_size)

    def _apply(self, key: Any, use: Callable[..., Any], x: Any, allowed: Any, size: int) -> Any:
        arrays = [as_arrays(x, self.input)]
        if allowed is not None:
            arrays.append(np.asarray(allowed, bool))

        def function(x: Any, *allowed: Tensor) -> Any:
            return use(self(x, training=False), *allowed)

        key = (key, len(arrays))
        return concatenated(
            [infer(self, key, function, *part) for part in in_batches(arrays, size)]
        )


def _on_scores(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda scores, allowed=None: function(**crf_arguments(scores), allowed=allowed)


def _fits(y: Tensor, scores: Scores) -> Tensor:
    emissions = crf_arguments(scores)["emissions"]
    y = y if is_partial(y, emissions) else step_labels(y, emissions)
    # Zero, but it carries the check into the graph.
    same = require_same_steps(y, emissions, ops.zeros((), emissions.dtype))
    mask = ops.logical_and(scores["mask"], ops.equal(same, 0))  # So that the check speaks first.
    return fitting_tags(y, emissions.shape[2], mask, emissions.dtype) + same
