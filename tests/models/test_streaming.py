"""`step`: any split of a sequence ends with the answer for the whole, in every export too."""

import numpy as np
import pytest

import rnnzoo
from rnnzoo.models.introspection import map_steps
from tests.keras_support import BACKEND, array

RNG = np.random.default_rng(0)
TAGS = {"num_tags": 3, "constraints": ["O", "B-X", "I-X"]}
READINGS = {"input_dim": 2, "mask_value": 0.0}


def built(name, **hparams):
    model = rnnzoo.build(name, units=4, **hparams)
    for weight in model.trainable_weights:
        weight.assign(RNG.normal(size=weight.shape))
    x = RNG.integers(1, 9, (5, 9)) * (RNG.random((5, 9)) < 0.7)
    x[1], x[2, :4], x[3, 4:] = 0, 0, 0
    if "num_features" in hparams:
        return model, {"tokens": x.astype("int32"), "features": RNG.normal(size=(5, 2))}
    if "input_dim" not in hparams:
        return model, x.astype("int32")
    x = (RNG.normal(50, 9, size=(5, 9, 2)) * (x > 0)[..., None]).astype("float32")
    if "num_outputs" in hparams:
        model.adapt(x[[0, 2, 4]], [row[row[:, 0] != 0][-1, 0] for row in x[[0, 2, 4]]])
    return model, x


def whole(model, x):
    return array(model.predictions(x, model(x)))


def steps(x, begin, end):
    return map_steps(lambda part: part[:, begin:end], x)


def assert_streams(step, model, x):
    state, begin = None, 0
    for end in (1, 4, 4, 9):
        found, state = step(steps(x, begin, end), state)
        wanted = whole(model, steps(x, 0, end))
        wanted = wanted[:, begin:] if model.has_step_labels else wanted
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)
        begin = end


@pytest.mark.parametrize(
    ("name", "hparams"),
    [
        ("stacked_lstm", {"vocab_size": 9, "num_classes": 3, "learn_initial_state": True}),
        ("gru", {"vocab_size": 9, "num_classes": 3, "pooling": "mean", "reset_after": True}),
        ("slstm", {"vocab_size": 9, "num_classes": 3, "num_layers": 2}),
        ("gru", {"vocab_size": 9, "num_classes": 3, "pooling": "attention", "layer_norm": True}),
        ("lstm", {"vocab_size": 9, "num_classes": 3, "num_features": 2}),
        ("lstm", {"vocab_size": 9, "num_tags": 3, "num_features": 2}),
        ("mingru", {"vocab_size": 9, "num_tags": 3}),
        ("rnn", {"vocab_size": 9, "num_tags": 3, "activation": "elu"}),
        pytest.param("gru", {"vocab_size": 9, **TAGS}, marks=pytest.mark.all_backends),
        ("lstm", {"num_outputs": 1, **READINGS}),
    ],
)
def test_pieces_give_the_answer_of_the_whole(name, hparams, tmp_path):
    model, x = built(name, **hparams)
    if BACKEND == "jax":  # Each shape costs a compilation.
        found, state = model.step(x[:, 4:8], model.step(x[:, :4])[1])
        assert np.array_equal(found, whole(model, x[:, :8])[:, 4:])
        return
    assert_streams(model.step, model, x)
    rnnzoo.export(model, tmp_path / "m.onnx")
    assert_streams(rnnzoo.load(tmp_path / "m.onnx").step, model, x)


def test_a_saved_model_steps(tmp_path):
    tf = pytest.importorskip("tensorflow")
    model, x = built("lstm", num_outputs=1, **READINGS)
    rnnzoo.export(model, tmp_path / "served")
    served = tf.saved_model.load(str(tmp_path / "served"))
    zeros = np.zeros_like(model.step(x)[1])

    def step(x, state):
        found = served.signatures["step"](readings=x, state=zeros if state is None else state)
        return found["outputs"], found["next_state"]

    assert_streams(step, model, x)


@pytest.mark.parametrize(
    ("name", "hparams", "message"),
    [
        ("stacked_bigru", {"num_classes": 2}, "stacked_bigru reads both ways.*'stacked_gru'"),
        ("bilstm_crf", {"num_tags": 2}, "bilstm_crf reads both ways"),
        ("mlp", {"num_classes": 2, "pooling": "max"}, "mlp has no step"),
        ("seq2seq", {"target_vocab_size": 9, "bidirectional": False}, "seq2seq has no step"),
        ("gru", {"num_classes": 2}, r"a state of shape \(1, 9\)"),
    ],
)
def test_refusals(name, hparams, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.build(name, vocab_size=9, units=4, **hparams).step([[1]], np.zeros((2, 9)))
