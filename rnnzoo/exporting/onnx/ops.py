"""A few of `keras.ops` that write ONNX operators, so that equations are written only once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rnnzoo.exporting.onnx.graph import TO_END, Graph, Value


def _applied(g: Graph, operator: str, *inputs: Any) -> "Symbol":
    def value(x: Any) -> Any:
        return x.value if isinstance(x, Symbol) else float(x) if isinstance(x, int) else x

    return Symbol(g, g(operator, *map(value, inputs)))


def _method(operator: str, is_reflected: bool = False) -> Callable[..., "Symbol"]:
    order = -1 if is_reflected else 1
    return lambda self, *other: _applied(self.graph, operator, *(self, *other)[::order])


@dataclass(frozen=True)
class Symbol:
    """A value in a graph, with Python's arithmetic. Arrays and numbers beside it are constants."""

    graph: Graph
    value: Value

    __array_ufunc__ = None  # So that `array * symbol` is left to us.
    __add__ = __radd__ = _method("Add")
    __mul__ = __rmul__ = _method("Mul")
    __sub__, __rsub__ = _method("Sub"), _method("Sub", is_reflected=True)
    __neg__, __gt__ = _method("Neg"), _method("Greater")
    __truediv__ = _method("Div")

    def __getitem__(self, index: tuple[slice, slice]) -> "Symbol":
        """Only `[:, start:stop]`."""
        start, stop = index[1].start or 0, index[1].stop or TO_END
        return Symbol(self.graph, self.graph("Slice", self.value, [start], [stop], [1]))


def _function(operator: str) -> Callable[..., Symbol]:
    return lambda self, *inputs: _applied(self.graph, operator, *inputs)


@dataclass(frozen=True)
class OnnxOps:
    graph: Graph

    sigmoid, tanh, softplus, elu = map(_function, ("Sigmoid", "Tanh", "Softplus", "Elu"))
    matmul, where = map(_function, ("MatMul", "Where"))
    log, ceil, minimum, maximum = map(_function, ("Log", "Ceil", "Min", "Max"))

    def layer_normalization(self, x: Symbol, gain: Any, offset: Any, epsilon: float) -> Symbol:
        normalised = self.graph("LayerNormalization", x.value, gain, offset, epsilon=epsilon)
        return Symbol(self.graph, normalised)

    def concatenate(self, parts: list[Symbol], axis: int) -> Symbol:
        return Symbol(self.graph, self.graph("Concat", *(x.value for x in parts), axis=axis))

    def split(self, x: Symbol, count: int, axis: int) -> list[Symbol]:
        parts = self.graph.many("Split", count, x.value, axis=axis)
        return [Symbol(self.graph, part) for part in parts]
