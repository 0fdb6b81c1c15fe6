"""Stock Keras layers with right masks: with a plain CRF, or with that of tensorflow-addons."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from benchmarks.contenders import harness
from benchmarks.contenders.harness import EMBEDDING, TAGS, UNITS, VOCAB, Batch
from benchmarks.contenders.keras_fit import fitting


def plain_log_likelihood(emissions: Any, tags: Any, mask: Any, transitions: Any) -> Any:
    real = tf.cast(mask, "float32")
    path = tf.reduce_sum(tf.gather(emissions, tags, batch_dims=2) * real, 1)
    moves = tf.gather(tf.reshape(transitions, [-1]), tags[:, :-1] * TAGS + tags[:, 1:])

    def step(alpha: Any, now: Any) -> Any:
        moved = tf.reduce_logsumexp(alpha[:, :, None] + transitions, 1) + now[0]
        return tf.where(now[1][:, None], moved, alpha)

    steps = (
        tf.transpose(emissions, [1, 0, 2]),
        tf.transpose(mask & (tf.range(tf.shape(mask)[1]) > 0)),
    )
    log_z = tf.reduce_logsumexp(tf.scan(step, steps, emissions[:, 0])[-1], 1)
    return path + tf.reduce_sum(moves * real[:, 1:], 1) - log_z


def addons_log_likelihood(emissions: Any, tags: Any, mask: Any, transitions: Any) -> Any:
    import tensorflow_addons as tfa

    lengths = tf.math.count_nonzero(mask, 1)
    return tfa.text.crf_log_likelihood(emissions, tags, lengths, transitions)[0]


class Tagger(keras.Model):
    def __init__(self, log_likelihood: Callable[..., Any]) -> None:
        super().__init__()
        self.log_likelihood = log_likelihood
        self.embedding, self.dense = (
            keras.layers.Embedding(VOCAB, EMBEDDING),
            keras.layers.Dense(TAGS),
        )
        self.lstms = [keras.layers.LSTM(UNITS, return_sequences=True) for _ in range(4)]
        self.transitions = self.add_weight(name="transitions", shape=(TAGS, TAGS))

    def call(self, ids: Any) -> Any:
        x, mask = self.embedding(ids), ids > 0
        lengths = tf.math.count_nonzero(mask, 1)
        forward, backward = x, tf.reverse_sequence(x, lengths, 1)
        for depth in range(2):
            forward = self.lstms[depth](forward, mask=mask)
            backward = self.lstms[2 + depth](backward, mask=mask)
        return self.dense(tf.concat([forward, tf.reverse_sequence(backward, lengths, 1)], 2))

    def compute_loss(
        self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None
    ) -> Any:
        return -tf.reduce_mean(self.log_likelihood(y_pred, y, x > 0, self.transitions))


def train(log_likelihood: Callable[..., Any], batches: Sequence[Batch]) -> Callable[[], Any]:
    model = Tagger(log_likelihood)
    model(tf.constant(batches[0][0]))
    model.compile("adam")
    return fitting(model, batches)


def gru(batches: Sequence[Batch]) -> Callable[[], Any]:
    ids = keras.Input((None,), dtype="int32")
    x = keras.layers.Embedding(VOCAB, EMBEDDING, mask_zero=True)(ids)
    x = keras.layers.Bidirectional(keras.layers.GRU(UNITS))(x)
    model = keras.Model(ids, keras.layers.Dense(TAGS, activation="softmax")(x))
    model.compile("adam", "sparse_categorical_crossentropy")
    return fitting(model, [(x, y[:, 0]) for x, y in batches])


if __name__ == "__main__":
    harness.main(
        {
            "train": lambda batches: train(plain_log_likelihood, batches),
            "addons": lambda batches: train(addons_log_likelihood, batches),
            "gru": gru,
        }
    )
