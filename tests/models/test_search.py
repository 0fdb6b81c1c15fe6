import itertools
from collections import Counter

import numpy as np
import pytest
from keras import ops
from scipy.special import log_softmax, softmax

import rnnzoo
from rnnzoo.search import END, START, beam_search
from tests.keras_support import array, scattered, slow, tensorflow_only, tensors

SOURCE = np.array([[4, 5, 6], [7, 0, 0], [0, 0, 0], [3, 3, 0]], "int32")
COPY_IDS = np.array([0, 0, 0, 4, 5, 0, 5, 0])
VARIANTS = [
    slow(("seq2seq", {"cell": "rnn", "bidirectional": False, "learn_initial_state": True})),
    ("seq2seq", {"cell": "gru", "stacking": "separate", "num_layers": 2}),
    slow(("seq2seq", {"cell": "slstm"})),
    slow(("attention_seq2seq", {"cell": "mingru", "input_feeding": True})),
    slow(("attention_seq2seq", {"attention": "bahdanau", "cell": "gru", "reset_after": True})),
    pytest.param(
        ("attention_seq2seq", {"monotonic": True, "input_feeding": True, "copy_ids": COPY_IDS}),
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
    for weight in model.trainable_weights:
        weight.assign(rng.normal(size=weight.shape) * 0.7)
    return model


def forced(model, source, targets):
    """Log probabilities by teacher forcing, for one source and targets padded to one width."""
    given = np.insert(np.array(targets, "int32"), 0, START, axis=1)
    chances = softmax(array(model(tensors((np.tile(source, (len(given), 1)), given)))), axis=2)
    by_id = np.zeros((*given.shape, 9))
    for column, number in enumerate([*range(6), *copies_of(model, source)]):
        by_id[..., number] += chances[..., column]
    return np.log(by_id + 1e-300)


def copies_of(model, source):
    """What each real token is copied as."""
    real = source[source > 0] if model.get_layer("decoder").copies else []
    return [COPY_IDS[token] or 6 + place for place, token in enumerate(real)]


def every_target(model, source, longest):
    """All sequences, and their log probabilities."""
    words = sorted({1, 4, 5, *copies_of(model, source)})
    every = [list(s) for n in range(longest + 1) for s in itertools.product(words, repeat=n)]
    steps = forced(model, source, [s + [0] * (longest - len(s)) for s in every])
    totals = [steps[n, range(len(s) + 1), [*s, END]].sum() for n, s in enumerate(every)]
    return every, np.array(totals)


@pytest.mark.slow
@tensorflow_only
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


def test_a_very_wide_beam_is_exhaustive_search(model):
    found, scores = model.nbest(SOURCE, 90, max_length=3, length_penalty=1.5)
    for source, rows, row_scores in zip(SOURCE, found, scores, strict=True):
        every, totals = every_target(model, source, 3)
        order = np.argsort(-totals / np.array([len(s) + 1 for s in every]) ** 1.5)
        assert [ids[ids > 0].tolist() for ids in rows[:5]] == [every[n] for n in order[:5]]
        wanted = np.pad(totals[order], (0, 90 - len(every)), constant_values=-np.inf)
        np.testing.assert_allclose(np.sort(row_scores), np.sort(wanted), atol=1e-4)


def test_samples_have_the_models_frequencies_and_end_in_greedy_search(model):
    options = {"max_length": 4, "seed": 0, "batch_size": 4000}
    cold = model.generate(SOURCE, temperature=1e-5, **options)
    assert np.array_equal(cold, model.generate(SOURCE, max_length=4))
    found = model.generate(np.tile(SOURCE[0], (4000, 1)), temperature=0.7, **options)
    counts = Counter(map(tuple, found[:, :2].tolist()))

    def chances(before):
        logits = forced(model, SOURCE[0], [before])[0, -1] / 0.7
        return softmax(np.where(np.isin(np.arange(9), (0, START)), -np.inf, logits))

    for first in {1, 4, 5, *copies_of(model, SOURCE[0])}:
        shares = [counts[first, 0 if second == END else second] / 4000 for second in range(1, 9)]
        np.testing.assert_allclose(shares, chances([])[first] * chances([first])[1:], atol=0.025)


@tensorflow_only
def test_onnx_searches_and_samples_alike(model, tmp_path):
    rnnzoo.export(model, tmp_path / "m.onnx")
    exported = rnnzoo.load(tmp_path / "m.onnx")
    source, limits = scattered(np.random.default_rng(0), 5, SOURCE)[1], np.array([3, 0, 2, 4], "i4")
    assert np.array_equal(exported.predict(source), model.generate(source))
    found = exported.run({"source": source, "beam_size": 90, "limits": limits // 2})
    ids, scores = model.nbest(source, 90, max_length=limits // 2)
    assert np.array_equal(found["beam_ids"], ids)
    np.testing.assert_allclose(found["beam_scores"], scores, atol=1e-4)
    draws = np.random.default_rng(0).random((4, 5), "float32")
    found = exported.run({"source": source, "limits": limits, "temperature": 2, "draws": draws})
    assert np.array_equal(found["ids"], model.sampled(source, limits, draws, 2, 4)[0])


@pytest.mark.parametrize("variational", [False, True])
def test_input_feeding_drops_the_same_units_at_each_step_only_if_asked(variational):
    options = {"input_feeding": True, "variational_dropout": variational, "num_layers": 1}
    model = rnnzoo.build("attention_seq2seq", vocab_size=8, target_vocab_size=6, **options)
    decoder, masks = model.get_layer("decoder"), []
    advance = decoder._advance
    decoder._advance = lambda *args: masks.append(array(args[3][0]).tobytes()) or advance(*args)
    model(tensors((SOURCE, np.full((4, 3), 4))), training=True)
    assert len(set(masks)) == (1 if variational else 3)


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
@pytest.mark.parametrize(("size", "offset"), [(1000, 0), (997, 200), (64, -200)])
def test_a_large_vocabulary_gives_the_beam_of_a_plain_search(size, offset):
    beam, steps = 3, 4
    table = log_softmax(np.random.default_rng(0).normal(size=(size, size)) * 3, axis=1)
    table[:, [0, START]] = 1  # The likeliest ids are never written.
    table[:, END] -= 99  # No sequence ends before the limit.
    table = log_softmax(table, axis=1).astype("float32")
    kept = [(0.0, [START])]
    for _ in range(steps):
        words = [word for word in range(size) if word not in (0, START, END)]
        longer = [(score + table[s[-1], word], [*s, word]) for score, s in kept for word in words]
        kept = sorted(longer, reverse=True)[:beam]
    score, wanted = max((score + table[s[-1], END], s[1:]) for score, s in kept)

    def step(tokens, states):
        return ops.take(table, tokens, axis=0) + offset, states

    found = array(beam_search(step, [], tensors(np.array([steps], "int32")), steps, beam))
    rounding = 1e-3 if offset else None  # Near 200, float32 keeps fewer decimals.
    assert found.ids[0].tolist() == wanted and found.scores[0] == pytest.approx(score, abs=rounding)
