"""What makes a plain script quick changes no result, and leaves the process alone."""

import gc
import weakref

import keras
import numpy as np
import pandas
import pytest
from keras import tree

import rnnzoo
from rnnzoo.models.fast.trimming import trimmed
from rnnzoo.nn.packing import Packing
from tests.keras_support import array, slow, tensorflow_only, tensors
from tests.models.toys import Toy
from tests.support import run_python

tf = pytest.importorskip("tensorflow")
pytestmark = tensorflow_only

FAMILIES = [Toy("mlp", "classification"), Toy("bilstm_crf", "tagging"), Toy("seq2seq", "seq2seq")]

SCRIPT = """
import os, threading, warnings
for name in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "TF_ENABLE_ONEDNN_OPTS"):
    os.environ.pop(name, None)
import keras, numpy as np
before = dict(os.environ), list(warnings.filters)
import rnnzoo
from rnnzoo.cores import usable_cores
from rnnzoo.nn import backend

rng = np.random.default_rng(0)
x = rng.integers(1, 50, (96, 90)) * (np.arange(90) < rng.integers(0, 91, (96, 1)))

def results(name, y, **head):
    keras.utils.set_random_seed(0)
    model = rnnzoo.build(name, vocab_size=50, dropout=0.0, **head)
    model.compile(keras.optimizers.SGD(0.002))
    history = model.fit(x, y, validation_split=0.25, verbose=0).history
    scores = [history["loss"], history["val_loss"], model.evaluate(x, y, verbose=0)[0]]
    return [*scores, *model.get_weights()], model.predict(x, verbose=0)

tagging, classes = (x % 3, {"num_tags": 3}), (x[:, 0] % 2, {"num_classes": 2})
mlp = classes[0], classes[1] | {"pooling": "mean"}
for name, (y, head) in {"bilstm_crf": tagging, "gru": classes, "mlp": mlp}.items():
    fast, answers = results(name, y, **head)
    with backend.portable():
        portable, wanted = results(name, y, **head)
    for pair in zip(fast, portable, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-5)
    assert np.isclose(answers, wanted, atol=1e-5).mean() > 0.999  # A near tie may flip a tag.
has_helpers = any(thread.name.startswith("rnnzoo-kernel") for thread in threading.enumerate())
print(has_helpers == (usable_cores() > 1), before == (dict(os.environ), list(warnings.filters)))
"""


@pytest.mark.slow
def test_a_script_with_nothing_set_has_the_portable_results_on_all_cores():
    assert run_python(SCRIPT).split() == ["True", "True"]


@pytest.mark.parametrize("toy", FAMILIES, ids=str)
def test_predict_and_evaluate_on_arrays_give_what_keras_gives(toy, monkeypatch):
    monkeypatch.setattr("rnnzoo.models.fast.array_inference._GROUP_STEPS", 40)
    model, (x, y) = toy.build(), toy.data(70)
    tree.flatten(x)[0][3] = 0
    weights, through_keras = np.linspace(0, 2, 70), {"callbacks": [keras.callbacks.Callback()]}
    found, wanted = (model.predict(x, verbose=0, **more) for more in ({}, through_keras))
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_allclose(found, wanted, atol=1e-6)
    for return_dict in (False, True):
        found, wanted = (
            model.evaluate(x, y, 8, 0, weights, return_dict=return_dict, **more)
            for more in ({}, through_keras)
        )
        assert found == pytest.approx(wanted, rel=1e-5)


def test_a_metric_of_the_users_own_sees_the_batches_that_were_asked_for():
    model, (x, y) = (toy := Toy("gru", "classification")).build(), toy.data(24)

    def first_label(y_true, y_pred):
        return tf.cast(y_true[0], "float32")

    model.compile(metrics=[first_label])
    assert model.evaluate(x, y, 4, 0)[1] == pytest.approx(y[::4].mean())


def test_the_bar_counts_the_steps_of_the_batch_size(capsys):
    model, (x, y) = (toy := Toy("gru", "classification")).build(), toy.data(70)
    model.predict(x, verbose=2)
    loss, _ = model.evaluate(x, y, batch_size=10, verbose=2)
    predicting, evaluating = capsys.readouterr().out.splitlines()
    assert predicting.startswith("3/3") and evaluating.startswith("7/7")
    assert f"loss: {loss:.4f}" in evaluating


@pytest.mark.parametrize(
    "arguments",
    [
        {"validation_split": 0.3, "class_weight": {1: 4.0}, "batch_size": 7},
        slow({"steps_per_epoch": 2, "batch_size": 5, "sample_weight": np.linspace(0, 2, 20)}),
        slow({"validation_data": Toy("gru", "classification").data(9), "validation_steps": 3}),
    ],
    ids=lambda arguments: "-".join(arguments),
)
def test_fit_on_arrays_takes_the_steps_that_keras_takes(arguments, monkeypatch):
    toy, found = Toy("mlp", "classification"), []
    for is_fast in (True, False):
        monkeypatch.setattr(
            "rnnzoo.models.fast.array_batches._has_step_functions", lambda _, a=is_fast: a
        )
        keras.utils.set_random_seed(0)
        model = toy.build()
        history = model.fit(*toy.data(20), epochs=2, shuffle=False, verbose=0, **arguments)
        found.append([history.history, history.params, model.get_weights()])
    tree.map_structure(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), *found)


