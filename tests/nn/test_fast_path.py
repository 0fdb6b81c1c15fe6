"""The TensorFlow kernels against the portable code that they replace."""

import keras
import numpy as np
import pytest
from keras import ops

import rnnzoo
from rnnzoo import crf
from rnnzoo.nn import backend
from rnnzoo.nn.optimizer import Adam
from tests.crf.enumeration import problem
from tests.keras_support import array, gradient_of, in_graph, tensorflow_only, tensors
from tests.models.toys import Toy

tf = pytest.importorskip("tensorflow")
pytestmark = tensorflow_only

RNG = np.random.default_rng(0)
IDS = RNG.integers(0, 9, (5, 7)).astype("int32") * np.array([[0], [1], [1], [1], [1]], "int32")
CHARS = np.sort(RNG.integers(0, 5, (5, 7, 4)))[..., ::-1].astype("int32")


def both_paths(function):
    with backend.portable():
        wanted = array(function())
    return array(function()), wanted


@pytest.mark.parametrize(
    ("name", "hparams", "x", "y"),
    [
        (
            "stacked_bilstm_crf",
            {"num_tags": 3, "char_vocab_size": 5},
            {"tokens": IDS, "chars": CHARS},
            IDS % 3,
        ),
        ("stacked_bigru", {"num_classes": 3}, IDS, IDS[:, 0] % 3),
        (
            "attention_seq2seq",
            {"target_vocab_size": 9, "num_layers": 2},
            (IDS, IDS[::-1]),
            IDS[::-1],
        ),
        ("seq2seq", {"target_vocab_size": 9, "cell": "gru"}, (IDS[::-1], IDS), IDS),
    ],
)
def test_losses_and_gradients_are_equal(name, hparams, x, y):
    model = rnnzoo.build(name, vocab_size=9, units=6, learn_initial_state=True, **hparams)
    model.set_weights([RNG.normal(size=w.shape) * 0.3 for w in model.get_weights()])

    def loss_and_gradients():
        with tf.GradientTape() as tape:
            loss = model.compute_loss(tensors(x), tensors(y), model(tensors(x)))
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))]

    for fast, portable in zip(*both_paths(lambda: in_graph(loss_and_gradients)()), strict=True):
        assert np.abs(portable).max() > 0
        np.testing.assert_allclose(fast, portable, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("time", [1, 7])
def test_spare_units_change_no_state_and_no_gradient(time):
    stack = rnnzoo.layers.StackedBiLSTM(128, 1, learn_initial_state=True, return_state=True)
    x, mask = tensors([RNG.normal(size=(5, time, 3)).astype("float32"), IDS[:, :time] > 0])
    stack(x, mask=mask)
    stack.set_weights([RNG.normal(size=w.shape) * 0.1 for w in stack.get_weights()])

    def states_and_gradients():
        with tf.GradientTape() as tape:
            tape.watch(x)
            states = stack(x, mask=mask)
            loss = sum(tf.reduce_sum(tf.sin(each)) for each in states)
        return [*states, *tape.gradient(loss, [x, *stack.trainable_weights])]

    for fast, portable in zip(*both_paths(states_and_gradients), strict=True):
        np.testing.assert_allclose(fast, portable, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("scale", [1.0, 20.0, 60.0, 500.0])
def test_the_crf_is_equal_at_any_scale(scale):
    case = problem(0, scale, "BIOES")

    def log_z(emissions, transitions):
        scores = {"emissions": emissions, "transitions": transitions}
        return ops.sum(crf.log_partition(**case.arguments | scores))

    scores = tensors([case.emissions, case.transitions])
    found = both_paths(lambda: [log_z(*scores), *gradient_of(log_z)(*scores)])
    for fast, portable in zip(*found, strict=True):
        np.testing.assert_allclose(fast, portable, rtol=1e-5, atol=1e-4)


def test_xla_is_noticed():
    """The answer comes from `tf.__internal__`, which may change."""
    found = []
    for jit in (False, True):
        probe = tf.function(
            lambda x: found.append(backend.in_tensorflow_xla()) or x, jit_compile=jit
        )
        probe(tf.ones(1))
    assert found == [False, True]


def test_fit_takes_the_fast_path_by_default():
    model = Toy("bilstm_crf", "tagging").build()

    def graph():
        function = in_graph(model.train_step).get_concrete_function(tensors((IDS, IDS % 3)))
        return str(function.graph.as_graph_def())

    model.train_on_batch(IDS, IDS % 3)
    assert "BlockLSTMV2" in graph() and not model.jit_compile
    with backend.portable():
        assert "BlockLSTMV2" not in graph()


@pytest.mark.parametrize("lazy", [False, True])
def test_adam_on_both_paths_and_against_keras(lazy):
    def trained(optimizer):
        keras.utils.set_random_seed(0)
        model = rnnzoo.build("slp", vocab_size=9, num_classes=2, pooling="mean", dropout=0.0)
        model.compile(optimizer, run_eagerly=True)
        model.train_on_batch(np.array([[7, 1, 2]]), np.array([1]))
        after_one = model.get_weights()[0][7]
        for label in (0, 1, 0):  # No id repeats, since Keras would then misjudge the norm.
            model.train_on_batch(np.array([[2, 3, 0, 4]]), np.array([label]))
        assert np.array_equal(model.get_weights()[0][7], after_one) == getattr(
            optimizer, "lazy_embeddings", False
        )
        return model.get_weights()

    fast, portable = both_paths(
        lambda: trained(Adam(0.05, global_clipnorm=0.1, lazy_embeddings=lazy))
    )
    others = (
        [portable]
        if lazy
        else [portable, trained(keras.optimizers.Adam(0.05, global_clipnorm=0.1))]
    )
    for other in others:
        for ours, theirs in zip(fast, other, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize(
    "toy",
    [
        Toy("bilstm_crf", "tagging"),
        Toy("gru", "classification"),
        Toy("attention_seq2seq", "seq2seq"),
    ],
    ids=str,
)
def test_xla_takes_the_same_step_and_gives_no_plausible_number_for_a_wrong_id(toy):
    x, y = toy.data(8)
    losses = []
    for jit in (False, True):
        keras.utils.set_random_seed(0)
        model = toy.build()
        model.compile(model.optimizer, jit_compile=jit)
        losses.append([model.train_on_batch(x, y)[0] for _ in range(2)])
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)
    assert np.isnan(model.train_on_batch(x, y - 9)[0])
    model.set_weights(toy.build().get_weights())
    keras.tree.flatten(x)[0][0, 0] = 99
    found = model.predict(x, verbose=0)[0]
    assert (found == -1).all() if toy.task == "tagging" else np.isnan(found).any()
