"""The frozen layers in ONNX's operators: subword vectors, the linear path and the transformer."""

from typing import Any

import numpy as np
from onnx import TensorProto

from rnnzoo.exporting.onnx_graph import Graph, Value
from rnnzoo.exporting.onnx_tokens import checked_ids, looked_up
from rnnzoo.layers.linear_path import TINY, Blend, NgramScores, UnitMean
from rnnzoo.layers.subwords import SubwordMean
from rnnzoo.layers.transformer import BLOCK_WEIGHTS, TransformerEncoder


def _floats(g: Graph, x: Value) -> Value:
    return g("Cast", x, to=TensorProto.FLOAT)


def _summed_into(g: Graph, rows: Value, slots: Value, count: Value, width: int) -> Value:
    """Add each of `(n, width)` rows into its slot, of `count`."""
    return g("ScatterND", g.zeros(count, width), g.column(slots), rows, reduction="add")


def subword_mean(g: Graph, layer: SubwordMean, ids: Value) -> Value:
    """Only real pieces are looked up: most words have one, and the longest a dozen."""
    flat = checked_ids(g, g("Flatten", ids, axis=2), layer.vocab_size)
    real = g("Greater", flat, 0)
    counts = g("Max", g("ReduceSum", _floats(g, real), [1]), 1.0)
    shares = g("Div", g("Gather", layer.scales, flat), counts)
    places = g("Transpose", g("NonZero", real))
    rows = g(
        "Mul",
        _floats(g, g("Gather", layer.table, g("GatherND", flat, places))),
        g.column(g("GatherND", shares, places)),
    )
    means = _summed_into(
        g, rows, g("Gather", places, 0, axis=1), g("Shape", flat, end=1), layer.dim
    )
    means = g(
        "Reshape", means, g("Concat", g("Shape", ids, end=2), [layer.dim], axis=0), allowzero=1
    )
    g.bounds[means] = np.abs(layer.vectors()).max(axis=0)
    return means


def ngram_scores(g: Graph, layer: NgramScores, inputs: list[Value]) -> Value:
    ids = checked_ids(g, inputs[0], layer.vocab_size)
    weights = g("Mul", inputs[1], g("Gather", layer.scales, ids))
    rows = _floats(g, g("Gather", layer.table, ids))
    if layer.spread == layer.num_classes:
        return g("Squeeze", g("MatMul", g("Unsqueeze", weights, [1]), rows), [1])
    terms, targets = (
        g("Flatten", x, axis=1)
        for x in (g("Mul", rows, g.column(weights)), g("Gather", layer.targets, ids))
    )
    zeros = g.zeros(g("Shape", ids, end=1), layer.num_classes)
    return g("ScatterElements", zeros, targets, terms, axis=1, reduction="add")


def unit_mean(g: Graph, layer: UnitMean, x: Value, mask: Value) -> Value:
    total = g("ReduceSum", g("Where", g.column(mask), x, 0.0), [1], keepdims=0)
    return g("Div", total, g("Sqrt", g("Add", g("ReduceSumSquare", total, axes=[1]), 1e-12)))


def blend(g: Graph, layer: Blend, inputs: list[Value]) -> Value:
    outputs, *scores = inputs
    logits = outputs if layer.link == "linear" else g("Log", g("Add", outputs, TINY))
    if layer.link == "sigmoid":
        logits = g("Sub", logits, g("Log", g("Max", g("Sub", 1.0, outputs), 1e-7)))
    total = g("Sum", g("Add", g("Mul", logits, layer.share), layer.bias), *scores)
    return total if layer.link == "linear" else g(layer.link.capitalize(), total)


def transformer(g: Graph, layer: TransformerEncoder, inputs: list[Value]) -> Value:
    pieces, piece_words, tokens = inputs

    def window(body: Graph, carry: Value, ids: Value) -> tuple[Value, Value]:
        return body("Identity", carry), _states(body, layer, ids)

    _, states = g.scan(window, g.constant(0.0), [_floats(g, g.swap(pieces))])
    states = g("Reshape", states, [-1, layer.width])
    batch, slots_a_row = g("Shape", tokens, end=1), g("Add", g("Shape", tokens, start=1), 1)
    firsts = g.column(g("Mul", g("Range", 0, g("Squeeze", batch), 1), slots_a_row))
    slots = g(
        "Reshape", g("Add", g("Cast", g.swap(piece_words), to=TensorProto.INT64), firsts), [-1]
    )

    def by_word(rows: Value, width: int) -> Value:
        sums = _summed_into(g, rows, slots, g("Mul", batch, slots_a_row), width)
        return g(
            "Slice",
            g("Reshape", sums, g("Concat", batch, slots_a_row, [width], axis=0)),
            [1],
            slots_a_row,
            [1],
        )

    counts = by_word(g("Add", g.zeros(g("Shape", slots), 1), 1.0), 1)
    means = g("Div", by_word(states, layer.width), g("Max", counts, 1.0))
    return g(
        "Where", g("Greater", counts, 0.0), g("Mul", g("Sub", means, layer.shift), layer.scale), 0.0
    )


def _states(g: Graph, layer: TransformerEncoder, ids: Value) -> Value:
    table, positions, *weights = layer.pretrained

    def norm(x: Value, scale: Any, shift: Any) -> Value:
        return g("LayerNormalization", x, scale, shift, epsilon=layer.epsilon)

    def affine(x: Value, kernel: Any, bias: Any) -> Value:
        return g("Add", g("MatMul", x, kernel), bias)

    first = g("Slice", positions, [0], g("Shape", ids, start=1), [0])
    x, outputs = norm(g("Add", looked_up(g, table.numpy(), ids), first), *weights[:2]), []
    floor = g("Unsqueeze", g("Where", g("Greater", ids, 0.0), 0.0, -1e9), [1, 2])
    for depth in range(layer.num_layers):
        w = weights[2 + depth * BLOCK_WEIGHTS :]
        heads = (
            g("Reshape", x, [0, 0, layer.num_heads, -1])
            for x in g.many("Split", 3, affine(x, w[0], w[1]), axis=2)
        )
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
        query, key, value = (
            g("Transpose", x, perm=order) for x, order in zip(heads, orders, strict=True)
        )
        scores = g("Mul", g("MatMul", query, key), (layer.width / layer.num_heads) ** -0.5)
        mixed = g("MatMul", g("Softmax", g("Add", scores, floor), axis=3), value)
        mixed = g("Reshape", g("Transpose", mixed, perm=orders[0]), [0, 0, layer.width])
        x = norm(g("Add", x, affine(mixed, w[2], w[3])), w[4], w[5])
        hidden = affine(x, w[6], w[7])
        hidden = g("Mul", g("Mul", hidden, g("Add", g("Erf", g("Div", hidden, 2**0.5)), 1.0)), 0.5)
        outputs.append(x := norm(g("Add", x, affine(hidden, w[8], w[9])), w[10], w[11]))
    return g("Mean", *outputs[-layer.averaged_layers :])
