"""Runs tensorflow-addons, in an environment of its own: `addons_reference.py OUT.npz`."""

import sys

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa

found = {}
for case, (batch, time, count) in enumerate([(8, 1, 3), (6, 9, 5), (4, 40, 17)]):
    rng = np.random.default_rng(case)
    emissions = tf.constant(rng.normal(size=(batch, time, count)) * 3, tf.float32)
    transitions = tf.constant(rng.normal(size=(count, count)), tf.float32)
    tags, lengths = rng.integers(0, count, (batch, time)), rng.integers(1, time + 1, batch)
    with tf.GradientTape() as tape:
        tape.watch([emissions, transitions])
        likelihood, _ = tfa.text.crf_log_likelihood(emissions, tags, lengths, transitions)
    gradients = tape.gradient(likelihood, [emissions, transitions], unconnected_gradients="zero")
    paths, scores = tfa.text.crf_decode(emissions, transitions, lengths)
    values = [emissions, transitions, tags, lengths, likelihood, *gradients, paths, scores]
    found |= {f"function{case}_{n}": tf.convert_to_tensor(x).numpy() for n, x in enumerate(values)}

for case, (boundary, kernel) in enumerate([(True, True), (False, True), (True, False)]):
    rng = np.random.default_rng(case)
    tf.keras.utils.set_random_seed(case)
    x = rng.normal(size=(32, 9, 5)).astype("float32")
    lengths = rng.integers(1, 10, 32)
    mask, tags = tf.sequence_mask(lengths, 9), np.roll(x.argmax(2), 1, axis=1)
    layer = tfa.layers.CRF(5, use_boundary=boundary, use_kernel=kernel)
    optimizer = tf.keras.optimizers.Adam(0.1)
    for _ in range(8):
        with tf.GradientTape() as tape:
            _, potentials, counts, chain = layer(x, mask=mask)
            loss = -tfa.text.crf_log_likelihood(potentials, tags, counts, chain)[0]
        optimizer.minimize(loss, layer.trainable_weights, tape=tape)
    paths, potentials, counts, chain = layer(x, mask=mask)
    likelihood, _ = tfa.text.crf_log_likelihood(potentials, tags, counts, chain)
    values = [x, mask, tags, paths, likelihood, *layer.get_weights()]
    found |= {f"layer{case}_{n}": np.asarray(x) for n, x in enumerate(values)}

rng = np.random.default_rng(0)
x, mask = rng.normal(size=(4, 7, 3)).astype("float32"), tf.sequence_mask([7, 1, 4, 6], 7)
layers = [
    tf.keras.layers.Bidirectional(
        tf.keras.layers.RNN(tfa.rnn.LayerNormLSTMCell(5), return_sequences=True)
    )
    for _ in range(2)
]
layers[1](layers[0](x))
for weight in (*layers[0].weights, *layers[1].weights):
    weight.assign(rng.normal(size=weight.shape) * 0.5)
with tf.GradientTape() as tape:
    tape.watch(x := tf.constant(x))
    states = layers[1](layers[0](x, mask=mask), mask=mask)
    total = tf.reduce_sum(tf.sin(states))
saved = [weight for layer in layers for weight in layer.get_weights()]
values = [x, mask, states, tape.gradient(total, x), *saved]
found |= {f"cells_{n}": np.asarray(x) for n, x in enumerate(values)}

np.savez(sys.argv[1], **found)
