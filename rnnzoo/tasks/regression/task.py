"""Text regression: one number for each text."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self
from unicodedata import normalize

import numpy as np
from pydantic import Field, FiniteFloat

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.base import Choice, ReadContext, Role
from rnnzoo.data.schemas.labelled import LabelledSchema, is_number
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.values import text_of
from rnnzoo.errors import UserError, shown
from rnnzoo.features.input_kind import Parsed
from rnnzoo.tasks.base import FittedData, Mistake, PredictOptions, Text, WholeTextTask, joined
from rnnzoo.tasks.batches import Targets
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.results import Result


class ScoredSchema(LabelledSchema):
    task = "regression"
    answer = Role("label_column", ("value", "label target y", "score rating stars price"))
    more_settings = ()
    names_setting = None

    def may_be_header(self, cells: list[str], below: list[list[str]]) -> bool:
        return not any(map(is_number, cells))

    def by_values(self, columns: Columns, free: list[int], choice: Choice) -> Choice:
        """The answers are the one unassigned column that is mostly numbers."""
        numeric = [
            i for i in free if sum(map(is_number, columns.texts[i])) > len(columns.texts[i]) / 2
        ]
        words = [index for index in free if index not in numeric]
        text, answer = choice
        return (
            words[0] if text is None and len(words) == 1 else text,
            numeric[0] if answer is None and len(numeric) == 1 else answer,
        )

    def label(self, text: str, cell: object, place: str, reading: ReadContext) -> object:
        number = normalize("NFKC", text_of(cell, place)).replace("\N{MINUS SIGN}", "-")
        if not is_number(number) or not abs(float(number.replace(",", "."))) < 1e100:
            raise UserError(
                f"{place}: expected a number such as -1234.5 for {shown(text, 40)}, but found "
                f"{shown(number)}. Write it without units or separators, or remove the example."
            )
        return number

    def finalise(self, corpus: Corpus, reading: ReadContext) -> Corpus:
        """A comma is the decimal separator, if some number shows that and none has a point."""
        commas = [example for example in corpus.examples if "," in example.answer]
        may_be_thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", e.answer) for e in commas)
        if commas and (may_be_thousands or any("." in e.answer for e in corpus.examples)):
            raise UserError(
                f"{commas[0].place}: cannot tell whether the comma in {commas[0].answer} marks "
                "decimals or thousands. Write numbers such as 1234.5."
            )
        examples = [replace(e, answer=float(e.answer.replace(",", "."))) for e in corpus.examples]
        *rest, last = examples
        is_sum = math.isclose(last.answer, sum(e.answer for e in rest), rel_tol=1e-4)
        if is_sum and len(rest) > 4 and abs(last.answer) > max(abs(e.answer) for e in rest):
            raise UserError(f"{last.place}: this row is the total of the others. Remove it.")
        return replace(corpus, examples=examples)


class RegressionTask(WholeTextTask):
    """Results have `text` and `value`. The model is trained on standardised targets."""

    name = "regression"
    data_schema = ScoredSchema()
    head_hparam = "num_outputs"
    objectives: ClassVar = {"mae": -1, "rmse": -1, "r2": 1}
    link = "linear"
    severity_name = "difference"
    is_detected = False

    mean: FiniteFloat
    spread: float = Field(gt=0)

    @classmethod
    def fit(cls, data: FittedData, options: TaskOptions) -> Self:
        values = np.array([example.answer for example in data.corpus.examples])
        if values.min() == values.max():
            raise UserError(
                f"{data.corpus.examples[0].place}: all values are equal. Check label_column."
            )
        return cls(mean=float(values.mean()), spread=float(values.std()))

    def hparams(self, model_input: Any, options: TaskOptions) -> dict[str, Any]:
        return {"num_outputs": 1}

    def targets(self, examples: Sequence[Example], parsed: Parsed) -> Targets:
        values = (np.array([[example.answer] for example in examples]) - self.mean) / self.spread
        return Targets(lambda rows, _: (values[rows].astype("float32"), {}))

    def answers(self, network: Network, parsed: Parsed) -> list[Any]:
        scaled = network.rows_of(parsed, "outputs", 1)[:, 0].astype("float64")
        return (scaled * self.spread + self.mean).tolist()

    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        gold = np.array([example.answer for example in examples])
        errors = np.array(answers) - gold
        squared = float(np.mean(errors**2))
        r2 = 1 - squared / gold.var() if gold.var() else 0.0
        return {"mae": float(np.abs(errors).mean()), "rmse": math.sqrt(squared), "r2": float(r2)}

    def results(
        self, network: Network, texts: Sequence[Text], parsed: Parsed, options: PredictOptions
    ) -> list[Result]:
        values = self.answers(network, parsed)
        return [Result(text=joined(t), value=v) for t, v in zip(texts, values, strict=True)]

    def mistake(self, example: Example, answer: float) -> Mistake:
        return Mistake(abs(answer - example.answer), example, f"{example.answer:g}", f"{answer:g}")