def test_tensors_and_pandas_tables_take_the_fast_path_too(monkeypatch):
    model, (x, y) = (toy := Toy("gru", "classification")).build(), toy.data(9)
    wanted = model.predict(x, verbose=0), model.evaluate(x, y, verbose=0)
    monkeypatch.delattr(tf.data.Dataset, "flat_map")  # Keras's own way needs it.
    for x_kind, y_kind in ((tf.constant, tf.constant), (pandas.DataFrame, pandas.Series)):
        assert np.array_equal(model.predict(x_kind(x), verbose=0), wanted[0])
        assert model.evaluate(x_kind(x), y_kind(y), verbose=0) == wanted[1]
    model.fit(tf.constant(x), pandas.Series(y), validation_data=(tf.constant(x), y), verbose=0)
    with pytest.raises(AttributeError, match="flat_map"):
        model.predict(x, verbose=0, steps=1)


def test_an_input_of_another_width_never_reaches_a_kernel():
    stack = rnnzoo.layers.StackedBiLSTM(2, 1)
    stack(np.zeros((1, 2, 3), "float32"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="input width"):
        stack(np.zeros((1, 2, 4), "float32"))


def test_each_epoch_has_all_rows_in_another_order_and_a_seed_repeats_them():
    def orders():
        keras.utils.set_random_seed(0)
        model, seen = rnnzoo.build("slp", input_dim=1, num_outputs=1), []
        step = model.train_step
        model.train_step = lambda data: step(data) | {"loss": data[1][0]}
        watch = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda _, logs: seen.append(logs["loss"])
        )
        model.fit(np.zeros((9, 1)), np.arange(9.0), 1, 2, 0, [watch])
        return seen[:9], seen[9:]

    first, second = found = orders()
    assert sorted(first) == sorted(second) == list(range(9)) and first != second
    assert orders() == found


def counted(function, calls):
    return lambda data: calls.append(1) or function(data)


def test_one_trace_serves_every_width_and_holds_no_model_alive():
    model, traces = (toy := Toy("bilstm_crf", "tagging")).build(), []
    model.train_step = counted(model.train_step, traces)
    for length in (2, 3, 5):
        x, y = toy.trimmed(*toy.data(length, lengths=[length] * length))
        model.train_on_batch(x, y)
        model.fit(x, y, verbose=0)
        assert model.predict(x, verbose=0).shape == x.shape
    assert len(traces) == 2  # TensorFlow traces twice if the first trace makes variables.
    with pytest.raises(tf.errors.InvalidArgumentError, match="Tag ids must be"):
        model.fit(x, y + 9, verbose=0)
    weight = weakref.ref(model.weights[0].value)
    del model
    gc.collect()
    assert weight() is None


def test_inputs_of_different_widths_are_refused():
    model = rnnzoo.build("gru", vocab_size=9, num_casings=3, num_classes=2, units=2)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Pad them alike"):
        model.predict({"tokens": np.ones((2, 3)), "casing": np.ones((2, 4))}, verbose=0)


def test_data_is_read_without_a_tuning_thread_unless_its_owner_wants_one():
    dataset, options = tf.data.Dataset.range(3), tf.data.Options()
    options.autotune.ram_budget = 10**9
    read = Toy("gru", "tagging").build().distribute_strategy.experimental_distribute_dataset
    assert read(dataset).options().autotune.enabled is False
    assert list(read(dataset).as_numpy_iterator()) == [0, 1, 2]
    assert read(dataset.with_options(options)).options().autotune.enabled is None


def test_packed_steps_end_with_the_longest_row():
    ids = np.array([[0, 0, 5, 0, 6, 0], [0, 7, 0, 0, 0, 0]], "float32")
    packing = Packing(tf.constant(ids > 0))
    packed = packing.pack(tf.constant(ids))
    assert array(packed).tolist() == [[5, 6], [7, 0]]
    assert np.array_equal(packing.unpack(packed), ids)


@pytest.mark.parametrize(
    "toy",
    FAMILIES[1:],
    ids=str,
)
def test_a_step_leaves_out_columns_of_padding(toy):
    model, (x, y) = toy.build(), toy.data(2, lengths=[1, 3])
    wide = tree.map_structure(lambda a: np.pad(a, [(0, 0), (0, 9)]) if a.ndim > 1 else a, (x, y))
    found = array(trimmed(model, tensors(wide)))
    tree.map_structure(np.testing.assert_array_equal, found, toy.trimmed(x, y))


def test_labels_of_another_width_are_still_refused():
    model, (x, y) = (toy := Toy("gru", "tagging")).build(), toy.data(2, lengths=[1, 3])
    with pytest.raises(tf.errors.InvalidArgumentError, match="Pad them alike"):
        model.evaluate(x, y[:, :4], verbose=0)
