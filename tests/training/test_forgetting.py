"""Fine-tuning with only new labels keeps the old ones, or stops and names them."""

import random

import pytest

import rnnzoo
from rnnzoo.tasks.results import Result
from rnnzoo.text.schemes import Span, encode
from rnnzoo.training.forgetting import _merged
from tests.corpora import SMALL, examples
from tests.support import FORMAT_2

QUIET = {"verbose": False, "tensorboard": "off"}
OLD, NEW = ("PER", "LOC"), ("PET",)


def stories(count, kinds, seed):
    """Each holds a person, a place and a pet, but only these kinds are labelled."""
    rng, rows = random.Random(seed), []
    for _ in range(count):
        parts = [("mr", "PER"), ("in", "LOC"), ("with", "PET")]
        rng.shuffle(parts)
        tokens = [word for cue, kind in parts for word in (cue, f"{kind}{'x' * rng.randrange(20)}")]
        tags = [tag for _, kind in parts for tag in ("O", f"B-{kind}" if kind in kinds else "O")]
        rows.append((tokens, tags))
    return rows


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("saved")
    data = {"train": stories(200, OLD, 0), "dev": stories(20, OLD, 1)}
    rnnzoo.train("bilstm_crf", **data, **SMALL | QUIET, epochs=6, characters=False, out=out)
    return out


def f1_by_type(tagger):
    types = tagger.evaluate(stories(50, OLD + NEW, 9))["types"]
    return {kind: row["f1"] for kind, row in types.items()}


@pytest.mark.parametrize("dev", [None, stories(20, NEW, 3)], ids=["refit", "dev file"])
def test_a_tagger_keeps_the_types_that_its_new_data_lacks(dev, saved):
    tagger = rnnzoo.train(saved, train=stories(150, NEW, 2), dev=dev, epochs=8, **QUIET)
    assert f1_by_type(tagger) == pytest.approx({"PER": 100, "LOC": 100, "PET": 100}, abs=5)
    scored = tagger.metrics["dev"]["types"]
    assert all(scored[kind]["support"] for kind in OLD)
    assert "labels_not_in_dev" not in tagger.metrics


def test_forgetting_is_asked_for_and_reported(saved, capsys):
    settings = {"train": stories(150, NEW, 2), "dev": stories(20, NEW, 3), "epochs": 8}
    tagger = rnnzoo.train(saved, **settings, forget="LOC", tensorboard="off")
    assert f1_by_type(tagger) == pytest.approx({"PER": 100, "LOC": 0, "PET": 100}, abs=5)
    assert tagger.metrics["labels_not_in_dev"] == ["LOC"]
    assert "dev data lacks the saved model's 'LOC'" in capsys.readouterr().err


def test_texts_that_hold_none_of_the_old_types_stop_the_run(saved, tmp_path):
    pets = [(["she", "keeps", "a", f"pet{n}"], ["O", "O", "O", "B-PET"]) for n in range(40)]
    with pytest.raises(rnnzoo.UserError, match="'LOC', 'PER'.*too few.*forget=true"):
        rnnzoo.train(saved, train=pets, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "train", "settings", "message"),
    [
        (
            "classification",
            [("a", "NA"), ("b", "new")] * 3,
            {},
            "model's '007', '<b>好</b>', which",
        ),
        ("classification", [("a", "NA"), ("b", "new")] * 3, {"forget": ["007"]}, "model's '<b>"),
        ("classification", examples("classification"), {"forget": "NA"}, "there are none"),
        ("multi_label", [("a", "spy,new"), ("b", "new")] * 3, {}, "model's 'good', 'missing'"),
    ],
)
def test_classes_cannot_be_kept(name, train, settings, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.train(FORMAT_2 / f"{name}.keras", train=train, **settings)


@pytest.mark.usefixtures("fake_step")
def test_plain_tags_cannot_be_kept(tmp_path):
    old = [(["a", "cat"], ["DET", "NOUN"])] * 2
    rnnzoo.train("slp", train=old, dev=old, epochs=1, out=tmp_path, **QUIET)
    with pytest.raises(rnnzoo.UserError, match="model's 'DET', which"):
        rnnzoo.train(tmp_path, train=[(["cats", "run"], ["NOUN", "VERB"])] * 2)


def test_only_train_fine_tunes_a_saved_model(saved):
    with pytest.raises(rnnzoo.UserError, match="a search trains new models"):
        rnnzoo.tune(saved, train=stories(9, NEW, 0))
    with pytest.raises(rnnzoo.UserError, match="forget has no effect"):
        rnnzoo.train("gru", train=stories(9, NEW, 0), forget=True)


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BILOU"])
def test_an_old_entity_is_spelled_in_the_scheme_and_yields_to_the_users_tags(scheme):
    given = [Span(0, 1, "PER"), Span(3, 4, "PET")]
    tags = encode(given, 4, scheme)
    free, taken = (Result(token_start=1, token_end=end, label="PER") for end in (3, 4))
    assert _merged(tags, free, scheme) == encode([*given, Span(1, 3, "PER")], 4, scheme)
    assert _merged(tags, taken, scheme) is None


def test_an_old_entity_takes_no_open_tag_that_the_users_entity_needs():
    entity = Result(token_start=0, token_end=1, label="PER")
    assert _merged(["?", "O"], entity, "IOB2") == ["B-PER", "O"]
    assert _merged(["?", "I-PET"], entity, "IOB2") is None
