"""Keras's own layers in ONNX's operators.

They also compute the padded steps, as in Keras, since a convolution may read those next.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import keras
import numpy as np

from rnnzoo.errors import UserError
from rnnzoo.exporting.onnx.graph import Graph, Packed, Value, unpacked
from rnnzoo.exporting.onnx.layers.recurrent import affine

_ACTIVATIONS = {
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "elu": "Elu",
    "softmax": "Softmax",
    "linear": "Identity",
}


def _refuse(what: str) -> UserError:
    return UserError(f"ONNX export does not cover {what}. Give a folder, for a SavedModel.")


def _activation(g: Graph, layer: keras.Layer, x: Value | Packed) -> Value:
    """An activation layer, or another layer's `activation`."""
    if isinstance(layer, keras.layers.PReLU):
        return g("PRelu", unpacked(x), layer.alpha)
    if isinstance(layer, keras.layers.LeakyReLU):
        return g("LeakyRelu", unpacked(x), alpha=layer.negative_slope)
    if (name := getattr(layer.activation, "__name__", "")) not in _ACTIVATIONS:
        raise _refuse(name)
    return g(_ACTIVATIONS[name], unpacked(x))


def _dense(g: Graph, layer: Any, x: Value | Packed) -> Value:
    return _activation(g, layer, affine(g, unpacked(x), layer))


def _concatenate(g: Graph, layer: Any, parts: list[Any], mask: Any = None) -> Value:
    joined = g("Concat", *map(unpacked, parts), axis=layer.axis)
    if layer.axis == -1 and all(part in g.bounds for part in parts):
        g.bounds[joined] = np.concatenate([g.bounds[part] for part in parts])
    return joined


def _add(g: Graph, layer: Any, parts: list[Any]) -> Value:
    return reduce(partial(g, "Add"), map(unpacked, parts))


def _layer_normalization(g: Graph, layer: Any, x: Value | Packed) -> Value:
    shape = layer.input.shape
    if layer.rms_scaling or np.ravel(layer.axis).tolist() not in ([-1], [len(shape) - 1]):
        raise _refuse("a LayerNormalization with rms_scaling, or over another axis than the last")
    gamma = np.ones(shape[-1]) if layer.gamma is None else layer.gamma
    beta = np.zeros(shape[-1]) if layer.beta is None else layer.beta
    return g("LayerNormalization", unpacked(x), gamma, beta, axis=-1, epsilon=layer.epsilon)


def _convolution(g: Graph, layer: Any, x: Value | Packed) -> Value:
    if layer.strides != (1,) or layer.data_format != "channels_last":
        raise _refuse("a Conv1D with strides, or with its channels first")
    reach = (layer.kernel_size[0] - 1) * layer.dilation_rate[0]
    pads = {"valid": [0, 0], "same": [reach // 2, reach - reach // 2], "causal": [reach, 0]}
    weights = [layer.kernel.numpy().T, *([layer.bias] if layer.use_bias else [])]
    options = {"pads": pads[layer.padding], "dilations": layer.dilation_rate, "group": layer.groups}
    convolved = g("Conv", g("Transpose", unpacked(x), perm=[0, 2, 1]), *weights, **options)
    return _activation(g, layer, g("Transpose", convolved, perm=[0, 2, 1]))


CONVERTERS: dict[Any, Callable[..., Any]] = {
    keras.layers.Activation: _activation,
    keras.layers.Add: _add,
    keras.layers.Concatenate: _concatenate,
    keras.layers.Conv1D: _convolution,
    keras.layers.Dense: _dense,
    keras.layers.Dropout: lambda g, layer, x: x,
    keras.layers.LayerNormalization: _layer_normalization,
    keras.layers.LeakyReLU: _activation,
    keras.layers.PReLU: _activation,
}
