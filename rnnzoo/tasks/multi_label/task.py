"""Multi-label classification: any number of labels for each text."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.base import ReadContext
from rnnzoo.data.schemas.labelled import LABEL_SEPARATORS, LabelledSchema, without_decimals
from rnnzoo.data.schemas.similar_labels import note_similar_labels
from rnnzoo.data.tables.values import is_list, items_of, scalar
from rnnzoo.errors import UserError
from rnnzoo.features.batching import Rows
from rnnzoo.features.input_kind import Parsed
from rnnzoo.scoring.labels import label_set_scores
from rnnzoo.tasks.base import CHUNK_NUMBERS, Mistake, Reviewed, Schedule, Text, joined, unseen_notes
from rnnzoo.tasks.batches import Targets
from rnnzoo.tasks.classification.labels import ClassOptions, LabelTask
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.results import Result

_THRESHOLDS = np.arange(2, 91) / 100


class MultiLabelSchema(LabelledSchema):
    """A cell is a list, or labels with commas, semicolons or bars between them. It may be empty."""

    task = "multi_label"

    def label(self, text: str, cell: object, place: str, reading: ReadContext) -> object:
        if cell is None:
            reading.report.skip("texts that nobody has labelled", place)
            return None
        parts = (
            items_of(cell, place) if is_list(cell) else LABEL_SEPARATORS.split(scalar(cell, place))
        )
        if not is_list(cell) and all(map(str.isdecimal, numbers := " ".join(parts).split())):
            parts = numbers
        return tuple(sorted(self.labels(list(map(without_decimals, parts)), place, reading)))

    def finalise(self, corpus: Corpus, reading: ReadContext) -> Corpus:
        places = {label: e.place for e in reversed(corpus.examples) for label in e.answer}
        sizes = {len(example.answer) for example in corpus.examples}
        if set(places) == {"0", "1"} and sizes == {2}:
            raise UserError(
                f"{corpus.examples[0].place}: the labels are rows of 0 and 1. Give each text the "
                "names or numbers of its labels."
            )
        spaced = next((x for x in places if " " in x and set(x.split()) <= set(places)), None)
        if spaced and max(sizes) == 1:
            raise UserError(f"{places[spaced]}: only spaces separate the labels. Put commas there.")
        note_similar_labels(places, reading.report)
        return corpus


class MultiLabelTask(LabelTask):
    """Results have `text`, the `labels` that reach the threshold, and `probabilities`."""

    name = "multi_label"
    data_schema = MultiLabelSchema()
    head_hparam = "multi_label"
    objectives: ClassVar = {"macro_f1": 1, "micro_f1": 1, "exact_match": 1}
    link = "sigmoid"
    schedule = Schedule(max_tokens=8_000_000)  # Rare labels are learned last.

    threshold: float = Field(0.5, ge=0, le=1)

    @classmethod
    def labels_in(cls, example: Example) -> Sequence[str]:
        return example.answer

    def hparams(self, model_input: Any, options: TaskOptions) -> dict[str, Any]:
        return super().hparams(model_input, options) | {"multi_label": True}

    def targets(self, examples: Sequence[Example], parsed: Parsed) -> Targets:
        sets = Rows([example.answer for example in examples])
        numbers = self._label_ids()
        ignored = len(self.labels)  # The column for padding, and for labels unseen in training.
        columns = sets.table(lambda label: numbers.get(label, ignored), padding=ignored)

        def batch(rows: np.ndarray, _: Any) -> tuple[np.ndarray, dict[str, np.ndarray]]:
            hot = np.zeros((len(rows), ignored + 1), "float32")
            np.put_along_axis(hot, columns[sets.padded(rows)], 1, axis=1)
            return hot[:, :ignored], {}

        return Targets(batch)

    def with_own_labels(self, examples: list[Example]) -> tuple[list[Example], list[str]]:
        found = ((label, example.place) for example in examples for label in example.answer)
        return examples, unseen_notes(examples, found, set(self.labels))

    def _probabilities(self, network: Network, parsed: Parsed) -> np.ndarray:
        return network.rows_of(parsed, "probabilities", len(self.labels))

    def _labels_above(self, probs: np.ndarray, threshold: float) -> list[str]:
        numbers = np.flatnonzero(probs >= threshold)
        return [self.labels[n] for n in numbers[np.argsort(-probs[numbers], kind="stable")]]

    def answers(self, network: Network, parsed: Parsed) -> list[Any]:
        return [
            self._labels_above(row, self.threshold) for row in self._probabilities(network, parsed)
        ]

    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        return label_set_scores([example.answer for example in examples], answers)

    def dev_answers(self, network: Network, dev: Sequence[Example], parsed: Parsed) -> list[Any]:
        """Each epoch is scored at its own best threshold."""
        probs = self._probabilities(network, parsed)
        threshold = self._best_threshold(probs, dev)
        return [self._labels_above(row, threshold) for row in probs]

    def calibrated(self, network: Network, dev: Sequence[Example], parsed: Parsed) -> Self:
        threshold = self._best_threshold(self._probabilities(network, parsed), dev)
        return self.model_copy(update={"threshold": threshold})

    def _best_threshold(self, probs: np.ndarray, dev: Sequence[Example]) -> float:
        """The threshold with the best macro F1. Ties go to the one nearest 0.5."""
        gold = self.score_targets(dev)(np.arange(len(dev))) > 0

        def quality(threshold: float) -> tuple[float, float]:
            found = probs >= threshold
            f1 = 2 * (found & gold).sum(0) / np.maximum(found.sum(0) + gold.sum(0), 1)
            return f1.sum(), -abs(threshold - 0.5)

        return float(max(_THRESHOLDS, key=quality))

    def chunk_size(self, options: ClassOptions) -> int:
        return min(super().chunk_size(options), CHUNK_NUMBERS // len(self.labels))

    def results(
        self, network: Network, texts: Sequence[Text], parsed: Parsed, options: ClassOptions
    ) -> list[Result]:
        threshold = self.threshold if options.threshold is None else options.threshold
        return [
            Result(
                text=joined(text),
                labels=self._labels_above(probs, threshold),
                probabilities=self._by_label(probs, options.top_k),
            )
            for text, probs in zip(texts, self._probabilities(network, parsed), strict=True)
        ]

    def review(self, network: Network, examples: Sequence[Example], parsed: Parsed) -> Reviewed:
        probs = self._probabilities(network, parsed)
        answers = [self._labels_above(row, self.threshold) for row in probs]
        gaps = np.abs(probs - self.score_targets(examples)(np.arange(len(examples)))).max(axis=1)
        return answers, [
            Mistake(gap, example, ", ".join(example.answer), ", ".join(chosen))
            for example, chosen, gap in zip(examples, answers, gaps.tolist(), strict=True)
            if set(chosen) != set(example.answer)
        ]
