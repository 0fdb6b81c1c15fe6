"""The layers that turn ids into vectors, in ONNX's operators."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from rnnzoo.exporting.onnx_graph import Graph, Value
from rnnzoo.exporting.onnx_int8 import quantized

_LARGE_TABLE = 1000
_SHORT_WORD = 8


def looked_up(g: Graph, table: np.ndarray, ids: Value) -> Value:
    """`table[ids]`. In an int8 file, a large table has 8 bits and a scale for each row."""
    # ONNX would count a negative id from the end. It is moved past the end, which is an error.
    ids = g("Cast", ids, to=TensorProto.INT64)
    ids = g("Where", g("Less", ids, 0), len(table), ids)
    if g.int8 and len(table) > _LARGE_TABLE:
        whole, scales = quantized(table, axis=1, most=127)
        rows = g(
            "Mul",
            g("Cast", g("Gather", whole, ids), to=TensorProto.FLOAT),
            g("Gather", scales, ids),
        )
        g.has_int8, table = True, whole * scales
    else:
        rows = g("Gather", table, ids)
    g.bounds[rows] = np.abs(table).max(axis=0)
    return rows


def embedding(g: Graph, layer: Any, ids: Value) -> Value:
    return looked_up(g, layer.embeddings.numpy(), ids)


def for_distinct_words(
    g: Graph, parts: Value, width: int, encode: Callable[[Value], Value]
) -> Value:
    """Map `(batch, time, parts)` ids to `(batch, time, width)`, encoding equal words once."""
    # One more word and one more part of padding keep every axis from being empty.
    words = g("Pad", g("Flatten", g("Cast", parts, to=TensorProto.INT64), axis=2), [0, 0, 1, 1])
    distinct, _, which = g.many("Unique", 3, words, axis=0, sorted=0)
    vectors = g("Gather", encode(distinct), g("Slice", which, [0], [-1], [0]))
    return g(
        "Reshape", vectors, g("Concat", g("Shape", parts, end=2), [width], axis=0), allowzero=1
    )


def spelling(g: Graph, layer: Any, chars: Value) -> Value:
    table = layer.table.numpy() * (np.arange(layer.vocab_size) > 0)[:, None]
    kernel, reach = g.constant(layer.kernel.numpy().T), layer.width // 2

    def pooled(words: Value) -> Value:
        words = g("Pad", words, [0, 0, 1, 0])
        vectors = g("Transpose", looked_up(g, table, words), perm=[0, 2, 1])
        features = g("Conv", vectors, kernel, pads=[reach] * 2)
        floor = g("Where", g("Unsqueeze", g("Greater", words, 0), [1]), 0.0, -1e30)
        best = g("ReduceMax", g("Add", features, floor), axes=[2], keepdims=0)
        return g("Slice", best, [0], [-1], [0])

    def encode(words: Value) -> Value:
        best = pooled(words)
        return g("Where", g("Greater", best, -1e29), g("Tanh", g("Add", best, layer.bias)), 0.0)

    vectors = for_distinct_words(g, chars, layer.filters, encode)
    g.bounds[vectors] = np.ones(layer.filters, "float32")
    return vectors
