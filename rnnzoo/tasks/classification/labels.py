"""What single-label and multi-label classification share: the label set, and predict's options."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from rnnzoo.data.examples import Corpus
from rnnzoo.data.limits import MAX_CLASSES
from rnnzoo.errors import UserError
from rnnzoo.tasks.base import FittedData, PredictOptions, WholeTextTask, appended
from rnnzoo.tasks.options import TaskOptions


class ClassOptions(PredictOptions):
    top_k: int | None = Field(None, ge=1, description="Keep this many best `probabilities`.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="The least probability of a label."
    )


class LabelTask(WholeTextTask):
    """A task whose model gives a probability for each of the `labels`."""

    predict_options = ClassOptions

    labels: list[str]

    @classmethod
    def fit(cls, data: FittedData, options: TaskOptions) -> Self:
        return cls._with_labels([], data.corpus)

    def extended(self, data: FittedData, options: TaskOptions) -> Self:
        return self._with_labels(self.labels, data.corpus)

    @classmethod
    def _with_labels(cls, known: Sequence[str], corpus: Corpus) -> Self:
        labels = appended(known, sorted(cls.counted_labels(corpus)))
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise UserError(
                f"{corpus.examples[0].place}: the training data has {len(labels):,} different "
                f"label(s), and a classifier takes 2 to {MAX_CLASSES:,}. Check label_column."
            )
        return cls(labels=labels)

    def hparams(self, model_input: Any, options: TaskOptions) -> dict[str, Any]:
        return {"num_classes": len(self.labels)}

    def _label_ids(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def _by_label(self, probabilities: np.ndarray, top_k: int | None) -> dict[str, float]:
        """One text's probabilities: all of them, or the `top_k` highest in descending order."""
        if top_k is None:
            return dict(zip(self.labels, probabilities.tolist(), strict=True))
        best = np.argsort(-probabilities, kind="stable")[:top_k]
        return dict(zip((self.labels[n] for n in best), probabilities[best].tolist(), strict=True))
