import numpy as np
import pytest

from rnnzoo.config.settings import Settings
from rnnzoo.registry import entry_of
from rnnzoo.training.data import load_data
from tests.corpora import examples

PROSE = examples("tagging", 60)
SIGNATURES = [(["Thanks", "Ada"], ["O", "B-PER"]), (["Alan", "Turing"], ["B-PER", "I-PER"])] * 10


def training_on(rows):
    settings = Settings.of({"train": rows, "dev": PROSE[:3], "recase": 0})
    return load_data(settings, [entry_of("bilstm_crf")]).train.batches


def batch_of(training, rows):
    return training.batch(rows, np.random.default_rng(0))


@pytest.mark.parametrize("more", [[], [(["Oslo"], ["?"])]], ids=["whole", "partial"])
def test_examples_are_joined_with_their_tags_only_where_no_mark_parts_them(more):
    training = training_on([*PROSE, *SIGNATURES, *more])
    rows = np.arange(len(training.parsed))
    (alone, alone_y), (inputs, y) = training.batch(rows), batch_of(training, rows)

    def steps(arrays, tags, row):
        real = arrays["casing"][row] > 0
        return [
            (a.tobytes(), b.tobytes())
            for a, b in zip(arrays["chars"][row][real], tags[row][real], strict=True)
        ]

    singles = [steps(alone, alone_y, row) for row in rows]
    unmarked = [[], *singles[len(PROSE) :]]
    for row, own in enumerate(singles):
        followers = [[], *singles] if own in unmarked else [[]]
        assert steps(inputs, y, row) in [a + own + b for a in unmarked for b in followers]
    assert 0.3 < np.mean([steps(inputs, y, row) != singles[row] for row in rows]) < 0.7
    assert (y[inputs["casing"] == 0] == alone_y[alone["casing"] == 0][0]).all()
    # Rows that only fill a batch change no other.
    assert steps(*batch_of(training, rows[:9]), 8) == steps(inputs, y, 8)


@pytest.mark.parametrize("rows", [PROSE, SIGNATURES], ids=["all marked", "none marked"])
def test_other_data_is_read_as_it_is(rows):
    training = training_on(rows)
    inputs, _ = batch_of(training, np.arange(len(rows)))
    assert np.count_nonzero(inputs["tokens"], axis=1).tolist() == training.lengths.tolist()
