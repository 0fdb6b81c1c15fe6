"""Agreement with tensorflow-addons and pytorch-crf."""

import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
from keras import ops

import rnnzoo
from rnnzoo import crf
from tests.keras_support import array, gradient_of, tensors

ADDONS = ["tensorflow-addons==0.23.0", "tensorflow-cpu==2.15.1"]

pytestmark = [pytest.mark.xdist_group("peers"), pytest.mark.slow]


@pytest.fixture(scope="module")
def addons(tmp_path_factory):
    """What the real tensorflow-addons computes. It cannot be imported beside Keras 3."""
    if not (folder := os.environ.get("RNNZOO_ADDONS_VENV")):
        pytest.skip("set RNNZOO_ADDONS_VENV to a folder for its environment (needs Python 3.11)")
    python = Path(folder).absolute() / "bin" / "python"
    if not (done := Path(folder) / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *ADDONS], check=True)
        done.touch()
    out = tmp_path_factory.mktemp("addons") / "reference.npz"
    subprocess.run([python, "-I", Path(__file__).with_name("addons_reference.py"), out], check=True)
    with np.load(out) as file:
        found = dict(file)
    return lambda case: [value for key, value in found.items() if key.startswith(f"{case}_")]


@pytest.mark.parametrize("case", range(3))
def test_addons_likelihoods_gradients_and_paths(addons, case):
    emissions, transitions, tags, lengths, likelihood, *gradients, paths, scores = addons(
        f"function{case}"
    )
    mask = np.arange(tags.shape[1]) < lengths[:, None]
    found = crf.log_likelihood(emissions, tags, transitions, mask)
    np.testing.assert_allclose(array(found), likelihood, rtol=1e-5, atol=1e-4)
    slopes = gradient_of(lambda e, t: ops.sum(crf.log_likelihood(e, tags, t, mask)))
    for ours, theirs in zip(slopes(*tensors([emissions, transitions])), gradients, strict=True):
        np.testing.assert_allclose(array(ours), theirs, atol=3e-4)
    best, best_scores = array(crf.viterbi(emissions, transitions, mask))
    assert np.array_equal(best[mask], paths[mask])
    np.testing.assert_allclose(best_scores, scores, rtol=1e-5)


@pytest.mark.parametrize(("case", "project"), [(0, True), (1, True), (2, False)])
def test_weights_trained_in_addons_give_the_same_tags(addons, case, project):
    x, mask, tags, paths, likelihood, *weights = addons(f"layer{case}")
    inputs = [keras.Input((None, 5)), keras.Input((None,), dtype="bool")]
    layer = rnnzoo.layers.CRF(5, project=project)
    model = rnnzoo.Tagger(inputs, layer(inputs[0], mask=inputs[1]))
    model.compile()
    layer.set_addons_weights(weights)
    assert np.array_equal(model.predict([x, mask], verbose=0)[mask], paths[mask])
    loss = model.evaluate([x, mask], tags, verbose=0)[0]
    assert loss == pytest.approx(-likelihood.mean(), rel=1e-5)


def test_addons_layer_norm_lstm(addons):
    x, mask, states, gradient, *weights = addons("cells")
    stack = rnnzoo.layers.StackedBiLSTM(5, 2, "interleaved", layer_norm=True)
    stack.build(x.shape)
    with pytest.raises(rnnzoo.UserError, match="Match units"):
        stack.set_addons_weights(weights[:9])
    stack.set_addons_weights(weights)
    np.testing.assert_allclose(array(stack(x, mask=mask)), states, atol=2e-5)
    (found,) = gradient_of(lambda x: ops.sum(ops.sin(stack(x, mask=mask))))(tensors(x))
    np.testing.assert_allclose(array(found), gradient, rtol=1e-3, atol=1e-4)


def test_pytorch_crf():
    peer_module, torch = pytest.importorskip("torchcrf"), pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    emissions, tags = rng.normal(size=(5, 12, 7)).astype("float32"), rng.integers(0, 7, (5, 12))
    mask = np.arange(12) < np.array([12, 1, 2, 7, 9])[:, None]
    peer = peer_module.CRF(7, batch_first=True)
    theirs = [torch.tensor(emissions, requires_grad=True), peer.transitions]
    theirs += [peer.start_transitions, peer.end_transitions]
    likelihood = peer(theirs[0], torch.tensor(tags), torch.tensor(mask))
    likelihood.backward()
    ours = tensors([value.detach().numpy() for value in theirs])

    def total(e, t, start, end):
        return ops.sum(crf.log_likelihood(e, tags, t, mask, start=start, end=end))

    assert array(total(*ours)) == pytest.approx(likelihood.item(), rel=1e-5)
    for gradient, value in zip(gradient_of(total)(*ours), theirs, strict=True):
        np.testing.assert_allclose(array(gradient), value.grad.numpy(), atol=1e-4)
    best = array(crf.viterbi(*ours[:2], mask, start=ours[2], end=ours[3])[0])
    assert [row[row >= 0].tolist() for row in best] == peer.decode(theirs[0], torch.tensor(mask))
