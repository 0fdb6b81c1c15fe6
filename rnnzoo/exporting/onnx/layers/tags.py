"""A tagger's last layer, with Viterbi, in ONNX's operators."""

from typing import Any

import numpy as np
from keras import ops

from rnnzoo.exporting.onnx.graph import BOOL, FLOAT, INT32, INT64, Graph, Output, Packing, Value
from rnnzoo.exporting.onnx.layers.recurrent import affine
from rnnzoo.layers.crf import TagHead


def head(g: Graph, layer: TagHead, x: Any, mask: Value | None = None) -> dict[str, Output]:
    """The best tags, and the scores that probabilities are made from."""
    x, packing = g.packed(x, mask)
    scores = affine(g, x, layer) if layer.project else x
    moves = {key: ops.convert_to_numpy(value) for key, value in layer.constrained_scores().items()}
    if moves:
        first = g.stream.unless_new(g.stream.old[layer.name], moves["start"]) if g.stream else None
        tags = _viterbi(g, scores, packing, **moves | ({"start": first} if first else {}))
        if first:
            g.stream.new[layer.name] = _next_scores(g, scores, packing, moves["transitions"], first)
    else:
        tags = g("ArgMax", scores, axis=2)
    tags = packing.unpack(g("Cast", tags, to=INT32), np.int32(-1))
    shape = ["batch", "time", layer.num_tags]
    return {
        "tags": Output(g("Squeeze", tags, [2]), INT32, shape[:2]),
        layer.scores_key: Output(packing.unpack(scores, 0.0), FLOAT, shape),
        **{key: Output(x, FLOAT, list(x.shape)) for key, x in moves.items()},
        "mask": Output(packing.input_mask, BOOL, shape[:2]),
    }


def _next_scores(g: Graph, scores: Value, packing: Packing, moves: Any, first: Value) -> Value:
    """`(batch, tags)`: the best score of reaching each tag after a row's last step."""

    def forward(body: Graph, before: Value, emitted: Value, real: Value) -> tuple[Value, Value]:
        best = body("Add", before, emitted)
        best = body.column(body("Sub", best, body("ReduceMax", best, axes=[1])))
        best = body("ReduceMax", body("Add", best, moves), axes=[1], keepdims=0)
        return body("Where", body("Greater", real, 0.0), best, before), real

    return g.scan(forward, first, [scores, g("Where", packing.mask, 1.0, 0.0)])[0]


def _viterbi(
    g: Graph, scores: Value, packing: Packing, transitions: Any, start: Any, end: Any
) -> Value:
    """The algorithm of `rnnzoo.crf.viterbi`. It returns packed `(time, batch, 1)` tags."""
    scores = g("Add", scores, g("Where", packing.is_first, start, 0.0))
    scores = g("Add", scores, g("Where", packing.is_last, end, 0.0))

    def forward(body: Graph, predicted: Value, emitted: Value) -> tuple[Value, Value]:
        best = body("Add", predicted, emitted)
        best = body("Sub", best, body("ReduceMax", best, axes=[0]))
        return body("ReduceMax", body("Add", moves, best), axes=[1], keepdims=0), best

    def backward(body: Graph, after: Value, best: Value, has_next: Value) -> tuple[Value, Value]:
        incoming = body("Mul", body("Gather", transitions.T, after), has_next)
        tag = body("ArgMax", body("Add", best, incoming), axis=1, keepdims=0)
        return tag, tag

    # As `(to, from, batch)`, the forward step's sum and maximum run over long rows of memory.
    moves = g("Expand", transitions.T[:, :, None], packing.batch)
    zeros = g.zeros(packing.batch, len(transitions))
    _, bests = g.scan(forward, g("Transpose", zeros), [g("Transpose", scores, perm=[0, 2, 1])])
    inputs = [g("Transpose", bests, perm=[0, 2, 1]), g("Where", packing.has_next, 1.0, 0.0)]
    no_tag = g("Expand", 0, packing.batch)
    return g.column(g.scan(backward, no_tag, inputs, INT64, reverse=True)[1])
