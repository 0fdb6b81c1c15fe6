"""The zoo's default optimizer."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from rnnzoo.errors import UserError
from rnnzoo.nn import backend
from rnnzoo.nn.arrays import squared_norm
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.control import summed_over_replicas

_SETTINGS = ("beta_1", "beta_2", "epsilon", "global_clipnorm", "lazy_embeddings", "weight_decay")


class _Slots:
    """Each variable with its two moments, hidden from Keras's attribute tracking."""

    def __init__(self, triples: Sequence[Sequence[Tensor]]) -> None:
        self.by_id = {id(slot[0]): slot for slot in triples}


@keras.saving.register_keras_serializable("rnnzoo")
class Adam(keras.optimizers.Optimizer):
    """Adam with fused updates, which can leave unused embedding rows alone.

    Args:
        learning_rate: A number or a Keras schedule.
        beta_1: Decay of the gradient's mean.
        beta_2: Decay of the gradient's square.
        epsilon: Added to the denominator.
        global_clipnorm: The largest norm of all gradients together, or None.
        lazy_embeddings: Whether a row of an embedding table, and its moments, change only in the
            steps that give it a gradient. The cost of a step then does not grow with the
            vocabulary. With False, the rule is that of `keras.optimizers.Adam`.
        name: The optimizer's name.
        weight_decay: As in `keras.optimizers.AdamW`: each step first takes this, times the learning
            rate, off every weight that it updates. A lazy row decays only when it is used.
    """

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        global_clipnorm: float | None = None,
        lazy_embeddings: bool = True,
        name: str = "adam",
        weight_decay: float | None = None,
    ) -> None:
        weight_decay = weight_decay or None
        super().__init__(learning_rate, weight_decay, global_clipnorm=global_clipnorm, name=name)
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self.lazy_embeddings = lazy_embeddings

    def exclude_from_weight_decay(self, *_: Any, **__: Any) -> None:
        raise UserError(
            "rnnzoo's Adam decays all weights. To spare some, use keras.optimizers.AdamW."
        )

    def build(self, variables: Sequence[Tensor]) -> None:
        if self.built:
            return
        super().build(variables)
        moment = self.add_variable_from_reference
        self._slots = _Slots([(v, moment(v, "momentum"), moment(v, "velocity")) for v in variables])

    def apply(self, grads: Sequence[Tensor], trainable_variables: Any = None) -> None:
        if trainable_variables is None:
            slots = list(self._slots.by_id.values())
        else:
            self.build(list(trainable_variables))
            if any(id(variable) not in self._slots.by_id for variable in trainable_variables):
                raise ValueError("The trainable weights have changed. Call compile() again.")
            slots = [self._slots.by_id[id(variable)] for variable in trainable_variables]
        slots = [slot for slot, g in zip(slots, grads, strict=True) if g is not None]
        lazy = [self.lazy_embeddings and slot[0].name == "embeddings" for slot in slots]
        fast = all(backend.fast_path(slot[0].dtype) for slot in slots)
        gradients = summed_over_replicas(
            [g for g in grads if g is not None], dense=[not (fast and each) for each in lazy]
        )
        rate, decay = self._corrected_rate(), None
        if self.weight_decay:
            decay = ops.cast(self.learning_rate, "float32") * self.weight_decay
        if fast:
            from rnnzoo.nn.tf import sparse

            gradients, rows = zip(*map(sparse.used_rows, gradients), strict=True)
            for slot, gradient, used in zip(slots, self._clipped(gradients), rows, strict=True):
                rule = (rate, self.beta_1, self.beta_2, self.epsilon)
                sparse.adam(slot, gradient, used, rule, decay)
        else:
            for slot, gradient, skip in zip(slots, self._clipped(gradients), lazy, strict=True):
                self._update(slot, gradient, rate, decay, skip)
        for variable, _, _ in slots:
            if variable.constraint is not None:
                variable.assign(variable.constraint(variable))
        self.iterations.assign_add(1)

    def _corrected_rate(self) -> Tensor:
        step = ops.cast(self.iterations + 1, "float32")
        correction = ops.sqrt(1 - ops.power(self.beta_2, step)) / (1 - ops.power(self.beta_1, step))
        return ops.cast(self.learning_rate, "float32") * correction

    def _clipped(self, gradients: Sequence[Tensor]) -> Sequence[Tensor]:
        if self.global_clipnorm is None:
            return gradients
        norm = ops.sqrt(sum(squared_norm(ops.cast(g, "float32")) for g in gradients))
        scale = self.global_clipnorm / ops.maximum(norm, self.global_clipnorm)
        return [gradient * ops.cast(scale, gradient.dtype) for gradient in gradients]

    def _update(
        self,
        slots: Sequence[Tensor],
        gradient: Tensor,
        rate: Tensor,
        decay: Tensor | None,
        lazy: bool,
    ) -> None:
        variable, mean, square = slots
        used = 1.0
        if lazy:
            used = ops.cast(ops.any(ops.not_equal(gradient, 0), -1, keepdims=True), gradient.dtype)
        new_mean = mean + (gradient - mean) * (used * (1 - self.beta_1))
        new_square = square + (ops.square(gradient) - square) * (used * (1 - self.beta_2))
        step = new_mean * ops.cast(rate, gradient.dtype) / (ops.sqrt(new_square) + self.epsilon)
        if decay is not None:
            step += variable * ops.cast(decay, gradient.dtype)
        mean.assign(new_mean)
        square.assign(new_square)
        variable.assign(variable - step * used)

    def get_config(self) -> dict[str, Any]:
        config = {name: getattr(self, name) for name in _SETTINGS}
        return config | {"learning_rate": super().get_config()["learning_rate"], "name": self.name}
