"""The model that gives the probability of each next id, and continues prompts."""

import threading
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from rnnzoo import search
from rnnzoo.errors import UserError, shown
from rnnzoo.layers.base import serializable
from rnnzoo.models import generating
from rnnzoo.models.arrays import as_arrays
from rnnzoo.models.base import StepModel
from rnnzoo.nn.arrays import argmax_last_axis
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.id_checks import clipped, require_range
from rnnzoo.nn.packing import masked, packed_again

MAX_NEW_IDS = 1_000_000


class Perplexity(keras.metrics.Mean):
    """The exponential of the mean of the steps' losses."""

    def result(self) -> Tensor:
        return ops.exp(super().result())


class _LastLosses(threading.local):
    """This thread's last step losses, cached so that the perplexity need not recompute them."""

    logits: Tensor = None
    found: Tensors = ()


@serializable
class LanguageModel(StepModel):
    """A unidirectional model, trained on `x=ids[:, :-1]` and `y=ids[:, 1:]`.

    A step counts if both its input and its label are not padding. The loss is a row's summed
    cross-entropy. A call gives logits, and `predict` and `step` give probabilities.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.perplexity = Perplexity(name="perplexity", dtype="float32")
        self.__dict__["_last"] = _LastLosses()

    def keras_arguments(self, loss: Any, metrics: Any, weighted_metrics: Any) -> dict[str, Any]:
        others = [each for each in tree.flatten(metrics) if each not in (None, "perplexity")]
        return super().keras_arguments(loss, others, weighted_metrics)

    def predictions(self, x: Any, outputs: Tensor) -> Tensor:
        packing, logits = packed_again(outputs, ops.not_equal(_ids(x), 0))
        return packing.unpack(ops.softmax(logits))

    def example_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensor:
        packing, losses, labels = self._step_losses(x, y, y_pred)
        self._last.logits, self._last.found = y_pred, (packing, losses, labels)
        return require_range(labels, y_pred.shape[2], packing.row_sums(losses), "Next ids")

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Any, sample_weight: Tensor = None) -> Any:
        is_known = y_pred is self._last.logits
        _, losses, labels = self._last.found if is_known else self._step_losses(x, y, y_pred)
        counts = ops.cast(ops.not_equal(labels, 0), "float32")
        self.perplexity.update_state(*(ops.reshape(each, (-1,)) for each in (losses, counts)))
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def correct_steps(self, x: Any, y: Tensor, y_pred: Tensor) -> tuple[Tensor, Tensor]:
        packing, logits, labels = generating.packed_steps(_ids(x), y, y_pred)
        k, labels = packing.unpack(argmax_last_axis(logits)), packing.unpack(labels)
        return ops.equal(k, ops.cast(labels, "int32")), ops.not_equal(labels, 0)

    def _step_losses(self, x: Any, y: Tensor, y_pred: Tensor) -> Tensors:
        """A packing, and its steps' losses and labels."""
        packing, logits, labels = generating.packed_steps(_ids(x), y, y_pred)
        ids = clipped(labels, logits.shape[2])
        losses = ops.sparse_categorical_crossentropy(ids, logits, from_logits=True)
        return packing, masked(losses, ops.not_equal(labels, 0)), labels

    def generate(
        self,
        prompts: Any,
        max_length: Any = 100,
        temperature: float | None = None,
        top_k: int | None = None,
        seed: int | None = None,
        end_id: int | None = None,
        batch_size: int = 64,
    ) -> np.ndarray:
        """Continue each prompt: greedily or, with `temperature` or `top_k`, by sampling.

        Args:
            prompts: Padded `(batch, time)` ids, or lists of ids of any lengths but 0.
            max_length: How many ids to generate, for all rows or for each.
            temperature: Each id is drawn from `softmax(logits / temperature)`.
            top_k: Only so many of the most probable ids can be drawn.
            seed: The same one gives a prompt the same sample. Repeats of a prompt get others.
            end_id: An id that ends a row early. It is not returned.
            batch_size: How many rows to continue at once.

        Returns:
            `(batch, time)`: only the new ids, padded with 0.
        """
        size = self.get_layer("embedding").vocab_size
        prompts = _checked_prompts(prompts, self.input)
        limits = generating.row_limits(max_length, len(prompts))
        if limits.max(initial=0) > MAX_NEW_IDS:
            raise UserError(f"max_length can be at most {MAX_NEW_IDS:,}.")
        for name, value, most in (("top_k", top_k, np.inf), ("end_id", end_id, size - 1)):
            is_legal = isinstance(value, int | np.integer) and 0 < value <= most
            if value is not None and not is_legal:
                raise UserError(
                    f"{name} must be a whole number from 1 to {size - 1}, got {shown(value)}."
                )
        if temperature is None and not top_k and seed is not None:
            raise UserError("seed is for sampling. Give a temperature or top_k too.")
        if not 0 <= (temp := float(bool(top_k)) if temperature is None else temperature) < np.inf:
            raise UserError(f"temperature must be 0 or more, got {shown(temperature)}.")
        k, end = top_k and int(min(top_k, size)), int(end_id or search.PAD)

        def function(prompts: Tensor, limits: Tensor, draws: Tensor, temp: Tensor) -> Any:
            last, states = self._encode_prompts(prompts)
            special = search.SpecialTokens(last, end, banned=search.PAD)
            draws = draws[..., 0]
            return tuple(search.sample(self._next, states, limits, draws, temp, [], k, special))

        draws = generating.draws_for(prompts, limits, seed)[..., None] * np.float32(temp > 0)
        arrays, key = [prompts, limits, draws], ("generate", k, end)
        shared = np.array(temp, "float32")
        ids, _ = generating.run_search(self, key, function, arrays, shared, batch_size)
        return generating.without_end_padding(ids)

    def _encode_prompts(self, prompts: Tensor) -> tuple[Tensor, Tensors]:
        """Each prompt's last id, and the states before it."""
        real = ops.not_equal(prompts, 0)
        counts = ops.cumsum(ops.cast(real, "int32"), axis=1)
        is_last = ops.logical_and(real, ops.equal(counts, counts[:, -1:]))
        vectors, before = self.get_layer("embedding")(prompts), ops.logical_xor(real, is_last)
        _, states = self.get_layer("encoder").run(vectors, before, keep_last=True)
        last_ids = ops.sum(masked(prompts, is_last), axis=1)
        return last_ids, ops.unstack(states, states.shape[1], axis=1)

    def _next(self, tokens: Tensor, states: Tensors) -> tuple[Tensor, Tensors]:
        """A `rnnzoo.search.Step` for a beam of one."""
        embedding, new = self.get_layer("embedding"), list[Tensor]()
        x, old = embedding(tokens[:, 0]), iter(state[:, 0] for state in states)
        for layer in self.get_layer("encoder").forward_layers:
            x, *others = layer.step(x, [next(old) for _ in range(layer.num_states)])
            new += [x, *others]
        x = self.get_layer("head")(x)
        logits = embedding(x, reverse=True) if self.recipe.hparams["tie_embeddings"] else x
        return ops.expand_dims(logits, 1), [ops.expand_dims(state, 1) for state in new]


def _ids(x: Any) -> Tensor:
    return ops.convert_to_tensor(x["tokens"] if isinstance(x, dict) else x)


def _checked_prompts(prompts: Any, symbol: Any) -> np.ndarray:
    if isinstance(prompts, list | tuple) and all(np.ndim(row) == 1 for row in prompts):
        width = max(map(len, prompts), default=1)
        rows = [np.pad(row, (0, width - len(row))) for row in prompts]
        prompts = np.reshape(rows, (len(rows), width))
    prompts = as_arrays(prompts, symbol)
    for row in np.flatnonzero(~prompts.any(axis=1))[:1]:
        raise UserError(
            f"Prompt {row} is empty. Give it an id to start from, such as a line break's."
        )
    return prompts
