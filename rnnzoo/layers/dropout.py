"""Dropout for sequences."""

from typing import Any

import keras
from keras import ops

from rnnzoo.layers.base import serializable
from rnnzoo.nn import backend
from rnnzoo.nn.backend import Tensor
from rnnzoo.nn.packing import active_packing


@serializable
class SequenceDropout(keras.layers.Dropout):
    """Dropout for `(batch, time, width)`.

    Args:
        variational: Whether to drop the same units at every step of a row.
    """

    def __init__(self, rate: float, variational: bool = False, **kwargs: Any) -> None:
        super().__init__(rate, **kwargs)
        self.variational = variational

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or not self.rate:
            return inputs
        if self.variational:
            packing = active_packing()
            rows = ops.shape(packing.lengths if packing else inputs)[0]
            kept = super().call(ops.ones((rows, inputs.shape[2]), inputs.dtype), training=True)
            return inputs * (packing.for_steps(kept) if packing else ops.expand_dims(kept, 1))
        if not backend.uses_kernels(inputs.dtype, training):
            return super().call(inputs, training=True)
        from rnnzoo.nn.tf.calling import dropout

        return dropout(inputs, self.rate, self.seed_generator.next())

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"variational": self.variational}
