"""A functional Keras model as an ONNX model, one layer at a time."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import tree
from onnx import helper

from rnnzoo.errors import UserError
from rnnzoo.exporting.onnx.graph import FLOAT, OPSET, Graph, Output, unpacked
from rnnzoo.exporting.onnx.layers.table import converter_for
from rnnzoo.exporting.onnx.layers.tokens import LARGE_TABLE
from rnnzoo.exporting.onnx.streaming import StreamState
from rnnzoo.models.assembly import all_layers
from rnnzoo.models.classifier import output_name
from rnnzoo.models.introspection import layers_by_name, recipe_of
from rnnzoo.models.language_model import LanguageModel
from rnnzoo.models.streaming import state_parts, why_no_step

PRODUCER = "rnnzoo"

_IR_VERSION = 8  # The one of this opset, so that older runtimes open the file.


def _converted(g: Graph, model: keras.Model, arguments: Any) -> list[Any]:
    """Follow the wiring in a model's config, and convert each layer by its type."""
    config = model.get_config()
    if "output_layers" not in config:
        raise UserError("ONNX export needs a functional model. Give a folder, for a SavedModel.")
    pairs = zip(_references(config["input_layers"]), tree.flatten(arguments), strict=True)
    values: dict[tuple[str, int], list[Any]] = {(name, 0): [x] for (name, *_), x in pairs}
    layers = layers_by_name(model)
    calls = [
        (each, *call) for each in config["layers"] for call in enumerate(each["inbound_nodes"])
    ]
    while calls:
        # A shared layer's later call may read layers that are listed after it.
        ready = (place for place, call in enumerate(calls) if _sources(call[2]) <= values.keys())
        entry, number, node = calls.pop(next(ready, 0))
        args, kwargs = _resolved(node["args"], values), _resolved(node["kwargs"], values)
        kwargs.pop("training", None)
        # An operation such as `keras.ops.not_equal` is known only by its class's name.
        layer = layers.get(entry["name"], entry["class_name"])
        if isinstance(layer, keras.Model):
            values[entry["name"], number] = _converted(g, layer, args[0])
        else:
            values[entry["name"], number] = [converter_for(layer)(g, layer, *args, **kwargs)]
    name, number, _ = next(_references(config["output_layers"]))
    # Keras counts a nested model's calls from 1 here, and from 0 in the calls' arguments.
    return values[name, number - isinstance(layers.get(name), keras.Model)]


def to_onnx(model: keras.Model, int8: bool) -> Any:
    for layer in all_layers(model):  # Report an unsupported layer before any other error.
        if not isinstance(layer, keras.layers.InputLayer):
            converter_for(layer)
    g, symbols = Graph(int8=int8), model.inputs
    if not why_no_step(model):
        g.stream = StreamState(g, state_parts(model), symbols[0].name)
    outputs = _converted(g, model, [symbol.name for symbol in symbols])
    if isinstance(model, LanguageModel):
        real = g.column(g.differs(symbols[0].name, np.int32(0)))
        outputs = [g("Where", real, g("Softmax", outputs[0]), 0.0)]
    if not isinstance(outputs[0], dict):
        key = output_name(model)
        outputs = [{key: Output(unpacked(outputs[0]), FLOAT, _shape(model.output))}]
    dtypes = (helper.np_dtype_to_tensor_dtype(np.dtype(symbol.dtype)) for symbol in symbols)
    inputs = [
        helper.make_tensor_value_info(symbol.name, dtype, _shape(symbol))
        for symbol, dtype in zip(symbols, dtypes, strict=True)
    ]
    if g.stream:
        inputs.append(g.stream.declared_input())
        outputs[0]["next_state"] = g.stream.output()
    return make_model(g, recipe_of(model).name or model.name, inputs, outputs[0])


def make_model(g: Graph, name: str, inputs: list[Any], outputs: dict[str, Output]) -> Any:
    """The ONNX model of a graph."""
    if g.int8 and not g.has_int8:
        raise UserError(f"int8 would change nothing: {_why_no_int8(g)}. Export without it.")
    for key, output in outputs.items():
        g.output(key, output.value)
    declared = [
        helper.make_tensor_value_info(key, each.kind, each.shape) for key, each in outputs.items()
    ]
    opsets = [helper.make_opsetid("", OPSET)] + [helper.make_opsetid("com.microsoft", 1)] * g.int8
    needed = {*outputs, *(each.name for each in inputs)}
    nodes = _needed_nodes(g.nodes, needed)
    constants = [each for each in g.constants if each.name in needed]
    return helper.make_model(
        helper.make_graph(nodes, name, inputs, declared, constants),
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name=PRODUCER,
    )


def _needed_nodes(nodes: Any, needed: set[str]) -> list[Any]:
    """Drop dead nodes, such as a stack's unused last states. `needed` gains what the rest read."""
    kept = []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            kept.append(node)
            needed.update(_reads(node))
    return kept[::-1]


def _reads(node: Any) -> list[str]:
    inner = (each for attribute in node.attribute for each in attribute.g.node)
    return [*node.input, *(name for each in inner for name in _reads(each))]


def _why_no_int8(g: Graph) -> str:
    others = f"transformer or float32 word table of over {LARGE_TABLE:,} rows"
    if any(node.op_type == "LSTM" for node in g.nodes):
        return (
            "this model's LSTM needs float32, since its input or first state has no fixed range "
            f"(readings have none), and it has no {others}"
        )
    return f"this model has no LSTM without layer_norm, {others}"


def _shape(symbol: Any) -> list[Any]:
    is_by_token = symbol.name not in ("pieces", "piece_words", "ngrams", "ngram_weights")
    free = ["batch", "time" if is_by_token else f"{symbol.name}_1", f"{symbol.name}_2"]
    return [size or axis for size, axis in zip(symbol.shape, free, strict=False)]


def _resolved(argument: Any, values: dict[tuple[str, int], list[Any]]) -> Any:
    """Replace each tensor of a saved call by its value in the graph."""
    if isinstance(argument, list | tuple):
        return [_resolved(each, values) for each in argument]
    if not isinstance(argument, dict):
        return argument
    if argument.get("class_name") == "__keras_tensor__":
        name, number, index = argument["config"]["keras_history"]
        return values[name, number][index]
    return {key: _resolved(each, values) for key, each in argument.items()}


def _sources(argument: Any) -> set[tuple[str, int]]:
    """The calls whose outputs a saved call reads."""
    if isinstance(argument, dict) and argument.get("class_name") == "__keras_tensor__":
        return {tuple(argument["config"]["keras_history"][:2])}
    parts = argument.values() if isinstance(argument, dict) else argument
    is_nested = isinstance(argument, dict | list | tuple)
    return set().union(*map(_sources, parts)) if is_nested else set()


def _references(outputs: Any) -> Iterator[tuple[str, int, int]]:
    if isinstance(outputs, dict):
        outputs = [outputs[key] for key in sorted(outputs)]  # The order of `tree.flatten`.
    if isinstance(outputs[0], str):
        yield tuple(outputs)
    else:
        yield from (reference for each in outputs for reference in _references(each))
