"""An int8 LSTM whose output for a row does not depend on the other rows.

ONNX Runtime quantizes an LSTM's input, and each step's state, on a grid that spans their range over
the whole batch. Here that range is always -1 to 1: the input is scaled into it and gets two
constant columns, and the state gets two units whose biases hold them at 1 and -1.
"""

import numpy as np

from rnnzoo.exporting.onnx.graph import Graph, Packing, Value
from rnnzoo.nn.quantization import quantized

_SATURATING = 30.0
_SIGNS = np.array([1.0, -1.0], "float32")


def lstm(
    g: Graph,
    x: Value,
    packing: Packing,
    weights: list[np.ndarray],
    first: list[Value],
    direction: str,
) -> list[Value]:
    """The `(time, batch, units)` outputs, the last h and the last c, for an `x` that has bounds.

    Args:
        weights: The kernel, the recurrent kernel and the bias, with gates in ONNX's order.
        first: The initial h, which must lie between -1 and 1, and the initial c.
    """
    units, bounds = len(weights[1]), np.maximum(g.bounds[x], 1e-12)

    def widened(matrix: np.ndarray, more_rows: int = 2) -> np.ndarray:
        gates = matrix.reshape(len(matrix), 4, units)
        return np.pad(gates, ((0, more_rows), (0, 0), (0, 2)))

    bias = widened(weights[2][None], more_rows=0)
    bias[0, :3, units:], bias[0, 3, units:] = _SATURATING, _SATURATING * _SIGNS
    # Weights of 7 bits cannot overflow the 16-bit sums of processors without VNNI.
    kernel, recurrent = (
        quantized(widened(matrix).reshape(1, len(matrix) + 2, -1), axis=1, limit=63)
        for matrix in (weights[0] * bounds[:, None], weights[1])
    )
    starts = [
        g("Concat", state, g("Add", g.zeros(packing.batch, 2), size * _SIGNS), axis=1)
        for state, size in zip(first, (1, _SATURATING), strict=True)
    ]
    scaled = x if (bounds == 1).all() else g("Mul", x, (1 - 1e-6) / bounds)
    pins = g("Expand", _SIGNS, g("Concat", g("Shape", x, end=2), [2], axis=0))
    zero_points = np.zeros((1, 4 * (units + 2)), "int8")
    outputs, *last = g.many(
        "DynamicQuantizeLSTM",
        3,
        g("Concat", scaled, pins, axis=2),
        kernel[0],
        recurrent[0],
        np.concatenate([bias.ravel(), 0 * bias.ravel()])[None],
        packing.lengths,
        *(g("Unsqueeze", state, [0]) for state in starts),
        "",
        *(kernel[1][0], zero_points, recurrent[1][0], zero_points),
        hidden_size=units + 2,
        direction=direction,
        domain="com.microsoft",
    )
    g.has_int8 = True
    found = [g("Squeeze", outputs, [1]), *(g("Squeeze", state, [0]) for state in last)]
    return [g("Slice", each, [0], [units], [-1]) for each in found]
