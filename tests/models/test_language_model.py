import keras
import keras_tuner
import numpy as np
import pytest

import rnnzoo
from rnnzoo.hparams.cells import CELLS
from tests.keras_support import array, scattered
from tests.models.test_streaming import assert_streams

VOCAB = 8
PROMPTS = [[1], [5, 6, 7, 1, 2], [2, 3]]
pytestmark = pytest.mark.xdist_group("language model")


def counting(rows, seed=0):
    """Rows of 2 to 9 ids that count round from 1 to 7."""
    rng = np.random.default_rng(seed)
    ids = (rng.integers(7, size=(rows, 1)) + np.arange(9)) % 7 + 1
    return ids * (np.arange(9) < rng.integers(2, 10, (rows, 1)))


def built(**hparams):
    sizes = {"vocab_size": VOCAB, "units": 12, "embedding_dim": 6}
    return rnnzoo.build("language_model", **sizes | hparams)


def randomized(**hparams):
    model, rng = built(**hparams), np.random.default_rng(1)
    model.set_weights([rng.normal(size=w.shape) * 0.7 for w in model.get_weights()])
    return model


@pytest.fixture(scope="module")
def model():
    return randomized(num_layers=2, learn_initial_state=True)


@pytest.mark.all_backends
@pytest.mark.parametrize("tied", [False, True])
def test_it_learns_to_count_and_goes_on_counting_after_a_reload(tied, tmp_path):
    ids, model = counting(256), built(tie_embeddings=tied, learning_rate=0.03)
    history = model.fit(ids[:, :-1], ids[:, 1:], epochs=6, verbose=0).history
    assert history["perplexity"][0] > 1.5 > history["perplexity"][-1]
    assert sum(VOCAB in weight.shape for weight in model.weights) == (1 if tied else 3)
    model.save(tmp_path / "m.keras")
    loaded = keras.saving.load_model(tmp_path / "m.keras")
    assert loaded.generate(PROMPTS, max_length=3).tolist() == [[2, 3, 4], [3, 4, 5], [4, 5, 6]]


def test_perplexity_is_over_the_real_steps_wherever_padding_stands(model):
    ids = counting(40)
    x, y = ids[:, :-1], ids[:, 1:]
    chances = model.predict(x, verbose=0)
    np.testing.assert_allclose(chances.sum(2), x > 0, atol=1e-5)
    losses = -np.log(np.take_along_axis(chances, y[..., None], 2)[y > 0])
    wanted = [losses.sum() / len(x), np.exp(losses.mean())]
    _, *wide = scattered(np.random.default_rng(0), 13, x, y, fills=[0, 99])
    assert model.evaluate(x, y, verbose=0) == pytest.approx(wanted, rel=1e-5)
    assert model.evaluate(*wide, batch_size=7, verbose=0) == pytest.approx(wanted, rel=1e-5)
    with pytest.raises(Exception, match="Next ids must be whole numbers from 0 to 7"):
        model.evaluate(x, y + 1, verbose=0)
    model.compile(metrics=["perplexity", "accuracy"])
    accuracy = model.evaluate(x, y, verbose=0, return_dict=True)["accuracy"]
    assert accuracy == pytest.approx((chances.argmax(2) == y)[y > 0].mean())


@pytest.mark.parametrize("cell", CELLS)
def test_any_cell_generates_greedily_and_steps_in_onnx_too(cell, tmp_path):
    model = randomized(cell=cell, tie_embeddings=cell in ("gru", "slstm"), layer_norm=cell == "gru")
    for prompt, found in zip(PROMPTS, model.generate(PROMPTS, 5), strict=True):
        logits = array(model(np.array([[*prompt, *found]])))[0, len(prompt) - 1 : -1]
        assert found.tolist() == (logits[:, 1:].argmax(1) + 1).tolist()
    rnnzoo.export(model, tmp_path / "m.onnx")
    x = counting(5).astype("int32")
    assert_streams(model.step, model, x)
    assert_streams(rnnzoo.load(tmp_path / "m.onnx").step, model, x)


@pytest.mark.parametrize(("temperature", "top_k"), [(1.0, None), (2.0, None), (None, 3)])
def test_samples_follow_the_tempered_distribution(model, temperature, top_k):
    wanted = model.predict(np.array([[2, 3]]), verbose=0)[0, -1] ** (1 / (temperature or 1))
    wanted[0] = 0
    wanted[np.argsort(-wanted)[top_k or VOCAB :]] = 0
    found = model.generate([[2, 3]] * 2000, 1, temperature, top_k, seed=0, batch_size=2000)
    counts = np.bincount(found[:, 0], minlength=VOCAB)
    np.testing.assert_allclose(counts / 2000, wanted / wanted.sum(), atol=0.035)
    assert not counts[wanted == 0].any()


def test_a_seed_gives_a_prompt_its_sample_whatever_its_neighbours(model):
    together = model.generate(PROMPTS, [9, 20, 0], temperature=1, seed=3)
    assert np.count_nonzero(together, axis=1).tolist() == [9, 20, 0]
    alone = model.generate([[0, 5, 6, 0, 7, 1, 2, 0]], 20, temperature=1, seed=3)[0]
    assert alone.tolist() == together[1].tolist()
    assert alone.tolist() != model.generate(PROMPTS, 20, temperature=1, seed=4)[1].tolist()
    end = alone[-1]
    ended = model.generate(PROMPTS[1:2], 20, temperature=1, seed=3, end_id=end)[0]
    assert ended.tolist() == alone[: alone.tolist().index(end)].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"prompts": [[1], []]}, "Prompt 1 is empty"),
        ({"prompts": [1, 2]}, "Expected an array of shape"),
        ({"max_length": -1}, "0 or more"),
        ({"max_length": 10**7}, "at most 1,000,000"),
        ({"top_k": 0}, "top_k must be"),
        ({"end_id": VOCAB}, "end_id must be"),
        ({"temperature": -1}, "temperature must be"),
        ({"seed": 0}, "seed is for sampling"),
    ],
)
def test_refusals(model, arguments, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        model.generate(**{"prompts": PROMPTS} | arguments)


@pytest.mark.slow
def test_it_can_be_searched(tmp_path):
    models = rnnzoo.HyperModel("language_model", vocab_size=VOCAB, units=[4, 6], embedding_dim=4)
    objective, ids = keras_tuner.Objective("val_perplexity", "min"), counting(16)
    tuner = keras_tuner.RandomSearch(models, objective, max_trials=2, directory=tmp_path, seed=1)
    tuner.search(ids[:, :-1], ids[:, 1:], validation_split=0.5, verbose=0)
    assert all(1 < trial.score < 2 * VOCAB for trial in tuner.oracle.trials.values())
