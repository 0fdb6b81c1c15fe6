"""What the oracles propose, with a formula in place of training."""

import pytest

import rnnzoo
from rnnzoo.training.folder.run_folder import RunFolder
from rnnzoo.tuning import searching
from rnnzoo.tuning.trials import Trials
from tests.corpora import examples

RANGES = {"embedding_dim": rnnzoo.Search(1, 100), "learning_rate": 0.01, "dropout": 0.0}


class Ranking:
    """In place of the best pipeline."""

    def __init__(self, records):
        self.metrics = records

    def save(self, path):
        """There is no model."""


@pytest.fixture
def search(monkeypatch, tmp_path):
    """Wider is better, but above 50 it is too large. It returns the records, in their order."""

    def outcome(self, trial, entry, hparams, changes):
        if (width := hparams["embedding_dim"]) > 50:
            return {"status": "skipped", "message": "Too large."}
        return {"status": "done", "score": float(width)}

    def run(tuner, trials, names="slp", **ranges):
        settings = {"train": examples("classification", 20), "epochs": 9, "characters": False}
        out = tmp_path / "s[1]"
        found = rnnzoo.tune(
            names, tuner=tuner, trials=trials, out=out, verbose=False, **RANGES | ranges, **settings
        )
        return sorted(found.metrics, key=lambda record: record["trial"])

    monkeypatch.setattr(Trials, "_outcome", outcome)
    for slow in ("gc.collect", "keras.backend.clear_session", "time.sleep"):
        monkeypatch.setattr(slow, lambda *_: None)
    monkeypatch.setattr(searching, "_winner", lambda trials, _: (Ranking(trials.records()), {}))
    monkeypatch.setattr(RunFolder, "finish", lambda *_: None)
    return run


def widths(records, status):
    return [each["values"]["embedding_dim"] for each in records if each["status"] == status]


def test_local_search_climbs_by_one_small_step_at_a_time(search):
    ranges = {"embedding_dim": [10, 40, 20, 50, 30], "dropout": rnnzoo.Search(0.0, 0.6)}
    trials = [record["values"] for record in search("local", 9, **ranges)]
    at_the_top = [values["embedding_dim"] for values in trials].index(50)
    for count, values in enumerate(trials[1 : at_the_top + 1], 1):
        best = max(trials[:count], key=lambda each: each["embedding_dim"])
        steps = sorted(round(abs(values[key] - best[key]), 9) for key in ranges)
        assert steps in ([0, 10], [0, 0.15]) and values not in trials[:count]


def test_local_search_draws_from_a_span_once_it_has_no_step_left(search):
    records = search("local", 9, embedding_dim=8, learning_rate=rnnzoo.Search(1e-4, 0.1, log=True))
    rates = {record["values"]["learning_rate"] for record in records}
    assert len(rates) == 9 and all(1e-4 <= rate <= 0.1 for rate in rates)


def test_local_search_covers_a_small_space_of_several_names(search):
    ranges = {"embedding_dim": [10, 20], "num_layers": [1, 2], "units": 8, "activation": "relu"}
    records = search("local", 20, ["slp", "mlp"], **ranges)
    found = [(r["model"], *map(r["values"].get, ("embedding_dim", "num_layers"))) for r in records]
    depths = {"slp": [None], "mlp": [1, 2]}
    wanted = [(name, x, depth) for name in depths for x in (10, 20) for depth in depths[name]]
    assert sorted(found) == sorted(wanted) and [name for name, *_ in found[:2]] == ["slp", "mlp"]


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


@pytest.mark.parametrize("tuner", ["local", "random", "hyperband", "bayesian"])
def test_a_search_resumes_without_kerastuners_own_files(search, tuner, tmp_path):
    first = search(tuner, 3)
    for path in (tmp_path / "s[1]" / "search").glob("**/*.json"):
        if path.stem in ("oracle", "trial", "tuner0"):
            path.write_text(path.read_text()[:1])
    again = search(tuner, 5)
    assert again[: len(first)] == first and len(widths(again, "done")) == 5
