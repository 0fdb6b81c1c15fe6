"""The n-gram ensemble: linear models beside a classifier's or regressor's network."""

import random

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import rnnzoo
from rnnzoo.features.inputs import Inputs
from rnnzoo.features.ngrams import Ngrams
from rnnzoo.training.finishing import linear_models
from tests.corpora import examples
from tests.support import assert_holds

# The network is too slow to learn anything, so every right answer is the n-gram model's.
IDLE = {"epochs": 1, "learning_rate": 1e-9, "verbose": False, "tensorboard": "off", "refit": False}


def test_the_features_give_the_similarities_of_scikit_learns():
    texts = sorted({text for text, _ in examples("classification", 40)})
    sentences = [text.split() for text in texts]
    arrays = Inputs([Ngrams.of(sentences)], sentences).batch(np.arange(len(texts)))
    ours = np.zeros((len(texts), arrays["ngrams"].max() + 1))
    np.put_along_axis(ours, arrays["ngrams"], arrays["ngram_weights"], axis=1)
    grams = {"token_pattern": r"\S+", "ngram_range": (1, 2), "sublinear_tf": True}
    shared = TfidfVectorizer(**grams, min_df=2).fit(texts).vocabulary_
    words = TfidfVectorizer(**grams, vocabulary={*shared, *" ".join(texts).split()})
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)
    theirs = np.hstack([each.fit_transform(texts).toarray() for each in (words, letters)])
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=2e-3)


def test_codes_that_are_each_seen_once_keep_the_letters_that_many_share():
    codes = [[f"{prefix}{number}"] for prefix in ("ab", "xy") for number in range(100, 106)]
    arrays = Inputs([Ngrams.of(codes)], [["ab999"], ["999"]]).batch(np.arange(2))
    assert np.count_nonzero(arrays["ngrams"], axis=1).tolist() == [3, 0]  # " a", "ab" and " ab".
    assert not Inputs([Ngrams.of(codes[:1])], codes).batch(np.arange(2))["ngrams"].any()


@pytest.mark.all_backends
@pytest.mark.parametrize("most_weights", [8_000_000, 20_000], ids=["dense", "a few classes each"])
def test_it_learns_from_spellings_and_its_size_is_bounded(most_weights, monkeypatch, tmp_path):
    monkeypatch.setattr(linear_models, "MAX_NGRAM_WEIGHTS", most_weights)
    rng = random.Random(0)
    stems = ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(60)]
    train, dev, test = (
        [(f"the {stem}{ending}", stem) for stem in stems for ending in endings]
        for endings in (["s", "ed", "ing"], ["er"], ["ly"])
    )
    pipeline = rnnzoo.train("slp", train=train, dev=dev, test=test, **IDLE)
    layer = pipeline.model.get_layer("ngram_scores")
    assert pipeline.metrics["test"]["accuracy"] == 100
    assert np.prod(layer.table.shape) <= most_weights
    assert (layer.spread < 60) == (most_weights == 20_000)
    rnnzoo.export(pipeline, tmp_path / "m.onnx")
    texts = [test[0][0], "", "zzz", " ".join(stems)]
    alone = [pipeline.predict([text])[0] for text in texts]
    assert_holds(rnnzoo.load(tmp_path / "m.onnx").predict(texts), alone)


@pytest.mark.parametrize(("task", "score"), [("multi_label", "macro_f1"), ("regression", "r2")])
@pytest.mark.usefixtures("fake_step")
def test_it_serves_label_sets_and_numbers(task, score):
    settings = IDLE | {"train": examples(task), "dev": examples(task, 60, seed=1), "task": task}
    bare, helped = (rnnzoo.train("slp", ngrams=on, **settings) for on in (False, True))
    best = 100 if task == "multi_label" else 1
    assert bare.metrics["dev"][score] < 0.8 * best and helped.metrics["dev"][score] > 0.95 * best
