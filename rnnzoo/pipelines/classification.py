"""A label for a text."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from rnnzoo.data.examples import Labelled
from rnnzoo.data.limits import MAX_CLASSES
from rnnzoo.data.reading import Corpus
from rnnzoo.errors import UserError
from rnnzoo.pipelines.base import DivergedError, Pipeline, Text, features_for, unseen_notes
from rnnzoo.pipelines.inputs import Dataset, Inputs
from rnnzoo.pipelines.options import TextOptions
from rnnzoo.pipelines.results import Classification
from rnnzoo.scoring.labels import label_scores
from rnnzoo.text.features import Features
from rnnzoo.text.tokenizers import Tokenizer, tokenizer_for_texts


class ClassificationPipeline(Pipeline):
    """A classifier for text."""

    task = "classification"
    score_names = ("accuracy", "macro_f1")

    def __init__(self, tokenizer: Tokenizer, features: Features, labels: list[str]) -> None:
        super().__init__(tokenizer, features)
        self.labels = labels

    @classmethod
    def fit(cls, corpus: Corpus, options: TextOptions) -> Self:
        labels = sorted({example.label for example in corpus.examples})
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise UserError(
                f"{corpus.examples[0].place}: the training data has {len(labels):,} different "
                f"label(s), and a classifier takes 2 to {MAX_CLASSES:,}. Check label_column."
            )
        texts = [example.text for example in corpus.examples]
        tokenizer = tokenizer_for_texts(options.tokenizer, texts)
        return cls(tokenizer, features_for(map(tokenizer.split, texts), options), labels)

    @classmethod
    def from_json(cls, tokenizer: Tokenizer, features: Features, own: dict[str, Any]) -> Self:
        return cls(tokenizer, features, own["labels"])

    def own_json(self) -> dict[str, Any]:
        return {"labels": self.labels}

    def sizes(self) -> dict[str, Any]:
        return self.feature_sizes() | {"num_classes": len(self.labels)}

    def _tokens(self, examples: Sequence[Labelled]) -> list[list[str]]:
        return [self.split(example.text, example.place) for example in examples]

    def dataset(self, examples: Sequence[Labelled]) -> Dataset:
        inputs = Inputs(self.features, self._tokens(examples))
        ids = {label: number for number, label in enumerate(self.labels)}
        labels = np.array([ids[example.label] for example in examples], "int32")
        return Dataset(inputs.lengths, lambda rows, drop: (inputs.batch(rows, drop), labels[rows]))

    def check(self, examples: Sequence[Labelled]) -> list[str]:
        self._tokens(examples)
        return unseen_notes(((e.label, e.place) for e in examples), set(self.labels))

    def probabilities(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """`(sentences, labels)` probabilities."""
        found = np.zeros((len(sentences), len(self.labels)), "float32")
        for rows, x in Inputs(self.features, sentences).batches():
            found[rows] = self.network.run("probabilities", lambda outputs: outputs, x)
        if not np.isfinite(found).all():
            raise DivergedError
        return found

    def answers(self, examples: Sequence[Labelled], quick: bool = False) -> list[Any]:
        return [self.labels[best] for best in self.probabilities(self._tokens(examples)).argmax(1)]

    def score(self, examples: Sequence[Labelled], answers: Sequence[Any]) -> dict[str, Any]:
        return label_scores([example.label for example in examples], answers)

    def _predict(self, texts: list[Text], tokens: list[list[str]]) -> list[Classification]:
        found = self.probabilities(tokens)
        return [
            Classification(
                label=self.labels[best],
                probability=row[best],
                probabilities=dict(zip(self.labels, row, strict=True)),
            )
            for best, row in zip(found.argmax(1), found.tolist(), strict=True)
        ]
