import itertools

import numpy as np
import pytest
from keras import ops
from scipy.special import log_softmax

import rnnzoo
from rnnzoo.search import END, START, beam_search
from tests.keras_support import array, scattered, tensors

SOURCE = np.array([[4, 5, 6], [7, 0, 0], [0, 0, 0], [3, 3, 0]], "int32")
VARIANTS = [
    ("seq2seq", {"cell": "rnn", "bidirectional": False, "learn_initial_state": True}),
    ("seq2seq", {"cell": "gru", "num_layers": 2, "stacking": "separate"}),
    pytest.param(
        ("attention_seq2seq", {"attention": "luong", "input_feeding": False}),
        marks=pytest.mark.all_backends,
    ),
    pytest.param(
        ("attention_seq2seq", {"attention": "bahdanau", "input_feeding": True, "num_layers": 2}),
        marks=pytest.mark.all_backends,
    ),
]

pytestmark = pytest.mark.xdist_group("search")


@pytest.fixture(scope="module", params=VARIANTS, ids=str)
def model(request):
    name, options = request.param
    model = rnnzoo.build(
        name, vocab_size=8, target_vocab_size=6, units=5, embedding_dim=4, **options
    )
    rng = np.random.default_rng(1)
    model.set_weights([rng.normal(size=w.shape) * 0.7 for w in model.get_weights()])
    return model


def forced(model, source, targets):
    """Log probabilities by teacher forcing, for one source and targets padded to one width."""
    given = np.insert(np.array(targets, "int32"), 0, START, axis=1)
    return log_softmax(array(model(tensors((np.tile(source, (len(given), 1)), given)))), axis=2)


def test_a_beam_of_one_is_greedy_search_by_teacher_forcing(model):
    found = model.generate(SOURCE, max_length=4)
    for source, ids in zip(SOURCE, found, strict=True):
        greedy = []
        while len(greedy) < 4:
            chances = forced(model, source, [greedy])[0, -1]
            chances[[0, START]] = -np.inf
            if chances.argmax() == END:
                break
            greedy.append(chances.argmax())
        assert ids[ids > 0].tolist() == greedy


@pytest.mark.parametrize("penalty", [0.0, 1.5])
def test_a_very_wide_beam_is_exhaustive_search(model, penalty):
    every = [list(s) for n in range(4) for s in itertools.product([1, 4, 5], repeat=n)]
    found, scores = model.generate(SOURCE, 50, 3, penalty, return_scores=True)
    for source, ids, score in zip(SOURCE, found, scores, strict=True):
        steps = forced(model, source, [s + [0] * (3 - len(s)) for s in every])
        totals = np.array(
            [steps[n, range(len(s) + 1), [*s, END]].sum() for n, s in enumerate(every)]
        )
        best = np.argmax(totals / np.array([len(s) + 1 for s in every]) ** penalty)
        assert ids[ids > 0].tolist() == every[best]
        assert score == pytest.approx(totals[best], abs=1e-4)


def test_the_limit_and_the_result_follow_from_each_source_alone(model):
    bias = model.get_layer("decoder").projection.bias
    before = bias.numpy()
    bias.assign(before - 50 * (np.arange(6) == END))
    together = model.generate(scattered(np.random.default_rng(0), 8, SOURCE)[1], beam_size=3)
    alone = model.generate(SOURCE[1:2, :1], beam_size=3)
    bias.assign(before)
    assert np.count_nonzero(together, axis=1).tolist() == [16, 12, 10, 14]
    assert together[1, :12].tolist() == alone[0].tolist()


def test_attention_covers_only_real_tokens():
    model = rnnzoo.build("attention_seq2seq", vocab_size=8, target_vocab_size=6, units=4)
    weights = model.attention_weights(SOURCE, [[2, 4]] * 4)
    np.testing.assert_allclose(weights.sum(2)[:, 0], [1, 1, 0, 1], atol=1e-6)
    assert not (weights * (SOURCE == 0)[:, None]).any()


@pytest.mark.all_backends
def test_a_large_vocabulary_gives_the_beam_of_a_plain_search():
    size, beam, steps = 1000, 3, 4
    table = log_softmax(np.random.default_rng(0).normal(size=(size, size)) * 3, axis=1)
    table[:, END] -= 99  # No sequence ends before the limit.
    table = log_softmax(table, axis=1).astype("float32")
    kept = [(0.0, [START])]
    for _ in range(steps):
        words = [word for word in range(size) if word not in (0, START, END)]
        longer = [(score + table[s[-1], word], [*s, word]) for score, s in kept for word in words]
        kept = sorted(longer, reverse=True)[:beam]
    score, wanted = max((score + table[s[-1], END], s[1:]) for score, s in kept)

    def step(tokens, states):
        return ops.take(table, tokens, axis=0), states

    found = array(beam_search(step, [], tensors(np.array([steps], "int32")), steps, beam))
    assert found.ids[0].tolist() == wanted and found.scores[0] == pytest.approx(score)
