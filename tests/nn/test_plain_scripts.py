"""What makes `fit` quick where nothing is set changes no result, and leaves the process alone."""

import gc
import platform
import weakref

import keras
import numpy as np
import pytest
from keras import tree

import rnnzoo
from rnnzoo.models.trimming import trimmed
from rnnzoo.nn.packing import Packing
from tests.keras_support import array, tensorflow_only, tensors
from tests.models.toys import Toy
from tests.support import run_python

tf = pytest.importorskip("tensorflow")
pytestmark = tensorflow_only


@pytest.fixture
def limits(monkeypatch):
    """Act as if no threads were chosen, and collect the limits that graphs are given."""
    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS")
    # Kernels are traced once in a process, and later tests need the rounding of chosen threads.
    monkeypatch.setattr("rnnzoo.nn.tf_eigen.has_default_threads", lambda: False)
    found, real = [], tf.raw_ops.MapDefun

    def spy(**arguments):
        found.append(arguments["max_intra_op_parallelism"])
        return real(**arguments)

    monkeypatch.setattr(tf.raw_ops, "MapDefun", spy)
    return found


def test_few_threads_give_the_same_training_answers_and_errors(limits, monkeypatch):
    toy = Toy("bilstm_crf", "tagging")
    x, y = toy.data(12)

    def results():
        keras.utils.set_random_seed(0)
        model = toy.build(dropout=0.3)
        history = model.fit(x, y, 4, 2, 0, validation_data=(x, y), shuffle=False).history
        return model, [history, model.get_weights(), model.predict(x, verbose=0), model.decode(x)]

    model, limited = results()
    assert len(limits) == 4  # One graph each for fit, its validation, predict and decode.
    with pytest.raises(tf.errors.InvalidArgumentError, match="Tag ids must be"):
        model.fit(x, y + 9, 4, verbose=0)
    weight = weakref.ref(model.weights[0].value)
    del model
    gc.collect()
    assert weight() is None

    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "1")
    limits.clear()
    tree.map_structure(np.testing.assert_array_equal, limited, results()[1])
    assert not limits


def test_a_pipeline_trains_with_few_threads_and_still_logs_its_gradients(limits, tmp_path):
    texts = [("good one", "yes"), ("bad one", "no")] * 10
    pipeline = rnnzoo.train("gru", train=texts, dev=texts, units=8, epochs=2, out=tmp_path / "r")
    assert limits and pipeline.metrics["dev"]["accuracy"] == 100
    assert b"weights_gradients/" in b"".join(p.read_bytes() for p in tmp_path.rglob("events.*"))


def test_a_large_step_of_a_one_way_model_keeps_all_threads(limits):
    model = rnnzoo.build("rnn", input_dim=1, num_classes=2, units=256)
    model.predict(np.zeros((128, 1, 1)), 128, verbose=0)
    assert not limits


@pytest.mark.skipif(platform.machine() != "x86_64", reason="oneDNN is turned on only for x86")
@pytest.mark.parametrize("threads", ["0", "1"])
def test_products_and_transposes_reach_onednn_only_with_chosen_threads(threads, monkeypatch):
    from rnnzoo.nn.tf_eigen import matmul, transpose

    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", threads)
    rng, v1 = np.random.default_rng(0), tf.compat.v1
    a, b, cube = (rng.normal(size=shape).astype("f4") for shape in [(3, 3), (3, 3), (2, 3, 4)])
    with tf.Graph().as_default(), v1.Session() as runner:
        x, y, z = inputs = [v1.placeholder("float32", e.shape) for e in (a, b, cube)]
        turned = transpose(z, (1, 2, 0))
        products = [matmul(x, y), matmul(x, y, transpose_a=True), matmul(x, y, transpose_b=True)]
        found = runner.run(
            [*products, turned],
            dict(zip(inputs, (a, b, cube), strict=True)),
            v1.RunOptions(output_partition_graphs=True),
            ran := v1.RunMetadata(),
        )
    wanted = [a @ b, a.T @ b, a @ b.T, cube.transpose(1, 2, 0)]
    for ours, numpys in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, numpys, atol=1e-6)
    assert turned.shape == (3, 4, 2)
    graph = ran.partition_graphs[0]
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    taken = {node.op for node in nodes if node.op.startswith("_Mkl")}
    assert taken == ({"_MklMatMul", "_MklTranspose"} if threads == "1" else set())


def test_a_transpose_with_default_threads_has_a_first_and_a_second_derivative(monkeypatch):
    from rnnzoo.nn.tf_eigen import transpose

    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS")
    x = tf.Variable(np.arange(24, dtype="float32").reshape(2, 3, 4))
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            cubes = transpose(x * 1, (1, 2, 0)) ** 3
        first = inner.gradient(cubes, x)
    np.testing.assert_allclose([first, outer.gradient(first, x)], [3 * x**2, 6 * x], rtol=1e-6)


def test_data_is_read_without_a_tuning_thread_unless_its_owner_wants_one():
    dataset, options = tf.data.Dataset.range(3), tf.data.Options()
    options.autotune.ram_budget = 10**9
    read = Toy("gru", "tagging").build().distribute_strategy.experimental_distribute_dataset
    assert read(dataset).options().autotune.enabled is False
    assert list(read(dataset).as_numpy_iterator()) == [0, 1, 2]
    assert read(dataset.with_options(options)).options().autotune.enabled is None


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_fit_reuses_memory_behind_a_generator_and_puts_the_limit_back():
    code = """
import keras, numpy as np, rnnzoo
from rnnzoo.nn import heap
def is_fixed(*_, **__):
    print(all(heap._comes_from_the_kernel(heap._glibc()) for _ in range(2)))
model = rnnzoo.build("slp", input_dim=1, num_classes=2, standardise=False)
batches = ((np.zeros((3, 1)), np.zeros(3)) for _ in range(2))
model.fit(batches, verbose=0, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=is_fixed)])
is_fixed()
"""
    assert run_python(code).split() == ["False", "True"]


def test_packed_steps_end_with_the_longest_row():
    ids = np.array([[0, 0, 5, 0, 6, 0], [0, 7, 0, 0, 0, 0]], "float32")
    packing = Packing(tf.constant(ids > 0))
    packed = packing.pack(tf.constant(ids))
    assert array(packed).tolist() == [[5, 6], [7, 0]]
    assert np.array_equal(packing.unpack(packed), ids)


@pytest.mark.parametrize(
    "toy",
    [Toy("gru", "classification"), Toy("bilstm_crf", "tagging"), Toy("seq2seq", "seq2seq")],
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
