"""`rnnzoo.layers.decoding.decoder.Decoder`, step by step, in ONNX's operators."""

from typing import Any

import numpy as np

from rnnzoo.exporting.onnx.graph import Graph, Value
from rnnzoo.exporting.onnx.layers.recurrent import affine, cell_step, stack_with_states
from rnnzoo.exporting.onnx.layers.tokens import embedding
from rnnzoo.layers.decoding.attention import ELSEWHERE, MOVES
from rnnzoo.layers.decoding.copying import NEVER
from rnnzoo.models.translator import Seq2Seq
from rnnzoo.search import IMPOSSIBLE, UNKNOWN


class DecoderGraph:
    """An encoded source, and the steps that follow from it. All states are floats.

    Attributes:
        lengths: `(batch,)` counts of real source tokens.
        initial_states: Each `(batch, width)`.
    """

    def __init__(self, g: Graph, model: Seq2Seq, source: Value) -> None:
        decoder = self._decoder = model.get_layer("decoder")
        mask = g.differs(source, np.int32(0))
        x = g.packed(embedding(g, model.get_layer("embedding"), source), mask)
        (memory, packing), states = stack_with_states(g, model.get_layer("encoder"), x)
        if decoder.bridged:
            pairs = zip(states, decoder.bridge.numpy(), strict=True)
            states = [g("MatMul", state, kernel) for state, kernel in pairs]
        self.lengths, self.initial_states = packing.lengths, states
        if not decoder.scoring:
            return
        self._memory = g.swap(g("Where", packing.mask, memory, 0.0))
        self._keys = g("MatMul", self._memory, decoder.attention.key_kernel)
        self._mask = g("Transpose", packing.mask, perm=[1, 2, 0])  # (batch, 1, source)
        places = g("CumSum", g("Expand", 1, g("Shape", self._mask)), 2)
        if decoder.input_feeding:
            states.append(g.zeros(packing.batch, decoder.units))
        if decoder.monotonic:
            states.append(g("Squeeze", g("Where", g("Equal", places, 1), 1.0, 0.0), [1]))
        if decoder.copies:
            ids = g("Gather", decoder.copier.table.astype("int64"), g.column(source))
            ids = g("Transpose", packing.pack(ids), perm=[1, 2, 0])
            ids = g("Where", g("Greater", ids, 0), ids, g("Add", places, decoder.vocab_size - 1))
            self._copies = g("Where", self._mask, ids, -1)
            states.append(g("Squeeze", g("Where", self._mask, 0.0, 0.0), [1]))

    def step(self, g: Graph, tokens: Value, states: list[Value]) -> tuple[Value, list[Value]]:
        decoder, count = self._decoder, self._decoder.cells[0].num_states
        cells, more = states[: count * decoder.num_layers], states[count * decoder.num_layers :]
        options = decoder.input_feeding, decoder.monotonic, decoder.copies
        fed, before, runs = (more.pop(0) if is_on else None for is_on in options)
        known = g("Where", g("Less", tokens, decoder.vocab_size), tokens, UNKNOWN)
        parts = [embedding(g, decoder.embedding, known)]
        if runs:
            matches = g("Equal", g.column(tokens), self._copies)
            runs = _shifted_right(g, g("Where", matches, g("Add", runs, 1.0), 0.0))
            longest = g("GreaterOrEqual", runs, g("Max", g("ReduceMax", runs, axes=[2]), 1.0))
            follows = g("Where", g("And", longest, self._mask), 1.0, 0.0)
            shares = g("Div", follows, g("Max", g("ReduceSum", follows, [2]), 1.0))
            parts.append(g("MatMul", shares, self._keys))
        x, new = g("Concat", *parts, *filter(None, [fed]), axis=2), list[Value]()
        for depth, cell in enumerate(decoder.cells):
            new += cell_step(g, cell, x, cells[depth * count : (depth + 1) * count])
            x = new[-count]
        if decoder.scoring:
            scores = self._scores(g, x, before)
            weights = g("Where", self._mask, g("Softmax", scores, axis=2), 0.0)
            both = g("Concat", x, g("MatMul", weights, self._memory), axis=2)
            x = g("Tanh", affine(g, both, decoder.combine))
            new += [x] * decoder.input_feeding + [weights] * decoder.monotonic
        logits = affine(g, x, decoder.projection)
        if not runs:
            return logits, new
        bias, gain = g.many("Split", 2, affine(g, x, decoder.copier.gates), axis=2)
        copied = g("Sum", g("LogSoftmax", scores, axis=2), bias, g("Mul", gain, follows))
        return self._by_id(g, logits, g("Where", self._mask, copied, NEVER)), [*new, runs]

    def _scores(self, g: Graph, h: Value, before: Any) -> Value:
        attention = self._decoder.attention
        if attention.scoring == "luong":
            products = g("MatMul", h, g("Transpose", self._keys, perm=[0, 2, 1]))
            scores = g("Mul", products, attention.units**-0.5)
        else:
            queries = g("Unsqueeze", g("MatMul", h, attention.query_kernel), [2])
            mixed = g("Tanh", g("Add", queries, g("Unsqueeze", self._keys, [1])))
            scores = g("Squeeze", g("MatMul", mixed, attention.vector), [3])
        if before:
            mix = g("Add", g("MatMul", h, attention.move_kernel), attention.move_bias)
            prior: Any = ELSEWHERE
            for share in g.many("Split", MOVES, g("Softmax", mix, axis=2), axis=2):
                prior = g("Add", prior, g("Mul", share, before))
                before = _shifted_right(g, before)
            scores = g("Add", scores, g("Log", prior))
        return g("Where", self._mask, scores, IMPOSSIBLE)

    def _by_id(self, g: Graph, generated: Value, copied: Value) -> Value:
        top = g("Max", *(g("ReduceMax", each, axes=[2]) for each in (generated, copied)))
        generated, copied = (g("Exp", g("Sub", each, top)) for each in (generated, copied))
        weights = g("Concat", generated, g("Mul", copied, 0.0), axis=2)
        slots = g("Expand", g("Max", self._copies, 0), g("Shape", copied))
        weights = g("ScatterElements", weights, slots, copied, axis=2, reduction="add")
        return g("Max", g("Log", weights), IMPOSSIBLE)


def _shifted_right(g: Graph, x: Value) -> Value:
    return g("Slice", g("Pad", x, [0, 0, 1, 0, 0, 0]), [0], [-1], [2])
