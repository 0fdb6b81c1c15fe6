"""The state of `rnnzoo.models.streaming` in a graph."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from rnnzoo.exporting.onnx.graph import FLOAT, Graph, Output, Value
from rnnzoo.exporting.onnx.ops import OnnxOps, Symbol
from rnnzoo.models.streaming import merged_pooling


class StreamState:
    """The optional input `state`, and the output `next_state`.

    Attributes:
        old: Each layer's part of the state, by its name.
        new: Those of the next state, which the layers' converters fill in.
        seen: `(batch, 1)`: how many steps a row had before this chunk.
        count: `(batch, 1)`: how many it has in this chunk.
    """

    def __init__(self, g: Graph, parts: dict[str, slice], x: Value) -> None:
        self._graph, self._width = g, max(part.stop for part in parts.values())
        g.constants.append(numpy_helper.from_array(np.zeros((1, self._width), "float32"), "state"))
        state = g("Add", "state", g.zeros(g("Shape", x, end=1), self._width))
        self.old = {name: g("Slice", state, [p.start], [p.stop], [1]) for name, p in parts.items()}
        self.new: dict[str, Value] = {}
        self.seen = g("Slice", state, [0], [1], [1])
        self.count: Value = ""

    def unless_new(self, old: Any, first: Any) -> Value:
        """`first` for the rows that have had no step, and `old` for the others."""
        return self._graph("Where", self._graph("Greater", self.seen, 0.0), old, first)

    def pooled(self, name: str, mode: str, chunk: Value) -> Value:
        """Merge this chunk's pooling into the layer's state, and return that state."""
        given = (Symbol(self._graph, x) for x in (self.old[name], chunk, self.seen, self.count))
        self.new[name] = merged_pooling(OnnxOps(self._graph), mode, *given).value
        return self.new[name]

    def declared_input(self) -> Any:
        return helper.make_tensor_value_info("state", FLOAT, ["rows", self._width])

    def output(self) -> Output:
        g = self._graph
        parts = [g("Add", self.seen, self.count), *(self.new[name] for name in self.old)]
        return Output(g("Concat", *parts, axis=1), FLOAT, ["batch", self._width])
