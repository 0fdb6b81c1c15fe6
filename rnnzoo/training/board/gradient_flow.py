"""How far back in a sequence the gradient reaches."""

from typing import Any

import keras
import numpy as np
from keras import tree

from rnnzoo.errors import UserError
from rnnzoo.layers.stack import RecurrentStack
from rnnzoo.models.base import as_arrays
from rnnzoo.nn import backend


def gradient_flow(model: keras.Model, x: Any, y: Any) -> np.ndarray:
    """The size of the gradient that reaches step i from the loss at step k, for each k - i.

    k is each row's last real step. The loss's gradient on the recurrent stack's states at k is
    carried back to the stack's input at every earlier step. Element d of the result is the mean
    Euclidean norm at d real steps before k, over the rows that are long enough.

    Args:
        model: A compiled model with a recurrent stack, on the TensorFlow backend.
        x: A batch of its inputs.
        y: Their labels.
    """
    stack = next((layer for layer in model.layers if isinstance(layer, RecurrentStack)), None)
    if stack is None or backend.NAME != "tensorflow":
        raise UserError("gradient_flow needs a model with a recurrent stack, on TensorFlow.")
    import tensorflow as tf

    x = tree.map_structure(tf.constant, as_arrays(x, model.input))
    probe = keras.Model(model.input, [tree.flatten(stack.input)[0], stack.output, model.output])
    with tf.GradientTape(persistent=True) as tape:
        # Watching inputs and frozen weights too puts the stack's input on the tape in any model.
        sources = [*tree.flatten(x), *(variable.value for variable in model.weights)]
        tape.watch([source for source in sources if source.dtype.is_floating])
        inputs, states, outputs = probe(x, training=False)
        loss = model.compute_loss(x, tf.constant(np.asarray(y)), outputs)
    states = tree.flatten(states)
    real = np.any(states[0].numpy() != 0, axis=2)  # The stack writes zeros under padding.
    distances = np.cumsum(real[:, ::-1], axis=1)[:, ::-1] - 1
    seeds = tape.gradient(loss, states, unconnected_gradients="zero")
    seeds[0] = tf.convert_to_tensor(seeds[0]) * (real & (distances == 0))[..., None]
    gradient = tf.convert_to_tensor(tape.gradient(states, inputs, output_gradients=seeds))
    norms = np.linalg.norm(gradient.numpy().astype("float64"), axis=2) * len(real)
    return np.bincount(distances[real], norms[real]) / np.bincount(distances[real])
