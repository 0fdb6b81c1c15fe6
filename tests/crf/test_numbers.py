import sys

import numpy as np
import pytest
from keras import ops

import rnnzoo
from rnnzoo import crf
from rnnzoo.nn.compiling import compiled
from tests.crf.enumeration import NAMES, problem
from tests.keras_support import BACKEND, array, gradient_of, in_graph, tensorflow_only
from tests.support import run_python

pytestmark = pytest.mark.all_backends


def test_a_path_that_falls_far_behind_and_wins_is_kept():
    emissions = np.array([[[0, -400]] * 3 + [[-400, 0]] * 7 + [[0, -400]] * 3], "float32")
    arguments = {"transitions": np.zeros((2, 2)), "constraints": np.eye(2, dtype=bool)}
    assert array(crf.log_partition(emissions, **arguments))[0] == pytest.approx(-2400)
    assert array(crf.marginals(emissions, **arguments))[0, :, 1] == pytest.approx(1)


@pytest.mark.parametrize("scale", [5.0, 300.0])
def test_long_rows_stay_finite_and_the_loss_is_not_negative(scale):
    steps = 2_000 if BACKEND == "torch" or scale < 300 else 50_000
    rng = np.random.default_rng(0)
    emissions = (rng.normal(size=(1, steps, 4)) * scale).astype("float32")
    arguments = {"transitions": rng.normal(size=(4, 4)) * scale, "constraints": NAMES["IOB2"]}

    def everything(emissions):
        tags, _ = crf.viterbi(emissions, **arguments)
        sure = emissions + 100 * scale * ops.one_hot(tags, 4)
        losses = [-crf.log_likelihood(each, tags, **arguments) for each in (emissions, sure)]
        return losses, crf.marginals(emissions, **arguments)

    (loss, sure_loss), marginals = compiled(everything)(emissions)
    assert 0 < loss[0] < np.inf
    assert abs(sure_loss[0]) < 2e-3 * scale
    np.testing.assert_allclose(marginals.sum(2), 1, atol=1e-3)


def test_an_illegal_path_has_no_probability_and_an_impossible_row_no_path():
    arguments = {"emissions": np.zeros((1, 2, 4)), "transitions": np.zeros((4, 4))}
    arguments["constraints"] = NAMES["IOB2"]
    assert array(crf.log_likelihood(tags=[[0, 2]], **arguments))[0] == -np.inf
    arguments["allowed"] = np.eye(4, dtype=bool)[[[0, 2]]]
    tags, scores = array(crf.viterbi(**arguments))
    assert tags.tolist() == [[-1, -1]] and scores[0] == -np.inf
    assert not array(crf.marginals(**arguments)).any()
    assert not array(crf.nbest(**arguments)[1]).any()


def test_minus_infinity_forbids():
    case = problem(1, scheme="IOB2")
    wanted = array(crf.marginals(**case.arguments))
    case.emissions[~case.allowed] = -np.inf
    found = crf.marginals(**case.arguments | {"allowed": None})
    np.testing.assert_allclose(array(found), wanted, atol=1e-6)


def test_no_steps_at_all():
    emissions, transitions = np.zeros((2, 0, 3), "float32"), np.zeros((3, 3), "float32")
    assert array(crf.log_likelihood(emissions, np.zeros((2, 0), int), transitions)).tolist() == [
        0,
        0,
    ]
    assert array(crf.viterbi(emissions, transitions)[0]).shape == (2, 0)


@pytest.mark.parametrize("tag", [-1, 3, 0.5])
def test_a_wrong_tag_id_is_an_error(tag):
    with pytest.raises(ValueError, match="whole numbers from 0 to 2"):
        crf.log_likelihood(np.zeros((1, 2, 3)), [[0, tag]], np.zeros((3, 3)))


def test_marginals_can_be_differentiated():
    case, rng = problem(2), np.random.default_rng(0)
    probe = rng.normal(size=case.emissions.shape).astype("float32")

    def value(transitions):
        found = crf.marginals(**case.arguments | {"transitions": transitions})
        return ops.sum(ops.multiply(found, probe))

    step = rng.normal(size=(4, 4)).astype("float32") * 1e-2
    (gradient,) = in_graph(gradient_of(value))(ops.convert_to_tensor(case.transitions))
    change = array(value(case.transitions + step) - value(case.transitions - step)) / 2
    assert np.sum(array(gradient) * step) == pytest.approx(change, abs=1e-4)


@pytest.mark.parametrize(
    ("policy", "name"), [("mixed_bfloat16", "bilstm_crf"), ("mixed_float16", "attention_seq2seq")]
)
@pytest.mark.slow
def test_mixed_precision_trains(policy, name, mixed_precision):
    mixed_precision(policy)
    ids = np.random.default_rng(0).integers(0, 9, (16, 6))
    head = {"target_vocab_size": 9, "num_layers": 1, "copy_ids": np.arange(9), "monotonic": True}
    head = {"num_tags": 4, "constraints": NAMES["IOB2"]} if "crf" in name else head
    model = rnnzoo.build(name, vocab_size=9, units=8, dropout=0.0, learning_rate=0.02, **head)
    x, y = (ids, ids % 2) if "crf" in name else ((ids, ids), ids)
    losses = model.fit(x, y, epochs=20, verbose=0).history["loss"]
    assert 0 <= losses[-1] < losses[0]
    answers = model.predict(ids, verbose=0) if "crf" in name else model.generate(ids, 2)
    assert answers.max() >= 0


@tensorflow_only
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_400_tags_train_within_2_gb():
    code = """
import numpy as np, rnnzoo
rng = np.random.default_rng(0)
model = rnnzoo.build("bilstm_crf", vocab_size=50, num_tags=400, units=16)
for spread in (0, 300):  # The second takes the log-space path.
    model.get_layer("head").transitions.assign(rng.normal(size=(400, 400)) * spread)
    x, y = rng.integers(1, 50, (32, 60)), rng.integers(0, 400, (32, 60))
    assert np.isfinite(model.train_on_batch(x, y)[0])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    assert int(run_python(code)) * 1024 < 2e9


@pytest.mark.slow
def test_nbest_among_many_tags_needs_no_table_of_all_pairs_and_ranks():
    code = """
import resource, numpy as np, rnnzoo
rng = np.random.default_rng(0)
scores = rng.normal(size=(1, 5, 2000)).astype("f4"), rng.normal(size=(2000, 2000)).astype("f4")
rnnzoo.crf.viterbi(*scores)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
paths, _ = rnnzoo.crf.nbest(*scores, n=100)
after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(len(np.unique(paths[0], axis=0)), (after - before) // 1024)
"""
    paths, megabytes = map(int, run_python(code).split())
    assert paths == 100 and megabytes < 600
