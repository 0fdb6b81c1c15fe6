"""Each type of layer in ONNX's operators. A new type is one function and one row of the table."""

import math
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from onnx import TensorProto

from rnnzoo.errors import UserError
from rnnzoo.exporting.onnx.graph import Graph, Packing, Value, unpacked
from rnnzoo.exporting.onnx.layers import frozen, keras_layers, recurrent, tags, tokens, transformer
from rnnzoo.layers.characters import CharacterEncoder
from rnnzoo.layers.crf import StackedBiLSTMCRF, TagHead
from rnnzoo.layers.frozen.ngram_ensemble import Blend, NgramScores, UnitMean
from rnnzoo.layers.frozen.subwords import SubwordMean
from rnnzoo.layers.frozen.transformer import TransformerEncoder
from rnnzoo.layers.inputs import Beside, PaddingMask, TokenEmbedding
from rnnzoo.layers.pooling import Concatenation, Pooling
from rnnzoo.layers.scaling import ReadingScaling, TargetScaling
from rnnzoo.layers.stack import RecurrentStack


def converter_for(layer: Any) -> Callable[..., Any]:
    """The function of `(graph, layer, *arguments of its call)` that adds a layer's operators."""
    for kind in [layer] if isinstance(layer, str) else type(layer).__mro__:
        if kind in _CONVERTERS:
            return _CONVERTERS[kind]
    name = layer if isinstance(layer, str) else type(layer).__name__
    raise UserError(f"ONNX export does not cover {name} layers. Give a folder, for a SavedModel.")


def _mask(g: Graph, layer: PaddingMask, x: Value) -> Value:
    mask = _real_steps(g, layer, x)
    if g.stream:
        g.stream.count = g("ReduceSum", g.floats(mask), [1])
    return mask


def _real_steps(g: Graph, layer: PaddingMask, x: Value) -> Value:
    if layer.mask_value is None:
        return g("Expand", True, g("Shape", x, end=2))
    if len(layer.input.shape) == 2:
        return g.differs(x, np.array(layer.mask_value, layer.input.dtype))
    value = float(layer.mask_value)
    pads = g("IsNaN", x) if math.isnan(value) else g("Equal", x, value)
    return g("Greater", g("ReduceMax", g("Where", pads, 0.0, 1.0), axes=[2], keepdims=0), 0.0)


def _not_equal(g: Graph, _: str, x: Value, other: Any) -> Value:
    return g.differs(*(g("Cast", each, to=TensorProto.DOUBLE) for each in (x, other)))


def _concatenation(g: Graph, layer: Concatenation, x: Any, mask: Value) -> Value:
    x, packing = g.packed(x, mask)
    # Looking the lengths up in a table that ends at the limit makes a longer row an error.
    nothing = g("Gather", np.zeros((layer.length + 1, 1)), packing.lengths)
    x = g("Pad", g("Where", packing.mask, x, 0.0), [0, 0, 0, layer.length, 0, 0])
    return g("Add", g("Flatten", g.swap(g("Slice", x, [0], [layer.length], [0])), axis=1), nothing)


def _beside(g: Graph, layer: Beside, inputs: list[Any]) -> Value:
    x, numbers = map(unpacked, inputs)
    if len(layer.output.shape) == 3:
        steps = g("Concat", g("Shape", x, end=2), [1], axis=0)
        numbers = g("Expand", g("Unsqueeze", numbers, [1]), steps)
    return g("Concat", x, numbers, axis=-1)


def _reading_scaling(g: Graph, layer: ReadingScaling, x: Value, mask: Value | None = None) -> Value:
    x = x if mask is None else g("Where", g.column(mask), x, 0.0)
    x = g.checked(x, g("Or", g("IsNaN", x), g("IsInf", x)))
    return g("Div", g("Sub", x, layer.mean), layer.deviation)


def _target_scaling(g: Graph, layer: TargetScaling, x: Value, latest: Value | None = None) -> Value:
    y = g("Add", g("Mul", x, layer.deviation), layer.mean)
    if latest is None:
        return y
    return g("Add", y, g("Mul", g("Gather", latest, layer.column, axis=1), layer.slope))


def _pooling(g: Graph, layer: Pooling, x: Any, mask: Value | None = None) -> Value:
    x, packing = g.packed(x, mask)
    x = g("Where", packing.mask, x, 0.0)
    if layer.mode != "attention":
        pooled = _pooled(g, layer, x, packing)
        return g.stream.pooled(layer.name, layer.mode, pooled) if g.stream else pooled
    scores = g("MatMul", g("Tanh", recurrent.affine(g, x, layer)), layer.query)
    scores = g("Where", packing.mask, scores, -1e30)
    pooled = g("ReduceSum", g("Mul", x, g("Softmax", scores, axis=0)), [0], keepdims=0)
    if not g.stream:
        return pooled
    state = g("Concat", pooled, g("ReduceLogSumExp", scores, axes=[0], keepdims=0), axis=1)
    return g("Slice", g.stream.pooled(layer.name, layer.mode, state), [0], [-1], [1])


def _pooled(g: Graph, layer: Pooling, x: Value, packing: Packing) -> Value:
    first = g("Slice", x, [0], [1], [0])
    if layer.mode == "max":
        return g("ReduceMax", g("Where", packing.mask, x, first), axes=[0], keepdims=0)
    if layer.mode == "mean":
        counts = g("Max", g.column(g.floats(packing.lengths)), 1.0)
        return g("Div", g("ReduceSum", x, [0], keepdims=0), counts)
    last = g("ReduceSum", g("Where", packing.is_last, x, 0.0), [0], keepdims=0)
    if not layer.bidirectional:
        return last
    is_forward = np.arange(layer.output.shape[-1]) < layer.output.shape[-1] // 2
    return g("Where", is_forward, last, g("Squeeze", first, [0]))


def _stacked_crf(g: Graph, layer: StackedBiLSTMCRF, x: Any, mask: Value | None = None) -> Any:
    return tags.head(g, layer.crf, recurrent.stack(g, layer.encoder, x, mask), mask)


_CONVERTERS: dict[Any, Callable[..., Any]] = {
    "NotEqual": _not_equal,
    Beside: _beside,
    Blend: frozen.blend,
    NgramScores: frozen.ngram_scores,
    SubwordMean: frozen.subword_mean,
    TransformerEncoder: transformer.transformer,
    UnitMean: frozen.unit_mean,
    CharacterEncoder: tokens.character_encoder,
    Concatenation: _concatenation,
    PaddingMask: _mask,
    Pooling: _pooling,
    ReadingScaling: _reading_scaling,
    TargetScaling: _target_scaling,
    RecurrentStack: recurrent.stack,
    StackedBiLSTMCRF: _stacked_crf,
    TagHead: tags.head,
    TokenEmbedding: tokens.embedding,
    keras.layers.Embedding: tokens.embedding,
    **keras_layers.CONVERTERS,
}
