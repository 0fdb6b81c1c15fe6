"""The fast path against the portable code that they replace."""

from functools import partial
from typing import get_args

import keras
import numpy as np
import pytest
from keras import ops, tree

import rnnzoo
from rnnzoo import crf
from rnnzoo.hparams.cells import CELLS
from rnnzoo.hparams.shared import Activation
from rnnzoo.layers.dropout import SequenceDropout
from rnnzoo.nn import backend
from rnnzoo.nn.compiling import traced
from rnnzoo.nn.kernels.recurrent import LayerPass
from rnnzoo.nn.optimizer import Adam
from rnnzoo.nn.packing import packing_for
from tests.crf.enumeration import problem
from tests.keras_support import array, gradient_of, slow, tensorflow_only, tensors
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
        ("stacked_bigru", {"num_classes": 3, "pooling": "last"}, IDS, IDS[:, 0] % 3),
        ("birnn", {"num_classes": 3}, IDS, IDS[:, 0] % 3),
        ("lstm", {"num_tags": 3}, IDS, IDS % 3),
        ("gru", {"num_outputs": 1, "pooling": "mean"}, IDS, IDS[:, :1] / 9),
        (
            "attention_seq2seq",
            {"target_vocab_size": 9, "num_layers": 2, "copy_ids": np.arange(9)},
            (IDS, IDS[::-1]),
            IDS[::-1],
        ),
        slow("seq2seq", {"target_vocab_size": 9, "cell": "gru"}, (IDS[::-1], IDS), IDS),
    ],
)
def test_losses_and_gradients_are_equal(name, hparams, x, y):
    model = rnnzoo.build(name, vocab_size=9, units=6, learn_initial_state=True, **hparams)
    model.set_weights([RNG.normal(size=w.shape) * 0.3 for w in model.get_weights()])

    def loss_and_gradients():
        with tf.GradientTape() as tape:
            loss = model.compute_loss(tensors(x), tensors(y), model(tensors(x)))
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))]

    for fast, portable in zip(*both_paths(lambda: traced(loss_and_gradients, [])()), strict=True):
        assert np.abs(portable).max() > 0
        np.testing.assert_allclose(fast, portable, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [{"cell": cell, "units": 70, "num_layers": 2, "stacking": "separate"} for cell in CELLS]
    + [{"cell": "gru", "units": 3, "reset_after": True, "recurrent_dropout": 0.5}]
    + [{"cell": c, "units": 5, "recurrent_dropout": 0.5} for c in ("rnn", "lstm", "gru", "slstm")]
    + [{"cell": cell, "units": 21, "layer_norm": True} for cell in CELLS]
    + [{"cell": "gru", "units": 5, "layer_norm": True, "reset_after": True}]
    + [{"cell": "lstm", "units": 5, "layer_norm": True, "recurrent_dropout": 0.5}]
    + [{"cell": "rnn", "units": 5, "layer_norm": True, "transition_layers": 2}]
    + [
        {"cell": "rnn", "units": 3, "activation": name, "transition_layers": 1 + n % 3}
        for n, name in enumerate(get_args(Activation))
    ],
    ids=str,
)
def test_each_cells_states_and_gradients_are_equal(options):
    stack = rnnzoo.layers.RecurrentStack(
        bidirectional=True, learn_initial_state=True, return_state=True, **options
    )
    x, mask = tensors([RNG.normal(size=(5, 7, 3)).astype("float32"), IDS > 0])
    stack(x, mask=mask)
    stack.set_weights([RNG.normal(size=w.shape) * 0.1 for w in stack.get_weights()])

    def states_and_gradients():
        for layer in (*stack.forward_layers, *stack.backward_layers):
            if layer.drop_units:
                layer.drop_units.seed_generator.state.assign([3, 0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            states = stack(x, mask=mask, training=True)
            loss = sum(tf.reduce_sum(tf.sin(each)) for each in states)
        return [*states, *tape.gradient(loss, [x, *stack.trainable_weights])]

    for fast, portable in zip(*both_paths(states_and_gradients), strict=True):
        np.testing.assert_allclose(fast, portable, rtol=1e-4, atol=1e-5)


def test_a_gradient_is_right_when_its_forward_pass_was_not_the_last():
    stack = rnnzoo.layers.StackedBiLSTM(4, 1)
    inputs = tensors(list(RNG.normal(size=(2, 5, 7, 3)).astype("float32")))

    def gradients():
        with tf.GradientTape(persistent=True) as tape:
            first, second = (stack(x, training=True) for x in inputs)
            loss = tf.reduce_sum(first * second)
        return [tape.gradient(loss, stack.trainable_weights) for _ in range(2)]

    tree.map_structure(partial(np.testing.assert_allclose, atol=1e-5), *both_paths(gradients))


def test_a_second_derivative_is_refused_with_a_mend_that_works():
    def second_derivative(dtype):
        stack, x = rnnzoo.layers.StackedBiLSTM(2, 1, dtype=dtype), tf.ones((1, 2, 1), dtype)
        with tf.GradientTape() as outer:
            outer.watch(x)
            (first,) = gradient_of(lambda x: tf.reduce_sum(stack(x)))(x)
        return outer.gradient(first, x)

    with pytest.raises(tf.errors.InvalidArgumentError, match="second derivative.*float64"):
        second_derivative("float32")
    assert np.all(second_derivative("float64") != 0)


def test_dropout_drops_its_share_of_units_independently_and_follows_the_seed():
    def draws():
        keras.utils.set_random_seed(1)
        layer = SequenceDropout(0.3)
        return array([layer(tf.ones((10, 100, 100)), training=True) for _ in range(2)])

    first, second = found = np.reshape(draws(), (2, -1))
    assert np.unique(found) == pytest.approx([0, 1 / 0.7])
    assert (found == 0).mean() == pytest.approx(0.3, abs=0.005)
    for other in (second, np.roll(first, 1), np.roll(first, 100)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.015
    assert np.array_equal(np.reshape(draws(), (2, -1)), found)


def test_variational_dropout_has_one_mask_for_each_row_of_steps_end_to_end():
    packing = packing_for(tf.constant(IDS > 0), "float32")
    with packing.activated():
        kept = SequenceDropout(0.5, True)(packing.pack(tf.ones((5, 7, 40))), training=True)
    by_row = [
        np.unique(row[real], axis=0)
        for row, real in zip(array(packing.unpack(kept)), IDS > 0, strict=True)
    ]
    assert list(map(len, by_row)) == [0, 1, 1, 1, 1]
    assert len(np.unique(np.concatenate(by_row), axis=0)) == 4


@pytest.mark.parametrize("scale", [1.0, 20.0, 60.0, 500.0])
def test_the_crf_is_equal_at_any_scale(scale):
    case = problem(0, scale, "BIOES")

    def log_z(emissions, transitions):
        scores = {"emissions": emissions, "transitions": transitions}
        arguments = case.arguments | scores
        best, marginals = crf.viterbi(**arguments)[1], crf.marginals(**arguments)
        return ops.sum(crf.log_partition(**arguments) - best / 2) + ops.sum(marginals[..., 0])

    scores = tensors([case.emissions, case.transitions])
    found = both_paths(lambda: [log_z(*scores), *gradient_of(log_z)(*scores)])
    for fast, portable in zip(*found, strict=True):
        np.testing.assert_allclose(fast, portable, rtol=1e-5, atol=1e-4)


def test_weight_decay_reaches_the_optimizer_and_its_saved_form():
    optimizer = Toy("gru", "tagging").build(weight_decay=0.25).optimizer
    assert Adam.from_config(optimizer.get_config()).weight_decay == 0.25


def test_xla_is_noticed():
    """The answer comes from `tf.__internal__`, which may change."""
    found = []
    for jit in (False, True):
        probe = tf.function(
            lambda x: found.append(backend.in_tensorflow_xla()) or x, jit_compile=jit
        )
        probe(tf.ones(1))
    assert found == [False, True]


def test_the_kernels_serve_keras_loops_and_stay_out_of_graphs_that_may_be_saved(
    tmp_path, monkeypatch
):
    steps_seen, forward = [], LayerPass.forward
    monkeypatch.setattr(
        LayerPass, "forward", lambda self, **k: steps_seen.append(len(self.x)) or forward(self, **k)
    )
    inner, ids = Toy("gru", "classification").build(), keras.Input((None,), dtype="int32")
    model = keras.Model(ids, inner(ids))
    model.compile("sgd", "sparse_categorical_crossentropy", jit_compile=False)
    model.fit(IDS, IDS[:, 0] % 2, verbose=0)
    wanted = model.predict(IDS, verbose=0)
    assert steps_seen == [np.count_nonzero(IDS)] * 2
    model.export(tmp_path / "saved", verbose=False)
    assert b"PyFunc" not in (tmp_path / "saved" / "saved_model.pb").read_bytes()
    loaded = tf.saved_model.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.serve(IDS), wanted, atol=1e-6)


@pytest.mark.parametrize("decay", [0.0, 0.5])
@pytest.mark.parametrize("lazy", [False, True])
def test_adam_on_both_paths_and_against_keras(lazy, decay):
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
        lambda: trained(Adam(0.05, global_clipnorm=0.1, lazy_embeddings=lazy, weight_decay=decay))
    )
    others = (
        [portable]
        if lazy
        else [portable, trained(keras.optimizers.AdamW(0.05, decay, global_clipnorm=0.1))]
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
@pytest.mark.slow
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
