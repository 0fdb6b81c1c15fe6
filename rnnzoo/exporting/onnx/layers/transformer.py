"""The frozen transformer in ONNX's operators."""

from typing import Any

import numpy as np

from rnnzoo.exporting.onnx.graph import Graph, Value
from rnnzoo.exporting.onnx.layers.tokens import looked_up
from rnnzoo.layers.frozen.transformer import BLOCK_WEIGHTS, TransformerEncoder
from rnnzoo.nn.quantization import quantized


def transformer(g: Graph, layer: TransformerEncoder, inputs: list[Value]) -> Value:
    pieces, piece_words, tokens = inputs
    table, positions, *weights = (weight.numpy() for weight in layer.pretrained)
    stored = [_stored(g, weight) for weight in weights]

    def window(body: Graph, carry: Value, ids: Value) -> tuple[Value, Value]:
        body.int8 = g.int8
        first = body("Slice", positions, [0], body("Shape", ids, start=1), [0])
        vectors = body("Add", looked_up(body, table, ids), first)
        return body("Identity", carry), _states(body, layer, stored, vectors, ids)

    _, states = g.scan(window, g.constant(0.0), [g.floats(g.swap(pieces))])
    states = g("Reshape", states, [-1, layer.width])
    sums, counts = _sums_by_word(g, states, g.swap(piece_words), tokens, layer.width)
    centred = g("Sub", g("Div", sums, g("Max", counts, 1.0)), layer.shift)
    return g("Where", g("Greater", counts, 0.0), g("Mul", centred, layer.scale), 0.0)


def _stored(g: Graph, weight: np.ndarray) -> Value:
    """An int8 file holds a matrix in 8 bits, which the runtime turns back into floats as it loads.

    Activations are not quantized: their grid would depend on the batch, or lose their outliers.
    """
    if not g.int8 or weight.ndim < 2:
        return g.constant(weight)
    integers, scales = quantized(weight, axis=0)
    g.has_int8 = True
    return g("Mul", g.floats(integers), scales)


def _sums_by_word(
    g: Graph, states: Value, piece_words: Value, tokens: Value, width: int
) -> tuple[Value, Value]:
    """Each word's summed states, `(batch, time, width)`, and its number of pieces.

    With several threads, ONNX Runtime's `ScatterND` loses terms of a sum. So the pieces are sorted
    by word, and a loop gathers and adds every word's first piece, then its second, and so on.

    Args:
        states: `(windows * batch * length, width)`.
        piece_words: `(windows, batch, length)`: each piece's word from 1, or 0 for none.
    """
    batch, slots_a_row = g("Shape", tokens, end=1), g("Add", g("Shape", tokens, start=1), 1)
    every_slot = g("Range", 0, g("Squeeze", g("Mul", batch, slots_a_row)), 1)
    every_slot_by_row = g("Reshape", every_slot, g("Concat", batch, slots_a_row, axis=0))
    first_slots = g("Slice", every_slot_by_row, [0], [1], [1])
    slots = g("Reshape", g("Add", g.ints(piece_words), first_slots), [-1])
    order = g.many("TopK", 2, slots, g("Shape", slots), largest=0)[1]
    # Every slot is counted once more, so that those without a piece have a count too.
    slot_counts = g("Sub", g.many("Unique", 4, g("Concat", every_slot, slots, axis=0))[3], 1)
    word_slots = g("Slice", every_slot_by_row, [1], slots_a_row, [1])
    starts = g("Gather", g("CumSum", slot_counts, 0, exclusive=1), word_slots)
    counts = g("Gather", slot_counts, word_slots)

    def add_next_piece(body: Graph, sums: Value, rank: Value) -> tuple[Value, Value]:
        number = body.ints(rank)
        has_one = body("Less", number, counts)
        pieces = body("Gather", order, body("Where", has_one, body("Add", starts, number), 0))
        weights = body.column(body.floats(has_one))
        return body("Add", sums, body("Mul", body("Gather", states, pieces), weights)), rank

    most = g("ReduceMax", g("Concat", g("Reshape", counts, [-1]), [1], axis=0), keepdims=0)
    zeros = g("ConstantOfShape", g("Concat", g("Shape", tokens), [width], axis=0))
    sums, _ = g.scan(add_next_piece, zeros, [g.floats(g("Range", 0, most, 1))])
    return sums, g.column(g.floats(counts))


def _states(
    g: Graph, layer: TransformerEncoder, weights: list[Value], vectors: Value, ids: Value
) -> Value:
    """`TransformerEncoder.states`, from the pieces' vectors with their positions added."""

    def norm(x: Value, scale: Any, shift: Any) -> Value:
        return g("LayerNormalization", x, scale, shift, epsilon=layer.epsilon)

    def affine(x: Value, kernel: Any, bias: Any) -> Value:
        return g("Add", g("MatMul", x, kernel), bias)

    x, outputs = norm(vectors, *weights[:2]), []
    padding_bias = g("Unsqueeze", g("Where", g("Greater", ids, 0.0), 0.0, -1e9), [1, 2])
    for depth in range(layer.num_layers):
        w = weights[2 + depth * BLOCK_WEIGHTS :]
        parts = g.many("Split", 3, affine(x, w[0], w[1]), axis=2)
        orders = [0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]
        query, key, value = (
            g("Transpose", g("Reshape", part, [0, 0, layer.num_heads, -1]), perm=order)
            for part, order in zip(parts, orders, strict=True)
        )
        scores = g("Mul", g("MatMul", query, key), (layer.width / layer.num_heads) ** -0.5)
        mixed = g("MatMul", g("Softmax", g("Add", scores, padding_bias), axis=3), value)
        mixed = g("Reshape", g("Transpose", mixed, perm=orders[0]), [0, 0, layer.width])
        x = norm(g("Add", x, affine(mixed, w[2], w[3])), w[4], w[5])
        hidden = affine(x, w[6], w[7])
        hidden = g("Mul", g("Mul", hidden, g("Add", g("Erf", g("Div", hidden, 2**0.5)), 1.0)), 0.5)
        outputs.append(x := norm(g("Add", x, affine(hidden, w[8], w[9])), w[10], w[11]))
    return g("Mean", *outputs[-layer.averaged_layers :])
