"""The layers that turn ids into vectors, in ONNX's operators."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rnnzoo.exporting.onnx.graph import Graph, Value
from rnnzoo.nn.quantization import quantized

LARGE_TABLE = 1000


def checked_ids(g: Graph, ids: Value, count: int) -> Value:
    """ONNX would count a negative id from the end. It is moved past the end, which is an error."""
    ids = g.ints(ids)
    return g("Where", g("Less", ids, 0), count, ids)


def looked_up(g: Graph, table: np.ndarray, ids: Value) -> Value:
    """`table[ids]`. In an int8 file, a large table is int8, with a scale for each row."""
    ids = checked_ids(g, ids, len(table))
    if g.int8 and len(table) > LARGE_TABLE:
        integers, scales = quantized(table, axis=1)
        rows = g("Mul", g.floats(g("Gather", integers, ids)), g("Gather", scales, ids))
        g.has_int8, table = True, integers * scales
    else:
        rows = g("Gather", table, ids)
    g.bounds[rows] = np.abs(table).max(axis=0)
    return rows


def embedding(g: Graph, layer: Any, ids: Value, reverse: bool = False) -> Value:
    if reverse:
        return g("MatMul", ids, layer.embeddings.numpy().T)
    return looked_up(g, layer.embeddings.numpy(), ids)


def for_distinct_words(
    g: Graph, parts: Value, width: int, encode: Callable[[Value], Value]
) -> Value:
    """Map `(batch, time, parts)` ids to `(batch, time, width)`, encoding equal words once."""
    # One more word and one more part of padding keep every axis from being empty.
    words = g("Pad", g("Flatten", g.ints(parts), axis=2), [0, 0, 1, 1])
    distinct, _, inverse = g.many("Unique", 3, words, axis=0, sorted=0)
    vectors = g("Gather", encode(distinct), g("Slice", inverse, [0], [-1], [0]))
    shape = g("Concat", g("Shape", parts, end=2), [width], axis=0)
    return g("Reshape", vectors, shape, allowzero=1)


def character_encoder(g: Graph, layer: Any, chars: Value) -> Value:
    """Only real characters are convolved: the longest word is three times as long as most."""
    table = layer.table.numpy() * (np.arange(layer.vocab_size) > 0)[:, None]
    kernel, reach = layer.kernel.numpy().reshape(-1, layer.filters), layer.width // 2

    def encode(words: Value) -> Value:
        flat = g("Reshape", g("Pad", words, [0, reach, 0, reach]), [-1])
        centres = g("Transpose", g("NonZero", g.differs(flat, 0)))
        windows = g("Gather", flat, g("Add", centres, np.arange(-reach, reach + 1)))
        vectors = g("Reshape", looked_up(g, table, windows), [0, len(kernel)])
        # Row 0 stands for padding, and the real characters' rows follow in their order.
        padding = np.full((1, layer.filters), -1e30)
        features = g("Concat", padding, g("MatMul", vectors, kernel), axis=0)
        real = g.ints(g.differs(words, 0))
        numbers = g("CumSum", g("Reshape", real, [-1]), 0)
        rows = g("Mul", g("Reshape", numbers, g("Shape", words)), real)
        best = g("ReduceMax", g("Gather", features, g("Transpose", rows)), axes=[0], keepdims=0)
        return g("Where", g("Greater", best, -1e29), g("Tanh", g("Add", best, layer.bias)), 0.0)

    vectors = for_distinct_words(g, chars, layer.filters, encode)
    g.bounds[vectors] = np.ones(layer.filters, "float32")
    return vectors
