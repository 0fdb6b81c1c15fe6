"""What the oracles propose, with a formula in place of training."""

import pytest

import rnnzoo
from rnnzoo.tuning import searching
from rnnzoo.tuning.trials import Trials
from tests.corpora import examples

RANGES = {"embedding_dim": rnnzoo.Search(1, 100), "learning_rate": 0.01, "dropout": 0.0}


@pytest.fixture
def search(monkeypatch, tmp_path):
    """Wider is better, but above 50 it is too large. It returns the records, in their order."""

    def outcome(self, trial, entry, hparams, changes):
        if (width := hparams["embedding_dim"]) > 50:
            return {"status": "skipped", "message": "Too large."}
        return {"status": "done", "score": float(width)}

    def run(tuner, trials):
        settings = {"train": examples("classification", 20), "epochs": 9, "characters": False}
        out = tmp_path / "s[1]"
        found = rnnzoo.tune(
            "slp", tuner=tuner, trials=trials, out=out, verbose=False, **RANGES, **settings
        )
        return sorted(found, key=lambda record: record["trial"])

    monkeypatch.setattr(Trials, "_outcome", outcome)
    for slow in ("gc.collect", "keras.backend.clear_session", "time.sleep"):
        monkeypatch.setattr(slow, lambda *_: None)
    monkeypatch.setattr(searching, "_finish", lambda trials, *_: trials.records())
    return run


def widths(records, status):
    return [each["values"]["embedding_dim"] for each in records if each["status"] == status]


def test_bayesian_search_learns_from_a_skipped_trial_and_prints_nothing(search, capfd):
    records = search("bayesian", 9)
    skipped, done = widths(records, "skipped"), widths(records, "done")
    assert len(set(done)) == len(done) == 9 and max(done) > 40
    assert 0 < len(set(skipped)) == len(skipped) < 20
    assert "Traceback" not in capfd.readouterr().err


def test_hyperband_promotes_as_often_as_without_skips(search):
    records = search("hyperband", 24)
    done = widths(records, "done")
    assert widths(records, "skipped") and len(done) == 24
    # The first bracket halves its way from 9 trials to 3 and 1.
    assert done[9:13] == [*sorted(done[:9], reverse=True)[:3], max(done[:9])]


@pytest.mark.parametrize("tuner", ["random", "hyperband", "bayesian"])
def test_a_search_resumes_without_kerastuners_own_files(search, tuner, tmp_path):
    first = search(tuner, 3)
    for path in (tmp_path / "s[1]" / "search").glob("**/*.json"):
        if path.stem in ("oracle", "trial", "tuner0"):
            path.write_text(path.read_text()[:1])
    again = search(tuner, 5)
    assert again[: len(first)] == first and len(widths(again, "done")) == 5
