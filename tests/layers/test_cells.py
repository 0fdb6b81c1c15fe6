"""The recurrent layers against their equations in NumPy."""

import numpy as np
import pytest
from scipy.special import expit

import rnnzoo
from rnnzoo.hparams.cells import CELLS
from rnnzoo.layers import RecurrentStack, StackedBiLSTM
from rnnzoo.layers.cells.gru import GRU
from rnnzoo.layers.cells.lstm import LSTM
from rnnzoo.layers.cells.mingru import MinGRU
from rnnzoo.layers.cells.slstm import SLSTM
from tests.keras_support import array, scattered, tensors

pytestmark = pytest.mark.all_backends

ACTIVATIONS = {
    "sigmoid": lambda x, _: expit(x),
    "tanh": lambda x, _: np.tanh(x),
    "relu": lambda x, _: np.maximum(x, 0),
    "leaky_relu": lambda x, _: np.where(x > 0, x, 0.01 * x),
    "prelu": lambda x, layer: np.where(x > 0, x, layer.alpha.numpy() * x),
    "elu": lambda x, _: np.where(x > 0, x, np.expm1(x)),
}


def norms_of(layer):
    """A function that applies the layer's next normalisation each time that it is called."""
    used = 0

    def norm(x):
        nonlocal used
        if not layer.layer_norm:
            return x
        own, used = slice(used, used + x.shape[1]), used + x.shape[1]
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-3)
        return standard * layer.norm_gains.numpy()[own] + layer.norm_offsets.numpy()[own]

    return norm


def step(layer, x, h, c):
    cell, norm = layer.rnn.cell, norms_of(layer)
    x = norm(x @ cell.kernel.numpy()) + cell.bias.numpy()
    if isinstance(layer.cell, MinGRU):
        z, candidate = np.split(x, 2, axis=1)
        return (1 - expit(z)) * h + expit(z) * candidate, c
    wh = cell.recurrent_kernel.numpy()
    if isinstance(layer.cell, SLSTM):  # As the paper has it, with c and n.
        i, f, z, o = np.split(x + norm(h @ wh), 4, axis=1)
        c, n = expit(f) * c[0] + np.exp(i) * np.tanh(z), expit(f) * c[1] + np.exp(i)
        return expit(o) * c / n, (c, n)
    if isinstance(layer.cell, LSTM):
        i, f, candidate, o = np.split(x + norm(h @ wh), 4, axis=1)
        c = norm(expit(f) * c + expit(i) * np.tanh(candidate))
        return expit(o) * np.tanh(c), c
    if isinstance(layer.cell, GRU):
        edge = 2 * layer.units
        keep, r = np.split(expit(x[:, :edge] + norm(h @ wh[:, :edge])), 2, axis=1)
        return keep * h + (1 - keep) * np.tanh(x[:, edge:] + norm((r * h) @ wh[:, edge:])), c
    activate = ACTIVATIONS[layer.cell.activation]
    h = activate(x + norm(h @ wh), cell.activations[0])
    for dense, activation in zip(cell.transitions, cell.activations[1:], strict=True):
        h = activate(h @ dense.kernel.numpy() + dense.bias.numpy(), activation)
    return h, c


def one_pass(layer, x):
    first = layer.initial_state.numpy() if layer.learn_initial_state else np.zeros((2, layer.units))
    h, c, outputs = np.tile(first[0], (len(x), 1)), first[-1], []
    if isinstance(layer.cell, SLSTM):
        n = np.exp(first[2]) if layer.learn_initial_state else 0
        c = first[1] * n, n
    for now in x.swapaxes(0, 1):
        h, c = step(layer, now, h, c)
        outputs.append(h)
    return np.stack(outputs, 1)


def reference(stack, x):
    forward = backward = x
    for depth, layer in enumerate(stack.forward_layers):
        top = forward = one_pass(layer, forward)
        if stack.bidirectional:
            backward = one_pass(stack.backward_layers[depth], backward[:, ::-1])[:, ::-1]
            top = np.concatenate([forward, backward], 2)
        if stack.stacking == "interleaved":
            forward = backward = top
    return top


def randomized(layer, rng):
    layer.set_weights([rng.normal(size=w.shape) * 0.4 for w in layer.get_weights()])
    return layer


