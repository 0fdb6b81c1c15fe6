"""A classifier or tagger of the zoo as an ONNX model."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops, tree
from onnx import TensorProto, helper

from rnnzoo.exporting import onnx_recurrent
from rnnzoo.exporting.onnx_graph import OPSET, Graph, Packing, Value
from rnnzoo.exporting.onnx_recurrent import activated, affine
from rnnzoo.layers.pooling import Concatenation
from rnnzoo.models.classifier import Regressor
from rnnzoo.models.tagger import Tagger

_IR_VERSION = 8  # The one of this opset, so that older runtimes open the file.
_Output = tuple[Any, int, list[Any]]  # A value, its type and its shape.


def to_onnx(model: keras.Model) -> Any:
    """Translate a model that one of the zoo's own builders made, going by its layers' names."""
    g, layers = Graph(), {layer.name: layer for layer in model.layers}
    x = _token_features(g, layers) if "embedding" in layers else "readings"
    if "mask" in layers:
        mask = _mask(g, layers)
        packing = Packing(g, mask)
        x = packing.pack(x)
        if "embedding" not in layers:  # A reading that marks padding may be NaN.
            x = g("Where", packing.mask, x, 0.0)
    if "encoder" in layers:
        x = onnx_recurrent.stack(g, x, packing, layers["encoder"])
    if isinstance(model, Tagger):
        outputs = _tags(g, x, packing, layers["head"])
        outputs["mask"] = (mask, TensorProto.BOOL, ["batch", "time"])
    else:
        x = _pooled(g, x, packing, layers["pooling"]) if "pooling" in layers else x
        name = "outputs" if isinstance(model, Regressor) else "probabilities"
        outputs = {name: (_dense(g, x, layers), TensorProto.FLOAT, ["batch", layers["head"].units])}
    for name, (value, _, _) in outputs.items():
        g.output(name, value)
    inputs = [
        helper.make_tensor_value_info(
            symbol.name,
            helper.np_dtype_to_tensor_dtype(np.dtype(symbol.dtype)),
            [
                size or axis
                for size, axis in zip(symbol.shape, ("batch", "time", "letters"), strict=False)
            ],
        )
        for symbol in tree.flatten(model.input)
    ]
    declared = [helper.make_tensor_value_info(name, *rest) for name, (_, *rest) in outputs.items()]
    return helper.make_model(
        helper.make_graph(g.nodes, model.recipe.name, inputs, declared, g.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="rnnzoo",
    )


def _looked_up(g: Graph, table: np.ndarray, ids: Value) -> Value:
    """ONNX would count a negative id from the end. It is moved past the end, which is an error."""
    return g("Gather", table, g("Where", g("Less", ids, np.int32(0)), np.int32(len(table)), ids))


def _token_features(g: Graph, layers: dict[str, Any]) -> Value:
    parts = [_looked_up(g, layers["embedding"].embeddings.numpy(), "tokens")]
    if "char_encoder" in layers:
        parts.append(_spelling(g, layers["char_encoder"]))
    for name, ids in (("case_embedding", "casing"), ("fixed_vectors", "vectors")):
        if name in layers:
            parts.append(_looked_up(g, layers[name].embeddings.numpy(), ids))
    return g("Concat", *parts, axis=2)


def _spelling(g: Graph, layer: Any) -> Value:
    table = layer.table.numpy() * (np.arange(layer.vocab_size) > 0)[:, None]
    # One more word of padding keeps the convolution's batch from being empty.
    words = g("Pad", g("Flatten", "chars", axis=2), [0, 0, 1, 0])
    vectors = g("Transpose", _looked_up(g, table, words), perm=[0, 2, 1])
    features = g("Conv", vectors, layer.kernel.numpy().T, layer.bias, pads=[layer.width // 2] * 2)
    floor = g("Where", g("Unsqueeze", g("Greater", words, np.int32(0)), [1]), 0.0, -1e30)
    pooled = g("ReduceMax", g("Add", features, floor), axes=[2], keepdims=0)
    pooled = g("Where", g("Greater", pooled, -1e29), g("Tanh", pooled), 0.0)
    shape = g("Concat", g("Shape", "chars", end=2), [layer.filters], axis=0)
    return g("Reshape", g("Slice", pooled, [0], [-1], [0]), shape, allowzero=1)


def _mask(g: Graph, layers: dict[str, Any]) -> Value:
    if "embedding" in layers:
        return g("Not", g("Equal", "tokens", np.int32(0)))
    value = layers["mask"].mask_value
    if value is None:
        return g("Expand", True, g("Shape", "readings", end=2))
    pads = g("IsNaN", "readings") if math.isnan(value) else g("Equal", "readings", float(value))
    return g("Greater", g("ReduceMax", g("Where", pads, 0.0, 1.0), axes=[2], keepdims=0), 0.0)


def _pooled(g: Graph, x: Value, packing: Packing, layer: Any) -> Value:
    x = g("Where", packing.mask, x, 0.0)
    if isinstance(layer, Concatenation):
        # Looking the lengths up in a table that ends at the limit makes a longer row an error.
        nothing = g("Gather", np.zeros((layer.length + 1, 1)), packing.lengths)
        x = g("Slice", g("Pad", x, [0, 0, 0, layer.length, 0, 0]), [0], [layer.length], [0])
        return g("Add", g("Flatten", g.swap(x), axis=1), nothing)
    first = g("Slice", x, [0], [1], [0])
    if layer.mode == "max":
        return g("ReduceMax", g("Where", packing.mask, x, first), axes=[0], keepdims=0)
    if layer.mode == "mean":
        counts = g("Max", g.column(g("Cast", packing.lengths, to=TensorProto.FLOAT)), 1.0)
        return g("Div", g("ReduceSum", x, [0], keepdims=0), counts)
    last = g("ReduceSum", g("Where", packing.is_last, x, 0.0), [0], keepdims=0)
    if not layer.bidirectional:
        return last
    is_forward = np.arange(layer.output.shape[-1]) < layer.output.shape[-1] // 2
    return g("Where", is_forward, last, g("Squeeze", first, [0]))


def _dense(g: Graph, x: Value, layers: dict[str, Any]) -> Value:
    for depth in range(sum(name.startswith("hidden_") for name in layers)):
        x = activated(g, affine(g, x, layers[f"hidden_{depth}"]), layers[f"activation_{depth}"])
    operators = {"softmax": "Softmax", "sigmoid": "Sigmoid", "linear": "Identity"}
    return g(operators[layers["head"].activation.__name__], affine(g, x, layers["head"]))


def _tags(g: Graph, x: Value, packing: Packing, head: Any) -> dict[str, _Output]:
    """The best tags, and the scores that `rnnzoo.crf` needs for probabilities."""
    scores = affine(g, x, head)
    moves = {key: ops.convert_to_numpy(value) for key, value in head.constrained_moves().items()}
    tags = _viterbi(g, scores, packing, **moves) if moves else g("ArgMax", scores, axis=2)
    tags = packing.unpack(g("Cast", tags, to=TensorProto.INT32), np.int32(-1))
    shape = ["batch", "time", head.num_tags]
    return {
        "tags": (g("Squeeze", tags, [2]), TensorProto.INT32, shape[:2]),
        head.scores_key: (packing.unpack(scores, 0.0), TensorProto.FLOAT, shape),
        **{key: (value, TensorProto.FLOAT, list(value.shape)) for key, value in moves.items()},
    }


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

    def backward(body: Graph, after: Value, best: Value, goes_on: Value) -> tuple[Value, Value]:
        into = body("Mul", body("Gather", transitions.T, after), goes_on)
        tag = body("ArgMax", body("Add", best, into), axis=1, keepdims=0)
        return tag, tag

    # As `(to, from, batch)`, the forward step's sum and maximum run over long rows of memory.
    moves = g("Expand", transitions.T[:, :, None], packing.batch)
    zeros = g.zeros(packing.batch, len(transitions))
    bests = g.scan(forward, g("Transpose", zeros), [g("Transpose", scores, perm=[0, 2, 1])])
    inputs = [g("Transpose", bests, perm=[0, 2, 1]), g("Where", packing.has_next, 1.0, 0.0)]
    no_tag = g("Expand", 0, packing.batch)
    return g.column(g.scan(backward, no_tag, inputs, TensorProto.INT64, reverse=True))
