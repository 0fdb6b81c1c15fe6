from typing import Annotated

import keras
import numpy as np
import pytest
from pydantic import Field

import rnnzoo
from rnnzoo import registry

CLASSES = {"vocab_size": 9, "num_classes": 2}


def test_the_names():
    cells = ["rnn", "lstm", "gru", "birnn", "bilstm", "bigru"]
    others = ["slp", "mlp", "bilstm_crf", "stacked_bilstm_crf", "seq2seq", "attention_seq2seq"]
    others += ["mingru", "slstm", "language_model"]
    assert sorted(rnnzoo.list_models()) == sorted(cells + [f"stacked_{c}" for c in cells] + others)


@pytest.mark.parametrize(
    ("name", "hparams", "message"),
    [
        ("bilstm-crf", {}, "Did you mean 'bilstm_crf'"),
        ("lstm", CLASSES | {"unit": 3}, "Did you mean 'units'"),
        (
            "lstm",
            CLASSES | {"dropout": 1.5},
            "dropout must be a number, at least 0 and below 1, got 1.5",
        ),
        ("lstm", CLASSES | {"units": True}, "units must be a whole number"),
        ("lstm", CLASSES | {"cell": "gru"}, "fixes cell='lstm', got 'gru'. Use 'gru'"),
        ("lstm", CLASSES | {"num_layers": 2}, "Use 'stacked_lstm'"),
        ("lstm", CLASSES | {"activation": "relu"}, "only with cell='rnn'"),
        ("mingru", CLASSES | {"recurrent_dropout": 0.1}, "a cell other than mingru"),
        ("rnn", CLASSES | {"activation": "rellu"}, "Did you mean 'relu'"),
        ("bilstm", CLASSES | {"stacking": "separate"}, "num_layers of 2 or more"),
        ("gru", {"vocab_size": 9, "num_classes": 0}, "at least 1"),
        ("gru", {"vocab_size": 9}, "exactly one of num_classes, num_tags, num_outputs"),
        ("gru", CLASSES | {"input_dim": 3}, "exactly one of vocab_size, input_dim"),
        ("gru", CLASSES | {"mask_value": 0.0}, "only with input_dim"),
        ("gru", CLASSES | {"freeze_embeddings": True}, "only with embeddings"),
        ("gru", CLASSES | {"embeddings": np.zeros((8, 3))}, r"must have shape .*\(9, 3\)"),
        ("gru", {"vocab_size": 9, "num_tags": 2, "pooling": "max"}, "no effect"),
        ("gru", {"vocab_size": 9, "num_tags": 2, "constraints": ["O"]}, "must describe 2 tags"),
        ("mlp", CLASSES, "needs sequence_length"),
        ("seq2seq", {"vocab_size": 9}, "target_vocab_size is needed"),
    ],
)
def test_a_mistake_names_the_mend(name, hparams, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.build(name, **hparams)


@pytest.mark.parametrize(
    ("name", "stacking"), [("stacked_bilstm", "interleaved"), ("stacked_bilstm_crf", "separate")]
)
def test_default_stackings(name, stacking):
    encoder = rnnzoo.build(name, vocab_size=np.int64(9), num_tags=2, units=2).get_layer("encoder")
    assert (encoder.stacking, encoder.num_layers) == (stacking, 2)


def test_a_users_builder_is_validated_tuned_and_trained(monkeypatch, tmp_path):
    import keras_tuner

    monkeypatch.setattr(registry, "_ENTRIES", dict(registry._ENTRIES))

    @rnnzoo.register("bag")
    def bag(
        vocab_size: int,
        num_classes: int,
        width: Annotated[int, Field(ge=1), rnnzoo.Search(4, 16)] = 8,
    ):
        layers = [keras.layers.Embedding(vocab_size, width, mask_zero=True)]
        layers += [
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dense(num_classes, "softmax"),
        ]
        model = keras.Sequential([keras.Input((None,), dtype="int32"), *layers])
        model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
        return model

    with pytest.raises(rnnzoo.UserError, match="Did you mean 'width'"):
        rnnzoo.build("bag", **CLASSES, widht=3)
    with pytest.raises(rnnzoo.UserError, match="at least 1"):
        rnnzoo.build("bag", **CLASSES, width=0)
    with pytest.raises(rnnzoo.UserError, match="taken"):
        rnnzoo.register("lstm")(bag)
    hp = keras_tuner.HyperParameters()
    rnnzoo.HyperModel("bag", **CLASSES).build(hp)
    assert hp.values == {"width": 8}
    examples = [(f"{word} film {n}", word) for n in range(20) for word in ("good", "bad")]
    rnnzoo.train("bag", train=examples, epochs=20, ngrams=False, verbose=False, out=tmp_path)
    pipeline = rnnzoo.load(tmp_path)
    assert [result.label for result in pipeline.predict(["bad", "good"])] == ["bad", "good"]
    assert all(result.probability > 0.9 for result in pipeline.predict(["bad", "good"]))
