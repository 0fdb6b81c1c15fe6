"""The base class of the recurrent cells."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
from keras import ops

from rnnzoo.layers.base import Layer, Shape
from rnnzoo.nn.backend import Tensor, Tensors
from rnnzoo.nn.kernels.layer_norm import EPSILON, product_gradient
from rnnzoo.nn.kernels.products import Array, panels_of, planes, weight_gradient
from rnnzoo.nn.kernels.recurrent import CellKernel, Norms


class OnnxOperator(NamedTuple):
    """ONNX's fused operator for a cell.

    Attributes:
        gate_order: For each gate in ONNX's order, its index in ours.
    """

    name: str
    gate_order: tuple[int, ...]
    attributes: dict[str, Any]


class Params(NamedTuple):
    """The recurrent weights and the layer norms that a cell's step uses.

    Attributes:
        weights: Those of `Cell.weights` after the input's kernel and bias.
        norms: One for each of `norm_sizes` but the first. Without `layer_norm`, the identity.
    """

    weights: Tensors
    norms: Sequence[Callable[[Tensor], Tensor]]


@dataclass(frozen=True)
class Cell(CellKernel, ABC):
    """A kind of cell, whose fields are its options.

    `step` has its equations for every backend and for ONNX. The steps of `CellKernel` are the fast
    pass. Methods that take `cell` get the cell of the Keras layer, which holds the weights.

    Attributes:
        initial_values: Those of its `(batch, units)` states. The first state is the output.
        stays_finite: Whether a state is bounded however long it runs on padding.
        is_recurrent: Whether its gates read the last output.
    """

    initial_values: ClassVar[tuple[float, ...]] = (0,)
    stays_finite: ClassVar[bool] = True
    is_recurrent: ClassVar[bool] = True

    @abstractmethod
    def keras_layer(self, units: int, **common: Any) -> keras.layers.RNN: ...

    def weights(self, cell: Any) -> list[Tensor]:
        """The input's kernel and bias, and then the recurrent weights, as the steps take them."""
        return [cell.kernel, cell.bias, *([cell.recurrent_kernel] if self.is_recurrent else [])]

    @abstractmethod
    def step(self, ops: Any, params: Params, xw: Tensor, states: Tensors, read: Tensor) -> Tensors:
        """The new states.

        Args:
            ops: `keras.ops`, or `rnnzoo.exporting.onnx.ops.OnnxOps`, which has a few of those.
            xw: `x @ kernel + bias`, normalised if the layer normalises.
            read: The last output as the gates read it, which is after any recurrent dropout.
        """

    def prepared(self, ops: Any, weights: Tensors) -> tuple[Callable[[Tensor], Tensor], Params]:
        """The function that gives `step` its `xw`, and the `params` that `step` takes.

        `weights` are as `rnnzoo.nn.kernels.recurrent.LayerPass` has them.
        """
        kernel, bias, norm_weights, *recurrent = weights
        edges = np.cumsum([0, *self.norm_sizes]) * (bias.shape[0] // self.norm_sizes[0])

        def norm(begin: int, end: int) -> Callable[[Tensor], Tensor]:
            if not norm_weights.shape[0]:
                return lambda x: x
            gain, offset = norm_weights[0, begin:end], norm_weights[1, begin:end]
            return lambda x: ops.layer_normalization(x, gain, offset, epsilon=EPSILON)

        first, *others = (norm(*pair) for pair in pairwise(edges.tolist()))
        return lambda x: first(ops.matmul(x, kernel) + bias), Params(recurrent, others)

    def advance(self, weights: Tensors, x: Tensor, states: Tensors, mask: Tensor = None) -> Tensors:
        """`step` in Keras, from the input itself. `mask` is recurrent dropout's mask."""
        project, params = self.prepared(ops, [ops.cast(weight, x.dtype) for weight in weights])
        read = states[0] if mask is None else states[0] * mask
        return list(self.step(ops, params, project(x), states, read))

    def pass_weights(self, cell: Any, gains: Tensor = None, offsets: Tensor = None) -> list[Tensor]:
        """`weights` in `LayerPass`'s form: any norms' gains and offsets follow the bias."""
        kernel, bias, *recurrent = self.weights(cell)
        bias = ops.convert_to_tensor(bias)  # JAX's `zeros_like` refuses an autocast variable.
        if gains is None:
            return [kernel, bias, ops.zeros((0, 1), cell.variable_dtype), *recurrent]
        # The bias is added after the input's product is normalised, so it joins those offsets.
        offsets = offsets + ops.pad(bias, [(0, offsets.shape[0] - bias.shape[0])])
        norms = ops.concatenate([ops.expand_dims(each, 0) for each in (gains, offsets)])
        return [kernel, ops.zeros_like(bias), norms, *recurrent]

    def forward_weights(self, *weights: Array) -> Any:
        return tuple(map(panels_of, weights))

    def backward_weights(self, *weights: Array) -> Any:
        return tuple(panels_of(matrix.T) for matrix in weights)

    def weight_gradients(self, records: Array, norms: Norms) -> list[Array]:
        """By default, the record's plane after the gates holds the output that they read."""
        if not self.is_recurrent:
            return []
        gates = self.norm_sizes[0]
        d_product = product_gradient(planes(records, 0, gates), records, norms[0])
        return [weight_gradient(records[:, gates], d_product)]

    def onnx_operator(self) -> OnnxOperator | None:
        """None if no operator can express it. Then `step` runs in a loop."""
        return None


class KerasCell(Layer):
    """The cell for `keras.layers.RNN`, for a kind that Keras does not have.

    Args:
        first_biases: Each gate's initial bias, or the range over which its units' are spread.
        gain: The gain of the recurrent kernel's orthogonal initializer.
    """

    def __init__(
        self,
        kind: Cell,
        units: int,
        first_biases: Sequence[float | tuple[float, float]],
        gain: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.kind, self.first_biases, self.gain = kind, first_biases, gain
        self.units = self.output_size = units
        self.state_size = [units] * len(kind.initial_values)

    def build(self, input_shape: Shape) -> None:
        width = len(self.first_biases) * self.units
        self.kernel = self.add_weight((input_shape[-1], width), name="kernel")
        if self.kind.is_recurrent:
            orthogonal = keras.initializers.Orthogonal(self.gain)
            shape = (self.units, width)
            self.recurrent_kernel = self.add_weight(shape, orthogonal, name="recurrent_kernel")
        self.bias = self.add_weight((width,), self._initial_bias, name="bias")

    def _initial_bias(self, shape: Shape, dtype: Any = None) -> Tensor:
        ranges = (np.broadcast_to(each, 2) for each in self.first_biases)
        gates = [np.linspace(low, high, self.units) for low, high in ranges]
        return ops.convert_to_tensor(np.concatenate(gates), dtype)

    def call(self, x: Tensor, states: Tensors) -> tuple[Tensor, Tensors]:
        new = self.kind.advance(self.kind.pass_weights(self), x, states)
        return new[0], new
