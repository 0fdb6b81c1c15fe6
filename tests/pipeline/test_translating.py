"""Subwords, copying, alternatives and sampling in a translator's pipeline."""

import random
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import rnnzoo
from rnnzoo.config.settings import Settings
from rnnzoo.registry import entry_of
from rnnzoo.training.data import load_data
from rnnzoo.training.plan import Plan
from tests.support import assert_holds

pytestmark = pytest.mark.xdist_group("translating")

PATTERNS = [
    ("{a} owes {n} euros.", "{a} doit {n} euros."),
    ("{a} gave {b} {n} books.", "{a} a donné {n} livres à {b}."),
]


def pairs(names, numbers, count):
    rng = random.Random(0)
    slots = ({"a": a, "b": b} for a, b in (rng.sample(names, 2) for _ in range(count)))
    filled = ((rng.choice(PATTERNS), each | {"n": rng.choice(numbers)}) for each in slots)
    return [tuple(side.format(**each) for side in sides) for sides, each in filled]


UNSEEN = pairs(["Priyanka", "Zoë", "Xu", "Jean-Luc", "Aaliyah"], [950, 1000, 77777, 61], 60)
TEXTS = [source for source, _ in UNSEEN]


@pytest.fixture(scope="module")
def translator():
    known = pairs(["Nina", "Paul", "Marie", "Tom", "Hugo"], range(1, 50), 600)
    sizes = {"units": 48, "embedding_dim": 32, "num_layers": 1, "batch_size": 32, "epochs": 22}
    settings = {"learning_rate": 0.015, "dropout": 0.1, "dev_share": 0.02, "patience": 22}
    return rnnzoo.train("attention_seq2seq", train=known, verbose=False, **sizes, **settings)


def test_names_and_numbers_that_training_never_saw_are_copied(translator):
    results = translator.predict(TEXTS)
    assert np.mean([r.text == wanted for r, (_, wanted) in zip(results, UNSEEN, strict=True)]) > 0.9
    assert [set(result.unknown) for result in results] == [set(text) & set("ë-") for text in TEXTS]


def test_a_copied_name_or_number_keeps_its_spelling(translator):
    sources = ["Zoe\u0308 owes ９５０ euros.", "Ｘｕ ｏｗｅｓ 61 ｅｕｒｏｓ．"]
    wanted = ["Zoe\u0308 doit ９５０ euros.", "Ｘｕ doit 61 euros."]
    assert [result.text for result in translator.predict(sources)] == wanted
    assert translator.evaluate(list(zip(sources, wanted, strict=True)))["exact_match"] == 100


def test_alternatives_are_distinct_and_start_with_the_answer(translator):
    for plain, found in zip(*(translator.predict(TEXTS[:5], nbest=n) for n in (0, 4)), strict=True):
        texts, scores = zip(*((each.text, each.score) for each in found.alternatives), strict=True)
        assert (texts[0], scores[0]) == (plain.text, plain.score) and len(set(texts)) == len(
            texts
        ) > 1
        assert list(scores) == sorted(scores, reverse=True)


def test_samples_follow_from_the_seed_and_the_text_alone(translator):
    def sampled(texts, **options):
        return [result.text for result in translator.predict(texts, **options)]

    assert sampled(TEXTS, temperature=1e-6) == sampled(TEXTS, beam_size=1)
    hot, texts = {"temperature": 1.5, "seed": 3}, list(dict.fromkeys(TEXTS))
    assert sampled(texts, **hot)[:3] == sampled(texts[2::-1], **hot)[::-1]
    assert sampled(texts, **hot) != sampled(texts, **hot | {"seed": 4})
    many = translator.predict(TEXTS[:1] * 600, temperature=1.0, seed=0)
    (score, count), *_ = Counter(round(result.score, 2) for result in many).most_common(1)
    assert count / 600 == pytest.approx(np.exp(score), abs=0.06)
    for wrong in ({"seed": 1}, {"temperature": 1.0, "nbest": 2}, {"temperature": -1.0}):
        with pytest.raises(rnnzoo.UserError, match="temperature"):
            translator.predict(TEXTS, **wrong)


def test_onnx_gives_the_same_results(translator, tmp_path):
    rnnzoo.export(translator, tmp_path / "m.onnx")
    exported, texts = rnnzoo.load(tmp_path / "m.onnx"), [*TEXTS[:8], "", "北"]
    for options in ({"nbest": 3}, {"temperature": 0.8, "seed": 1}, {"max_length": 2}):
        assert_holds(*(each.predict(texts, **options) for each in (exported, translator)), 1e-3)


def test_defaults_follow_the_data_and_yield_to_the_user():
    def chosen(train, **given):
        data = load_data(Settings.of({"train": train}), [entry := entry_of("attention_seq2seq")])
        plan = Plan.of(entry, given, data)
        return {**plan.settings.to_config(), **plan.hparams}

    words = [(word, " ".join(word.upper())) for word in map("".join, permutations("abcd"))]
    spelling = chosen(words, embedding_dim=9)
    assert (spelling["monotonic"], spelling["batch_size"], spelling["embedding_dim"]) == (
        True,
        8,
        9,
    )
    assert "copy_ids" not in spelling and "copy_ids" in chosen(UNSEEN)
    assert chosen(UNSEEN)["num_layers"] == 1
    assert "num_layers" not in chosen(UNSEEN, stacking="separate")
