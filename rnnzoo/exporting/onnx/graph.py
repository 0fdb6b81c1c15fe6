"""A small builder of ONNX graphs, and the packing of padded rows in ONNX operators."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
BOOL, FLOAT = TensorProto.BOOL, TensorProto.FLOAT
INT32, INT64 = TensorProto.INT32, TensorProto.INT64
TO_END = 2**31  # As the end of a `Slice`.
Value = str
"""The name of a tensor in a graph."""


class Output(NamedTuple):
    """One of a model's outputs: its value, its `TensorProto` type and its shape."""

    value: Any
    kind: int
    shape: list[Any]


class Packed(NamedTuple):
    """A sequence that a layer has left packed, since the next one may want it so."""

    value: Value
    packing: "Packing"


def unpacked(x: Value | Packed) -> Value:
    """A sequence as a padded `(batch, time, width)` tensor."""
    return x.packing.unpack(x.value, 0.0) if isinstance(x, Packed) else x


class Graph:
    """Collects nodes. An operator's inputs are values, or arrays and numbers for constants.

    Attributes:
        int8: Whether to use 8 bits where that is possible.
        has_int8: Whether it was.
        stream: The `StreamState` of a model that can stream.
        bounds: For some values, each column's largest magnitude. An int8 LSTM needs its input's.
    """

    def __init__(self, names: Iterator[int] | None = None, int8: bool = False) -> None:
        self.int8, self.has_int8 = int8, False
        self.stream: Any = None
        self.bounds: dict[Any, np.ndarray] = {}
        self._packings: dict[Value, Packing] = {}
        self._numbers = names or itertools.count()
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, hint: str) -> Value:
        return f"{hint}_{next(self._numbers)}"

    def constant(self, value: Any) -> Value:
        """Real numbers become float32, and Python's whole numbers int64."""
        if isinstance(value, str):
            return value
        array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
        array = array.astype("float32") if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, self.name("constant")))
        return self.constants[-1].name

    def many(self, operator: str, count: int, *inputs: Any, **attributes: Any) -> list[Value]:
        """Add an operator that has `count` outputs."""
        outputs = [self.name(operator) for _ in range(count)]
        names = [self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, outputs[0], **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        return self.many(operator, 1, *inputs, **attributes)[0]

    def output(self, name: str, value: Any) -> None:
        self.nodes.append(helper.make_node("Identity", [self.constant(value)], [name]))

    def packed(self, x: Value | Packed, mask: Value | None) -> Packed:
        """A sequence with its real steps first. Without a mask, all are real."""
        if isinstance(x, Packed) and mask == x.packing.input_mask:
            return x
        x = unpacked(x)
        mask = mask or self("Expand", True, self("Shape", x, end=2))
        packing = self._packings[mask] = self._packings.get(mask) or Packing(self, mask)
        value = packing.pack(x)
        if x in self.bounds:
            self.bounds[value] = self.bounds[x]
        else:  # Padded float inputs may be NaN.
            value = self("Where", packing.mask, value, 0.0)
        return Packed(value, packing)

    def swap(self, x: Value) -> Value:
        """Swap the batch and time axes of a tensor of rank 3."""
        return self("Transpose", x, perm=[1, 0, 2])

    def floats(self, x: Any) -> Value:
        return self("Cast", x, to=FLOAT)

    def ints(self, x: Value) -> Value:
        return self("Cast", x, to=INT64)

    def differs(self, x: Value, other: Any) -> Value:
        return self("Not", self("Equal", x, other))

    def column(self, x: Value) -> Value:
        return self("Unsqueeze", x, [-1])

    def zeros(self, batch: Value, width: int) -> Value:
        return self("ConstantOfShape", self("Concat", batch, [width], axis=0))

    def checked(self, x: Value, is_wrong: Value) -> Value:
        """`x`, unless any of `is_wrong` is true. An out-of-range `Gather` then raises."""
        place = self("ReduceSum", self("Cast", is_wrong, to=INT64), keepdims=0)
        return self("Add", x, self("Gather", [0.0], place))

    def body(self, kinds: Sequence[int], build: Callable[..., Sequence[tuple[Value, int]]]) -> Any:
        """A subgraph. `build(graph, *inputs of these kinds)` gives its outputs and their kinds."""
        body = Graph(self._numbers)
        given = [body.name("given") for _ in kinds]
        results = [(body("Identity", value), kind) for value, kind in build(body, *given)]
        # A constant is folded, and its weights packed, only where the main graph holds it.
        self.constants += body.constants
        return helper.make_graph(
            body.nodes,
            self.name("body"),
            [helper.make_tensor_value_info(n, k, None) for n, k in zip(given, kinds, strict=True)],
            [helper.make_tensor_value_info(name, kind, None) for name, kind in results],
        )

    def scan(
        self,
        step: Callable[..., tuple[Value, Value]],
        carry: Value,
        inputs: Sequence[Value],
        kind: int = FLOAT,
        reverse: bool = False,
    ) -> list[Value]:
        """The last carry and stacked outputs of `carry, output = step(graph, carry, *slices)`.

        The inputs are floats, sliced along axis 0. The carry and the output are of `kind`.
        """
        body = self.body(
            [kind, *[FLOAT] * len(inputs)],
            lambda *given: [(value, kind) for value in step(*given)],
        )
        count, direction = len(inputs), [int(reverse)]
        order = {"scan_input_directions": direction * count, "scan_output_directions": direction}
        return self.many("Scan", 2, carry, *inputs, body=body, num_scan_inputs=count, **order)


class Packing:
    """`rnnzoo.nn.packing.Packing` in a graph. Packed tensors are `(time, batch, width)`."""

    def __init__(self, graph: Graph, mask: Value) -> None:
        g = self._graph = graph
        self.input_mask = mask
        self.batch, self._time = g("Shape", mask, end=1), g("Shape", mask, start=1)
        width = g("Max", self._time, [1])
        self._extra = g("Sub", width, self._time)
        real = g.ints(mask)
        real = g("Pad", real, g("Concat", [0, 0, 0], self._extra, axis=0))
        seen = g("CumSum", real, 1)
        steps = g("Range", 0, g("Squeeze", width), 1)
        lengths = g("ReduceSum", real, [1])
        behind = g("Sub", g("Add", lengths, steps), seen)
        self._places = g("Where", g("Equal", real, 1), g("Sub", seen, 1), behind)
        self._order = g.many("TopK", 2, self._places, width, largest=0)[1]
        self.lengths = g("Cast", g("Squeeze", lengths, [1]), to=INT32)
        self.mask, self.is_last, self.has_next = (
            g.swap(g.column(g(operator, steps, g("Sub", lengths, back))))
            for operator, back in (("Less", 0), ("Equal", 1), ("Less", 1))
        )
        self.is_first = g("Unsqueeze", g("Equal", steps, 0), [1, 2])

    def pack(self, x: Value) -> Value:
        """From `(batch, time, width)`. The values under the padding are left as they are."""
        g = self._graph
        x = g("Pad", x, g("Concat", [0, 0, 0, 0], self._extra, [0], axis=0))
        return g.swap(g("GatherND", x, g.column(self._order), batch_dims=1))

    def unpack(self, x: Value, fill: Any) -> Value:
        """To `(batch, time, width)`, with `fill` under the padding."""
        g = self._graph
        x = g("GatherND", g.swap(x), g.column(self._places), batch_dims=1)
        return g("Where", g.column(self.input_mask), g("Slice", x, [0], self._time, [1]), fill)