@pytest.mark.parametrize(
    "options",
    [
        {"cell": "rnn", "activation": name, "transition_layers": 1 + n % 3}
        for n, name in enumerate(ACTIVATIONS)
    ]
    + [
        {
            "cell": cell,
            "num_layers": 3,
            "bidirectional": True,
            "stacking": stacking,
            "learn_initial_state": learn,
        }
        for cell in CELLS
        for stacking, learn in (("separate", True), ("interleaved", False))
    ]
    + [{"cell": cell, "layer_norm": True} for cell in CELLS],
    ids=str,
)
def test_a_stack_equals_its_equations_wherever_padding_stands(options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 5, 4)).astype("float32")
    stack = RecurrentStack(units=6, **options)
    stack.build(x.shape)
    wanted = reference(randomized(stack, rng), x)
    real, wide = scattered(rng, 9, x, fills=[np.nan])
    found = array(stack(wide, mask=real))
    np.testing.assert_allclose(found[real].reshape(wanted.shape), wanted, atol=2e-5, rtol=1e-5)
    assert not found[~real].any()


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru", "slstm"])
def test_recurrent_dropout_is_the_cell_with_those_rows_of_its_recurrent_weights_dropped(cell):
    rng = np.random.default_rng(0)
    x, kept = (
        rng.normal(size=(1, 5, 4)).astype("float32"),
        np.array([[2, 0, 2, 0, 0, 2]], "float32"),
    )
    stack = RecurrentStack(cell, 6, recurrent_dropout=0.5)
    stack.build(x.shape)
    (layer,) = randomized(stack, rng).forward_layers
    np.testing.assert_allclose(array(stack(x)), reference(stack, x), atol=2e-5)
    assert set(array(layer.dropout_mask(9, training=True)).flat) == {0, 2}
    layer.dropout_mask = lambda *_: tensors(kept)
    found = array(stack(x, training=True))
    layer.rnn.cell.recurrent_kernel.assign(layer.rnn.cell.recurrent_kernel.numpy() * kept.T)
    np.testing.assert_allclose(found, reference(stack, x), atol=2e-5)


@pytest.mark.parametrize("stacking", ["separate", "interleaved"])
def test_only_separate_towers_never_look_the_other_way(stacking):
    x = np.random.default_rng(0).normal(size=(1, 7, 3)).astype("float32")
    stack, changed = StackedBiLSTM(4, 3, stacking), x.copy()
    changed[0, 3] += 1
    moved = array(stack(x))[0] != array(stack(changed))[0]
    assert moved[3:, :4].all() and moved[:4, 4:].all()
    assert moved[:3, :4].any() == moved[4:, 4:].any() == (stacking == "interleaved")


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_mlp_concatenates_its_packed_tokens(activation):
    sizes = {"vocab_size": 9, "embedding_dim": 3, "sequence_length": 4, "num_classes": 3}
    model = rnnzoo.build("mlp", **sizes, units=5, num_layers=2, activation=activation)
    randomized(model, np.random.default_rng(0))
    x = np.concatenate([*model.get_layer("embedding").embeddings.numpy()[[5, 2, 7]], np.zeros(3)])
    for depth in range(2):
        kernel, bias = model.get_layer(f"hidden_{depth}").get_weights()
        x = ACTIVATIONS[activation](x @ kernel + bias, model.get_layer(f"activation_{depth}"))
    kernel, bias = model.get_layer("head").get_weights()
    wanted = np.exp(x @ kernel + bias)
    found = array(model(np.array([[0, 5, 0, 0, 2, 7]])))[0]
    np.testing.assert_allclose(found, wanted / wanted.sum(), atol=1e-6)
    with pytest.raises(ValueError, match="more than sequence_length=4"):
        model(np.ones((1, 5), "int32"))


@pytest.mark.parametrize("mode", ["max", "mean", "last"])
def test_pooling(mode):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 4, 6)).astype("float32") - 3
    wanted = {"max": x.max(1), "mean": x.mean(1), "last": np.hstack([x[:, -1, :3], x[:, 0, 3:]])}[
        mode
    ]
    real, wide = scattered(rng, 7, x, fills=[np.nan])
    real[0], wanted[0] = False, 0
    found = rnnzoo.layers.Pooling(mode, bidirectional=True)(wide, mask=real)
    np.testing.assert_allclose(array(found), wanted, atol=1e-6)


def test_the_character_encoder_ignores_padding_letters():
    rng = np.random.default_rng(0)
    layer = randomized(rnnzoo.layers.CharacterEncoder(9, 4, 5), rng)
    table, kernel, bias = layer.get_weights()
    letters = np.pad(table[[3, 8, 1]], ((1, 1), (0, 0)))
    windows = [np.einsum("wd,wdf->f", letters[at : at + 3], kernel) for at in range(3)]
    found = array(layer(np.array([[[3, 8, 1, 0, 0], [0] * 5, [2] * 5]])))[0]
    np.testing.assert_allclose(found[0], np.tanh(np.max(windows, 0) + bias), atol=1e-6)
    assert not found[1].any()
