"""Exports with `vectors` and with an `encoder`: in several threads, and in int8."""

import keras
import numpy as np
import onnx
import onnxruntime
import pytest

import rnnzoo
from rnnzoo.exporting.onnx.model import to_onnx
from rnnzoo.layers.frozen.subwords import SubwordMean
from rnnzoo.layers.frozen.transformer import TransformerEncoder
from tests.keras_support import array
from tests.support import FORMAT_2, assert_holds, saved_answers


def operators_of(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def subword_model(rng):
    layer, ids = SubwordMean(50, 128), keras.Input((None, None), dtype="int32", name="subwords")
    layer.set_table(rng.normal(size=(50, 128)))

    def inputs(batch, time, most):
        is_real = rng.random((batch, time, most)) < 0.6
        return {"subwords": (rng.integers(1, 50, is_real.shape) * is_real).astype("int32")}

    return keras.Model({"subwords": ids}, layer(ids)), inputs


def encoder_model(rng):
    layer = TransformerEncoder(1200, 64, 64, 2, 1, 24, 1e-12)
    layer.set_weights([rng.normal(size=w.shape) * 0.3 for w in layer.get_weights()])
    shapes = {"pieces": (None, None), "piece_words": (None, None), "tokens": (None,)}
    symbols = {name: keras.Input(shape, dtype="int32", name=name) for name, shape in shapes.items()}

    def inputs(batch, time, windows):
        """A word's pieces lie anywhere, and some words have none."""
        shape = (batch, windows, 24)
        return {
            "pieces": rng.integers(1, 1200, shape, "int32"),
            "piece_words": rng.integers(0, time + 1, shape, "int32"),
            "tokens": np.ones((batch, time), "int32"),
        }

    return keras.Model(symbols, layer(list(symbols.values()))), inputs


def session_of(proto, threads=1):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


@pytest.mark.parametrize("build", [subword_model, encoder_model])
def test_several_threads_give_the_answer_of_one(build):
    model, inputs = build(np.random.default_rng(0))
    proto = to_onnx(model, int8=False)
    assert "ScatterND" not in set(operators_of(proto.graph))
    one, several = session_of(proto), session_of(proto, threads=4)
    for sizes in [(1, 1, 1), (3, 50, 1), (32, 40, 5)]:
        x = inputs(*sizes)
        np.testing.assert_allclose(wanted := one.run(None, x)[0], array(model(x)), atol=1e-5)
    for _ in range(30):
        np.testing.assert_allclose(several.run(None, x)[0], wanted, atol=1e-6)
    assert several.run(None, inputs(2, 0, 1))[0].shape[:2] == (2, 0)


def test_words_without_a_column_of_pieces_are_zeros():
    model, inputs = subword_model(np.random.default_rng(0))
    (found,) = session_of(to_onnx(model, int8=False)).run(None, inputs(2, 3, 0))
    np.testing.assert_array_equal(found, np.zeros((2, 3, 128)))


@pytest.mark.parametrize("name", ["vectors", "encoder"])
def test_a_released_model_answers_as_before_when_it_is_exported_again(name, tmp_path):
    rnnzoo.export(source := FORMAT_2 / f"{name}.keras", path := tmp_path / "m.onnx")
    wanted = saved_answers(source)
    assert_holds(rnnzoo.load(path).predict(list(wanted)), list(wanted.values()))
    assert "ScatterND" not in set(operators_of(onnx.load(path).graph))


def test_an_encoder_in_int8_is_small_and_close_and_neighbours_change_nothing():
    model, inputs = encoder_model(np.random.default_rng(0))
    exact, small = (to_onnx(model, int8) for int8 in (False, True))
    assert small.ByteSize() < 0.32 * exact.ByteSize()
    x, session = inputs(4, 9, 2), session_of(small)
    found, wanted = session.run(None, x)[0], array(model(x))
    assert 1e-5 < np.linalg.norm(found - wanted) / np.linalg.norm(wanted) < 0.02
    alone = session.run(None, {name: rows[:1] for name, rows in x.items()})[0]
    np.testing.assert_allclose(alone, found[:1], atol=1e-6)


def test_a_pipeline_with_an_encoder_exports_in_int8(tmp_path):
    rnnzoo.export(source := FORMAT_2 / "encoder.keras", tmp_path / "m.onnx", int8=True)
    wanted = saved_answers(source)
    found = rnnzoo.load(tmp_path / "m.onnx").predict(list(wanted))
    assert [each.tags for each in found] == [each["tags"] for each in wanted.values()]


@pytest.mark.parametrize(("name", "reason"), [("lstm", "LSTM needs float32"), ("gru", "no LSTM")])
def test_int8_says_why_it_would_change_nothing(name, reason, tmp_path):
    model = rnnzoo.build(name, input_dim=2, num_outputs=1, units=2)
    with pytest.raises(rnnzoo.UserError, match=reason):
        rnnzoo.export(model, tmp_path / "m.onnx", int8=True)
