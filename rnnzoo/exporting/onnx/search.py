"""An encoder-decoder as an ONNX model that decodes, by the algorithm of `rnnzoo.search`."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from rnnzoo.exporting.onnx.graph import BOOL, FLOAT, INT32, INT64, TO_END, Graph, Output, Value
from rnnzoo.exporting.onnx.layers.decoder import DecoderGraph
from rnnzoo.exporting.onnx.model import make_model
from rnnzoo.exporting.onnx.ops import OnnxOps, Symbol
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.search import END, IMPOSSIBLE, PAD, START
from rnnzoo.target_lengths import length_limits


def seq2seq_to_onnx(model: Seq2Seq, search: dict[str, Any], int8: bool) -> Any:
    """All inputs but `source` are optional. A negative limit or temperature means none."""
    g = Graph(int8=int8)
    defaults = {
        "beam_size": (np.array(search["beam_size"], "int64"), []),
        "length_penalty": (np.array(search["length_penalty"], "float32"), []),
        "limits": (np.array([-1], "int32"), ["rows"]),
        "temperature": (np.array(-1, "float32"), []),
        "draws": (np.zeros((1, 1), "float32"), ["rows", "steps"]),
    }
    inputs = [helper.make_tensor_value_info("source", INT32, ["batch", "time"])]
    for name, (value, shape) in defaults.items():
        g.constants.append(numpy_helper.from_array(value, name))
        inputs.append(helper.make_tensor_value_info(name, g.constants[-1].data_type, shape))
    decoding = DecoderGraph(g, model, "source")
    lengths = Symbol(g, g.floats(decoding.lengths))
    usual = g.ints(length_limits(OnnxOps(g), lengths, search.get("growth")).value)
    limits = g.ints("limits")
    limits = g("Where", g("Less", limits, 0), usual, limits)
    ids, scores = _ranked(g, *_last_beam(g, decoding, limits))
    best = _trimmed(g, g("Gather", ids, 0, axis=1))
    outputs = {
        "ids": Output(best, INT32, ["batch", "length"]),
        "scores": Output(g("Gather", scores, 0, axis=1), FLOAT, ["batch"]),
        "beam_ids": Output(_trimmed(g, ids), INT32, ["batch", "beam", "longest"]),
        "beam_scores": Output(scores, FLOAT, ["batch", "beam"]),
    }
    return make_model(g, model.recipe.name, inputs, outputs)


def _gather_beams(g: Graph, x: Value, beams: Value) -> Value:
    return g("GatherND", x, g.column(beams), batch_dims=1)


def _last_beam(g: Graph, decoding: DecoderGraph, limits: Value) -> tuple[Value, Value]:
    samples = g("GreaterOrEqual", "temperature", 0.0)
    size = g("Where", samples, [1], g("Unsqueeze", "beam_size", [0]))
    zeros = g("Expand", 0, g("Concat", g("Shape", limits), size, axis=0))
    is_first = g("Equal", g("CumSum", g("Add", zeros, 1), 1), 1)
    must_end_at = g("Unsqueeze", limits, [1])
    first = [
        g.column(zeros),  # The ids, after a column that keeps them from being empty.
        g("Where", is_first, 0.0, IMPOSSIBLE),
        g("Less", zeros, 0),
        g("Add", zeros, START),
        *(_gather_beams(g, g("Unsqueeze", state, [1]), zeros) for state in decoding.initial_states),
    ]
    kinds = [INT64, FLOAT, BOOL, INT64, *[FLOAT] * len(decoding.initial_states)]

    def advance(b: Graph, time: Value, _: Value, ids: Value, scores: Value, *loop: Value) -> Any:
        ended, tokens, *states = loop
        logits, states = decoding.step(b, tokens, states)
        logs = b("LogSoftmax", logits, axis=2)
        branches = {
            f"{name}_branch": b.body([], lambda inner, pick=pick: pick(inner, logs, time, size))
            for name, pick in (("then", _sampled), ("else", _top_k))
        }
        log_probs, words = b.many("If", 2, samples, **branches)
        stops = b.column(b("Or", ended, b("GreaterOrEqual", time, must_end_at)))
        ending = b("Where", b.column(ended), 0.0, b("Slice", logs, [END], [END + 1], [2]))
        log_probs = b("Where", b("Or", stops, _is_reserved(b, words)), IMPOSSIBLE, log_probs)
        log_probs = b("Concat", b("Where", stops, ending, IMPOSSIBLE), log_probs, axis=2)
        words = b("Pad", words, [0, 0, 1, 0, 0, 0], END)
        scores, best = b.many("TopK", 2, b("Flatten", b("Add", b.column(scores), log_probs)), size)
        parents = b("Div", best, b("Shape", log_probs, start=2))
        tokens = b("GatherElements", b("Flatten", words), best, axis=1)
        alive = b("And", b.differs(tokens, END), b("Greater", scores, IMPOSSIBLE / 2))
        written = b.column(b("Where", alive, tokens, PAD))
        after = [
            b("Concat", _gather_beams(b, ids, parents), written, axis=2),
            scores,
            b("Not", alive),
            b("Where", alive, tokens, END),
            *(_gather_beams(b, state, parents) for state in states),
        ]
        continues = b("Greater", b("ReduceSum", b.ints(alive), keepdims=0), 0)
        return [(continues, BOOL), *zip(after, kinds, strict=True)]

    body = g.body([INT64, BOOL, *kinds], advance)
    for scalar in body.input[:2]:
        scalar.type.tensor_type.shape.SetInParent()
    ids, scores, *_ = g.many("Loop", len(first), "", True, *first, body=body)
    return g("Slice", ids, [1], [TO_END], [2]), scores


def _is_reserved(g: Graph, ids: Value) -> Value:
    return g("Or", g("Equal", ids, PAD), g("Equal", ids, START))


def _top_k(g: Graph, logs: Value, _: Value, size: Value) -> Any:
    count = g("Min", g("Add", size, 2), g("Shape", logs, start=2))
    return zip(g.many("TopK", 2, logs, count), (FLOAT, INT64), strict=True)


def _sampled(g: Graph, logs: Value, time: Value, _: Value) -> Any:
    ids = g("Range", 0, g("Squeeze", g("Shape", logs, start=2)), 1)
    legal = g("Where", _is_reserved(g, ids), IMPOSSIBLE, logs)
    gaps = g("Sub", legal, g("ReduceMax", legal, axes=[2]))
    scaled = g("Max", g("Div", gaps, g("Max", "temperature", 1e-20)), -200.0)
    sums = g("CumSum", g("Exp", scaled), 2)
    draw = g("Unsqueeze", g("Gather", "draws", time, axis=1), [1, 2])
    place = g("Mul", g("Mul", draw, g("Slice", sums, [-1], [TO_END], [2])), 1 - 1e-6)
    word = g("ReduceSum", g.ints(g("LessOrEqual", sums, place)), [2])
    return [(g("GatherElements", logs, word, axis=2), FLOAT), (word, INT64)]


def _ranked(g: Graph, ids: Value, scores: Value) -> tuple[Value, Value]:
    exists = g("Not", g("Less", scores, IMPOSSIBLE / 2))
    counts = g("ReduceSum", g("Where", g("Greater", ids, 0), 1.0, 0.0), [2], keepdims=0)
    ranked = g("Div", scores, g("Pow", g("Add", counts, 1.0), "length_penalty"))
    ranked = g("Where", exists, ranked, IMPOSSIBLE)
    order = g.many("TopK", 2, ranked, g("Shape", scores, start=1))[1]
    ids, scores = g("Where", g.column(exists), ids, PAD), g("Where", exists, scores, -np.inf)
    return _gather_beams(g, ids, order), _gather_beams(g, scores, order)


def _trimmed(g: Graph, ids: Value) -> Value:
    counts = g("ReduceSum", g.ints(g("Greater", ids, 0)), [-1])
    longest = g("ReduceMax", g("Concat", g("Reshape", counts, [-1]), [0], axis=0))
    return g("Cast", g("Slice", ids, [0], longest, [-1]), to=INT32)
