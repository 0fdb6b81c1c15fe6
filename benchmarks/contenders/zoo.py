"""rnnzoo, through `build` and `fit`, and through the loop of `rnnzoo train`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
import numpy as np

import rnnzoo
from benchmarks.contenders import harness
from benchmarks.contenders.harness import Batch
from benchmarks.contenders.keras_fit import fitting
from rnnzoo.nn.replicas import Replicas
from rnnzoo.registry import entry_of
from rnnzoo.training.fitting import Job
from rnnzoo.training.loop import Loop
from rnnzoo.training.preparing import prepare
from rnnzoo.training.settings import run_settings

CRF = "stacked_bilstm_crf"
SIZES = {"vocab_size": harness.VOCAB, "embedding_dim": harness.EMBEDDING, "units": harness.UNITS}
SIZES |= {"dropout": 0.0}


def tagger(**more: Any) -> keras.Model:
    return rnnzoo.build(CRF, num_tags=harness.TAGS, **SIZES, **more)


def padded(batches: Sequence[Batch]) -> Callable[[], Any]:
    """The same batches, which `fit` cuts from one array as wide as the longest row."""
    model, width = tagger(), max(x.shape[1] for x, _ in batches)
    x, y = (
        np.concatenate([np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in parts])
        for parts in zip(*batches, strict=True)
    )
    return lambda: model.fit(x, y, shuffle=False, verbose=0)


def default(batches: Sequence[Batch]) -> Callable[[], Any]:
    sizes = {"char_vocab_size": harness.CHARS, "num_casings": harness.CASINGS}
    model = rnnzoo.build(CRF, vocab_size=harness.VOCAB, num_tags=harness.TAGS, **sizes)
    names = ("tokens", "chars", "casing")
    return fitting(
        model, [(dict(zip(names, [x, *more], strict=True)), y) for x, y, *more in batches]
    )


def command(batches: Sequence[Batch]) -> Callable[[], Any]:
    """An epoch of `rnnzoo train` on these sentences: making batches, steps, averaging weights."""
    examples = [
        ([f"w{word}" for word in words[words > 0]], [f"t{tag}" for tag in tags[words > 0]])
        for x, y in batches
        for words, tags in zip(x, y, strict=True)
    ]
    words_alone = {"characters": False, "casing": False, "recase": 0, "dropout": 0.0}
    entry, data = entry_of(CRF), {"train": examples, "dev": examples[:1], "epochs": 1000}
    settings, hparams = run_settings([entry], data | words_alone)
    job = Job(prepare(settings, [entry]), entry, hparams, Replicas())
    loop = Loop(job.prepared, job.new_pipeline(), job.replicas, None, ())

    def one_pass() -> None:
        loop._train_epoch()
        loop.progress.epoch, loop.progress.batch = loop.progress.epoch + 1, 0

    return one_pass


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
            "padded": padded,
            "default": default,
            "command": command,
            "gru": gru,
            "tag": tag,
            "beam": beam,
            **{f"crf{count}": partial(crf, count) for count in (17, 72, 400)},
        }
    )
