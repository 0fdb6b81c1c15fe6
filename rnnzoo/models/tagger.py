"""The model that trains and decodes a `CRF` or `TagSoftmax` layer's scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from keras import ops

from rnnzoo import crf
from rnnzoo.crf.chain import forbid
from rnnzoo.crf.likelihood import is_partial, label_mask, unweighted
from rnnzoo.errors import UserError
from rnnzoo.layers.base import serializable
from rnnzoo.layers.best_tags import Scores, best_tags, crf_arguments
from rnnzoo.models.arrays import as_arrays, concatenated, in_batches
from rnnzoo.models.base import StepModel
from rnnzoo.nn import control
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.compiling import infer
from rnnzoo.nn.id_checks import require_same_steps, step_labels
from rnnzoo.nn.packing import packing_for


@serializable
class Tagger(StepModel):
    """A `keras.Model` whose output is that of a `CRF`, `StackedBiLSTMCRF` or `TagSoftmax` layer.

    Labels are `(batch, time)` tag ids, or `(batch, time, tags)` with 1 for each tag that a position
    may have. The loss is a sentence's negative log likelihood. `predict` gives tag ids, with -1
    under padding.

    The inference methods take `allowed`: `(batch, time, tags)`, true for the tags that each
    position may take. One true value forces a tag.
    """

    padding_value = -1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not isinstance(self.output, dict) or "mask" not in self.output:
            raise UserError("A Tagger's output must be that of rnnzoo.layers.CRF or TagSoftmax.")

    def example_losses(self, x: Any, y: Tensor, y_pred: Scores) -> Tensor:
        weights = y_pred.get("tag_weights")
        if "logits" in y_pred:
            packing = packing_for(y_pred["mask"], y_pred["logits"].dtype, training=True)
            logits, y = packing.pack(y_pred["logits"]), packing.pack(_labels(y, y_pred))
            labels = label_mask(y, logits.shape[2], packing.mask, logits.dtype)
            logits += 0 * labels  # So that the checks inside `labels` run.
            logits = logits if weights is None else unweighted(logits, weights)
            losses = ops.logsumexp(logits, axis=2) - ops.logsumexp(forbid(logits, labels), axis=2)
            return packing.row_sums(losses)
        losses = -crf.log_likelihood(tags=y, tag_weights=weights, **crf_arguments(y_pred))
        message = "A row's labels break the constraints. Repair the tags, or drop the constraints."
        diverged = ops.sum(ops.abs(y_pred["emissions"])) > 1e20  # Then the labels are not to blame.
        return control.require(ops.logical_or(~ops.isinf(losses), diverged), losses, message)

    def correct_steps(self, x: Any, y: Tensor, y_pred: Scores) -> tuple[Tensor, Tensor]:
        y, tags = _labels(y, y_pred), best_tags(y_pred)
        if len(y.shape) == 2:
            return ops.equal(ops.cast(y, tags.dtype), tags), y_pred["mask"]
        labels = ops.cast(y, "bool")
        right = ops.take_along_axis(labels, ops.maximum(tags, 0)[..., None], axis=2)[..., 0]
        is_informative = ops.logical_or(ops.logical_not(ops.all(labels, axis=2)), y.shape[2] == 1)
        return ops.logical_and(right, tags >= 0), ops.logical_and(y_pred["mask"], is_informative)

    def predictions(self, x: Any, outputs: Scores) -> Tensor:
        return best_tags(outputs)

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

        key, batches = (key, len(arrays)), in_batches(arrays, size)
        return concatenated([infer(self, key, function, *batch) for batch in batches])


def _on_scores(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda scores, allowed=None: function(**crf_arguments(scores), allowed=allowed)


def _labels(y: Tensor, scores: Scores) -> Tensor:
    """`(batch, time)` ids, or `(batch, time, tags)` sets, for as many steps as there are scores."""
    y, emissions = ops.convert_to_tensor(y), crf_arguments(scores)["emissions"]
    y = y if is_partial(y, emissions) else step_labels(y, emissions)
    return require_same_steps(y, emissions, y)
