"""The frozen layers in ONNX's operators: subword vectors and the n-gram ensemble."""

import numpy as np

from rnnzoo.exporting.onnx.graph import TO_END, Graph, Value
from rnnzoo.exporting.onnx.layers.tokens import checked_ids
from rnnzoo.exporting.onnx.ops import OnnxOps, Symbol
from rnnzoo.layers.frozen.links import inverse_link
from rnnzoo.layers.frozen.ngram_ensemble import Blend, NgramScores, UnitMean
from rnnzoo.layers.frozen.subwords import SubwordMean


def subword_mean(g: Graph, layer: SubwordMean, ids: Value) -> Value:
    """Most words have one piece and the longest a dozen, so the two kinds are looked up apart.

    No row is scattered: with several threads, ONNX Runtime's `ScatterND` loses terms of a sum.
    """
    # One more column of padding keeps the axis of the further pieces from being empty.
    flat = g("Pad", checked_ids(g, g("Flatten", ids, axis=2), layer.vocab_size), [0, 0, 0, 1])
    table = g.constant(layer.table)
    scales = g.constant(layer.scales.numpy() * (np.arange(layer.vocab_size) > 0))
    is_long = g("Greater", g("ReduceSum", g("Slice", flat, [1], [TO_END], [1]), [1], keepdims=0), 0)

    firsts = g("Compress", g("Gather", flat, 0, axis=1), g("Not", is_long), axis=0)
    short_means = g(
        "Mul", g.floats(g("Gather", table, firsts)), g.column(g("Gather", scales, firsts))
    )
    pieces = g("Slice", g("Compress", flat, is_long, axis=0), [0], [-1], [1])
    counts = g("ReduceSum", g.floats(g("Greater", pieces, 0)), [1])
    shares = g("Unsqueeze", g("Div", g("Gather", scales, pieces), counts), [1])
    long_means = g("Squeeze", g("MatMul", shares, g.floats(g("Gather", table, pieces))), [1])

    short_place = g("CumSum", g.ints(g("Not", is_long)), 0, exclusive=1)
    long_place = g("CumSum", g.ints(is_long), 0, exclusive=1)
    places = g("Where", is_long, g("Add", long_place, g("Shape", firsts)), short_place)
    places = g("Reshape", places, g("Shape", ids, end=2), allowzero=1)
    means = g("Gather", g("Concat", short_means, long_means, axis=0), places)
    g.bounds[means] = np.abs(layer.vectors()).max(axis=0)
    return means


def ngram_scores(g: Graph, layer: NgramScores, inputs: list[Value]) -> Value:
    ids = checked_ids(g, inputs[0], layer.vocab_size)
    weights = g("Mul", inputs[1], g("Gather", layer.scales, ids))
    rows = g.floats(g("Gather", layer.table, ids))
    if layer.spread == layer.num_classes:
        return g("Squeeze", g("MatMul", g("Unsqueeze", weights, [1]), rows), [1])
    terms = g("Flatten", g("Mul", rows, g.column(weights)), axis=1)
    targets = g("Flatten", g("Gather", layer.targets, ids), axis=1)
    zeros = g.zeros(g("Shape", ids, end=1), layer.num_classes)
    return g("ScatterElements", zeros, targets, terms, axis=1, reduction="add")


def unit_mean(g: Graph, layer: UnitMean, x: Value, mask: Value) -> Value:
    total = g("ReduceSum", g("Where", g.column(mask), x, 0.0), [1], keepdims=0)
    return g("Div", total, g("Sqrt", g("Add", g("ReduceSumSquare", total, axes=[1]), 1e-12)))


def blend(g: Graph, layer: Blend, inputs: list[Value]) -> Value:
    outputs, *scores = (Symbol(g, each) for each in inputs)
    total = layer.blended(inverse_link(OnnxOps(g), layer.link, outputs), scores).value
    return total if layer.link == "linear" else g(layer.link.capitalize(), total)
