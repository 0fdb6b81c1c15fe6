"""rnnzoo, through `build` and `fit`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras

import rnnzoo
from benchmarks.contenders import harness
from benchmarks.contenders.harness import Batch
from benchmarks.contenders.keras_fit import fitting

SIZES = {"vocab_size": harness.VOCAB, "embedding_dim": harness.EMBEDDING, "units": harness.UNITS}
SIZES |= {"dropout": 0.0}


def tagger(**more: Any) -> keras.Model:
    return rnnzoo.build("stacked_bilstm_crf", num_tags=harness.TAGS, **SIZES, **more)


def gru(batches: Sequence[Batch]) -> Callable[[], Any]:
    model = rnnzoo.build("bigru", num_classes=harness.TAGS, **SIZES)
    return fitting(model, [(x, y[:, 0]) for x, y in batches])


def tag(batches: Sequence[Batch]) -> Callable[[], Any]:
    model = tagger()
    return lambda: [model.decode(x) for x, _ in batches]


def crf(count: int, batches: Sequence[Batch]) -> Callable[[], Any]:
    import tensorflow as tf

    weights = [
        tf.Variable(tf.random.normal(shape, stddev=0.1))
        for shape in ([count] * 2, [count], [count])
    ]
    specs = [([None, None, count], "float32"), ([None, None], "int64"), ([None, None], "bool")]

    @tf.function(input_signature=[tf.TensorSpec(*spec) for spec in specs], autograph=False)
    def step(emissions: Any, tags: Any, mask: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(emissions)
            ends = {"start": weights[1], "end": weights[2]}
            loss = -tf.reduce_sum(
                rnnzoo.crf.log_likelihood(emissions, tags, weights[0], mask, **ends)
            )
        return loss, tape.gradient(loss, [emissions, *weights])

    inputs = tf.nest.map_structure(tf.constant, harness.emissions_for(batches, count))
    return lambda: [step(*each) for each in inputs]


def beam(batches: Sequence[Batch]) -> Callable[[], Any]:
    model = rnnzoo.build(
        "attention_seq2seq", target_vocab_size=harness.TARGET_VOCAB, num_layers=1, **SIZES
    )
    return lambda: [model.generate(x, harness.BEAM, harness.BEAM_STEPS - 1) for x, _ in batches]


if __name__ == "__main__":
    harness.main(
        {
            "train": lambda batches: fitting(tagger(), batches),
            "train_dense": lambda batches: fitting(tagger(lazy_embeddings=False), batches),
            "gru": gru,
            "tag": tag,
            "beam": beam,
            **{f"crf{count}": partial(crf, count) for count in (17, 72, 400)},
        }
    )
