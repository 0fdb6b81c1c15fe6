"""minGRU and sLSTM against other people's implementations."""

import numpy as np
import pytest
from keras import ops

from rnnzoo.layers import RecurrentStack
from tests.keras_support import array, gradient_of, tensors

pytestmark = pytest.mark.slow

X = np.random.default_rng(0).normal(size=(3, 40, 4)).astype("float32")
UNITS = 8


def ours(cell):
    """A layer's weights, its states, and the gradient that reaches its input."""
    stack, rng = RecurrentStack(cell, UNITS), np.random.default_rng(1)
    stack.build(X.shape)
    stack.set_weights([rng.normal(size=weight.shape) * 0.7 for weight in stack.weights])
    (gradient,) = gradient_of(lambda x: ops.sum(ops.sin(stack(x))))(tensors(X))
    return stack.get_weights(), array(stack(X)), array(gradient)


def test_mingru_keras():
    peer = pytest.importorskip("mingru_keras").MinGRU(UNITS)
    (kernel, bias), states, gradient = ours("mingru")
    peer.build(X.shape)
    peer.gate.set_weights([kernel[:, :UNITS], bias[:UNITS]])
    peer.candidate.set_weights([kernel[:, UNITS:], bias[UNITS:]])
    np.testing.assert_allclose(states, array(peer(X)), atol=1e-5)
    (wanted,) = gradient_of(lambda x: ops.sum(ops.sin(peer(x))))(tensors(X))
    np.testing.assert_allclose(gradient, array(wanted), atol=1e-4)


def test_xlstm():
    torch, vanilla = map(pytest.importorskip, ("torch", "xlstm.blocks.slstm.src.vanilla"))
    weights, states, gradient = ours("slstm")
    kernel, recurrent, bias = map(torch.tensor, weights)
    x, first = torch.tensor(X, requires_grad=True), torch.zeros(4, len(X), UNITS)
    pointwise = vanilla.slstm_pointwise_function_registry["slstm"]
    found = vanilla.slstm_forward(
        x.transpose(0, 1) @ kernel, first, recurrent.T[None], bias, pointwise
    )
    wanted = found[0][0, 1:].transpose(0, 1)
    wanted.sin().sum().backward()
    np.testing.assert_allclose(states, wanted.detach().numpy(), atol=1e-5)
    np.testing.assert_allclose(gradient, x.grad.numpy(), atol=1e-4)
