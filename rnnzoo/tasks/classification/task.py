"""Text classification: one label for each text."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from rnnzoo.data.examples import Example
from rnnzoo.data.schemas.labelled import LabelledSchema, without_decimals
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.features.input_kind import Parsed
from rnnzoo.scoring.labels import label_scores
from rnnzoo.tasks.base import CHUNK_NUMBERS, Mistake, Reviewed, Text, joined, unseen_notes
from rnnzoo.tasks.batches import Targets
from rnnzoo.tasks.calibration import best_temperature
from rnnzoo.tasks.classification.labels import ClassOptions, LabelTask
from rnnzoo.tasks.network import DivergedError, Network
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.results import Result
from rnnzoo.tasks.views import Grid, confusion

_SOFT_LABELS = 8  # How many classes' probabilities a teacher passes on.


class ClassificationTask(LabelTask):
    """Results have `text`, the best `label`, its `probability`, and all `probabilities`."""

    name = "classification"
    data_schema = LabelledSchema()
    head_hparam = "num_classes"
    objectives: ClassVar = {"accuracy": 1, "macro_f1": 1}
    link = "softmax"

    temperature: float = Field(1.0, gt=0)

    @classmethod
    def labels_in(cls, example: Example) -> Sequence[str]:
        return (example.answer,)

    def targets(self, examples: Sequence[Example], parsed: Parsed) -> Targets:
        if any(example.soft_labels for example in examples):
            soft = self.score_targets(examples)
            return Targets(lambda rows, _: (soft(rows), {}))
        numbers = self._label_ids()
        ids = np.array([numbers[example.answer] for example in examples], "int32")
        return Targets(lambda rows, _: (ids[rows], {}))

    def score_targets(self, examples: Sequence[Example]) -> Callable[[np.ndarray], np.ndarray]:
        numbers = self._label_ids()

        def distributions(rows: np.ndarray) -> np.ndarray:
            wanted = np.zeros((len(rows), len(numbers)), "float32")
            for row, example in zip(wanted, map(examples.__getitem__, rows), strict=True):
                for label, probability in example.soft_labels or [(example.answer, 1.0)]:
                    if label in numbers:
                        row[numbers[label]] = probability
            return wanted / np.maximum(wanted.sum(axis=1, keepdims=True), 1e-9)

        return distributions

    def example_weights(self, examples: Sequence[Example], options: TaskOptions) -> np.ndarray:
        """Class weights, scaled to a mean of 1 so that they leave the gradient's size alone."""
        given, counts = options.class_weights or {}, Counter(example.answer for example in examples)
        if isinstance(given, str):
            by_class = {label: 1 / count for label, count in counts.items()}
        else:
            by_class = {str(label): weight for label, weight in given.items()}
            for label in by_class.keys() - set(self.labels):
                raise UserError(
                    f"class_weights: no class is {shown(label)}. {suggest(label, self.labels)}"
                )
        weights = np.array([by_class.get(example.answer, 1.0) for example in examples], "float32")
        return weights / weights.mean()

    def pseudo_labelled(
        self, network: Network, raw: Sequence[Example], parsed: Parsed
    ) -> list[Example]:
        labelled = list(raw)
        for row, probs in self._probabilities(network, parsed):
            best = self._by_label(probs, _SOFT_LABELS)
            soft_labels = tuple((label, round(p, 4)) for label, p in best.items())
            labelled[row] = Example(raw[row].text, soft_labels[0][0], raw[row].place, soft_labels)
        return labelled

    def with_own_labels(self, examples: list[Example]) -> tuple[list[Example], list[str]]:
        """Match numeric labels by value, since one file may write `1.0` and another `1`."""
        known = {without_decimals(x): x for x in self.labels} | {x: x for x in self.labels}
        labels = (known.get(e.answer) or known.get(without_decimals(e.answer)) for e in examples)
        examples = [replace(e, answer=x or e.answer) for e, x in zip(examples, labels, strict=True)]
        return examples, unseen_notes(examples, ((e.answer, e.place) for e in examples), known)

    def _probabilities(self, network: Network, parsed: Parsed) -> Iterator[tuple[int, np.ndarray]]:
        """Each input's row and probabilities, one batch at a time, as classes may be many."""
        for rows, outputs in network.outputs(parsed):
            probs = _tempered(outputs["probabilities"], self.temperature)
            if not np.isfinite(probs).all():
                raise DivergedError
            yield from zip(rows.tolist(), probs, strict=True)

    def answers(self, network: Network, parsed: Parsed) -> list[Any]:
        best = {row: probs.argmax() for row, probs in self._probabilities(network, parsed)}
        return [self.labels[best[row]] for row in range(len(parsed))]

    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        return label_scores([example.answer for example in examples], answers)

    def calibrated(self, network: Network, dev: Sequence[Example], parsed: Parsed) -> Self:
        count = 10 * CHUNK_NUMBERS // len(self.labels)
        raw = network.rows_of(parsed[:count], "probabilities", len(self.labels))
        correct = [self.labels[n] == e.answer for n, e in zip(raw.argmax(1), dev, strict=False)]
        temperature = best_temperature(lambda each: _tempered(raw, each).max(1), correct)
        return self.model_copy(update={"temperature": temperature})

    def chunk_size(self, options: ClassOptions) -> int:
        numbers = min(options.top_k or len(self.labels), len(self.labels))
        return min(super().chunk_size(options), CHUNK_NUMBERS // numbers)

    def results(
        self, network: Network, texts: Sequence[Text], parsed: Parsed, options: ClassOptions
    ) -> list[Result]:
        results: list[Any] = [None] * len(texts)
        for row, probs in self._probabilities(network, parsed):
            best = probs.argmax()
            is_confident = float(probs[best]) >= (options.threshold or 0)
            results[row] = Result(
                text=joined(texts[row]),
                label=self.labels[best] if is_confident else None,
                probability=float(probs[best]),
                probabilities=self._by_label(probs, options.top_k),
            )
        return results

    def review(self, network: Network, examples: Sequence[Example], parsed: Parsed) -> Reviewed:
        answers, mistakes = [""] * len(examples), []
        for row, probs in self._probabilities(network, parsed):
            example = examples[row]
            label = answers[row] = self.labels[probs.argmax()]
            if label != example.answer:
                mistakes.append(Mistake(float(probs.max()), example, example.answer, label))
        return answers, mistakes

    def grids(
        self, network: Network, dev: Sequence[Example], parsed: Parsed, answers: Sequence[Any]
    ) -> Iterator[Grid]:
        yield confusion(zip((example.answer for example in dev), answers, strict=True))


def _tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """What the softmax would give for logits divided by the temperature."""
    if temperature == 1:
        return probabilities
    powers = probabilities.astype("float64") ** (1 / temperature)
    return powers / powers.sum(axis=1, keepdims=True)
