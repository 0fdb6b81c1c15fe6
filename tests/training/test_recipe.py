"""What the default recipe does about case, punctuation and held-out examples."""

import random

import pytest

import rnnzoo
from tests.corpora import SMALL, examples

QUICK = SMALL | {"tensorboard": "off", "characters": False, "epochs": 6}


def test_a_tagger_copes_with_lower_case():
    """Names are new each time, so the model needs either their capital or the word before."""
    rng = random.Random(0)

    def sentence():
        pairs = [rng.choice([("mr", "B-PER"), ("a", "O")]) for _ in range(3)]
        words = [f"{'N' if tag != 'O' else 'n'}{'x' * rng.randint(1, 3000)}" for _, tag in pairs]
        tokens = [
            token for (cue, _), word in zip(pairs, words, strict=True) for token in (cue, word)
        ]
        return tokens, [each for _, tag in pairs for each in ("O", tag)]

    train, dev = ([sentence() for _ in range(count)] for count in (300, 50))
    lower = [([token.lower() for token in tokens], tags) for tokens, tags in dev]
    settings = QUICK | {"train": train, "dev": dev, "epochs": 15}
    plain, usual = (rnnzoo.train("bilstm_crf", **settings, **more) for more in ({"recase": 0}, {}))
    assert plain.evaluate(lower)["f1"] < 80 and usual.evaluate(lower)["f1"] > 95


def test_punctuation_that_training_never_saw_changes_no_entity():
    train = [(tokens[:-1], tags[:-1]) for tokens, tags in examples("tagging")]
    tagger = rnnzoo.train("bilstm_crf", train=train, refit=False, **QUICK)
    bare, marked = tagger.predict(["Marie Curie left New York", "Marie Curie, left New York?"])
    assert [e.text for e in marked.entities] == ["Marie Curie", "New York"]
    assert [e.probability for e in bare.entities] == [e.probability for e in marked.entities]
    assert marked.tags == ["B-PER", "I-PER", "O", "O", "B-LOC", "I-LOC", "O"]


@pytest.mark.usefixtures("fake_step")
def test_the_finished_model_has_learned_the_held_out_examples_too():
    words = [first + second for first in "abcdefghij" for second in "klmnopqrst"]
    train = [(word, "xy"[number % 3 == 0]) for number, word in enumerate(words)]
    settings = QUICK | {"train": train, "tokenizer": "whitespace", "epochs": 2}
    usual, once = (rnnzoo.train("mlp", **settings, **more) for more in ({}, {"refit": False}))
    known = [sum(t in p.input.features[0].vocabulary for t, _ in train) for p in (usual, once)]
    assert known == [100, 90] and usual.metrics["dev"] == once.metrics["dev"]
