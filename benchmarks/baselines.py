"""The classical baselines, trained on all the training data and scored by rnnzoo's own scorers."""

import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pycrfsuite
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.corpora import read
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.named import fetch
from rnnzoo.scoring.entities import entity_scores
from rnnzoo.scoring.labels import label_scores


def _shape(token: str) -> str:
    letters = "".join(
        "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in token
    )
    return re.sub(r"(.)\1+", r"\1", letters)


def _features(tokens: Sequence[str]) -> list[list[str]]:
    """Word and shape in a window of five, prefixes up to 3, suffixes up to 4, and the word pair."""
    words = ["<s>", "<s>", *(token.lower() for token in tokens), "</s>", "</s>"]
    shapes = ["", "", *map(_shape, tokens), "", ""]
    return [
        [
            *(f"w{offset}={words[at + offset]}" for offset in range(-2, 3)),
            *(f"s{offset}={shapes[at + offset]}" for offset in range(-2, 3)),
            *(f"p={words[at][:size]}" for size in (1, 2, 3)),
            *(f"x={words[at][-size:]}" for size in (1, 2, 3, 4)),
            f"pair={words[at - 1]} {words[at]}",
        ]
        for at in range(2, len(tokens) + 2)
    ]


def crfsuite_tagger(train: Corpus) -> Callable[[Sequence[str]], list[str]]:
    trainer = pycrfsuite.Trainer(
        params={"c1": 0.05, "c2": 0.05, "max_iterations": 100}, verbose=False
    )
    for example in train.examples:
        trainer.append(_features(example.text), example.answer)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder) / "model"))
        tagger = pycrfsuite.Tagger()
        tagger.open(path)
    return lambda tokens: tagger.tag(_features(tokens))


def crfsuite(data: str) -> float:
    """Test entity F1, or accuracy for plain tags."""
    files = fetch(data)
    train, test = (read(path, "tagging") for path in (files.train, files.test))
    answers = list(map(crfsuite_tagger(train), (example.text for example in test.examples)))
    gold = [example.answer for example in test.examples]
    if train.scheme != "plain":
        return entity_scores(gold, answers, train.scheme)["f1"]
    return label_scores(*([tag for row in rows for tag in row] for rows in (gold, answers)))[
        "accuracy"
    ]


def fitted_svm(train: Sequence[Example]) -> Any:
    """A linear SVM on TF-IDF of word 1-2-grams and character 2-5-grams."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
    return model.fit([e.text for e in train], [e.answer for e in train])


def svm(data: str) -> float:
    """Test accuracy."""
    files = fetch(data)
    train, test = (read(p, "classification").examples for p in (files.train, files.test))
    answers = fitted_svm(train).predict([e.text for e in test]).tolist()
    return label_scores([e.answer for e in test], answers)["accuracy"]
