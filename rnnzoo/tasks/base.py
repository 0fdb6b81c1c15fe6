"""The interface of a task: from answers to targets, and from outputs to results and scores.

An answer is a label in the data's own form: a class, a list of tags, a number or a target text.
"""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.base import Schema
from rnnzoo.data.splitting import hold_out
from rnnzoo.errors import UserError, shown
from rnnzoo.features.input_kind import InputKind, Parsed
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.text import TextInput
from rnnzoo.tasks.batches import Batches, Targets
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.results import Result
from rnnzoo.tasks.views import Grid
from rnnzoo.text.identifiers import masked, masked_tokens
from rnnzoo.text.tokenizers import tokenizer_for_texts

Text = str | Sequence[str]
"""Raw text, or tokens that are already split."""

MIN_EPOCHS, MAX_EPOCHS = 4, 150
CHUNK_TEXTS = 4096
CHUNK_NUMBERS = 1_000_000
"""The most texts that are predicted at once, and the most numbers in their results."""


class FittedData(NamedTuple):
    """The training examples, the `InputKind` that was fitted to them, and their parsed inputs."""

    corpus: Corpus
    input: Any
    parsed: Parsed
    options: FeatureOptions


class Schedule(NamedTuple):
    """How many epochs a run takes by default.

    Attributes:
        epochs: For a medium-sized data set.
        min_steps: A small data set gets more epochs, to reach this many optimizer steps.
        max_tokens: A large one gets fewer, to train on at most this many tokens in all.
    """

    epochs: int = 20
    min_steps: int = 1000
    max_tokens: int = 4_000_000

    def epochs_for(self, batches: int, tokens: int) -> int:
        wanted = min(max(self.epochs, math.ceil(self.min_steps / batches)), MAX_EPOCHS)
        return max(MIN_EPOCHS, min(wanted, self.max_tokens // max(tokens, 1)))


class Mistake(NamedTuple):
    """A prediction that differs from the gold label. Reviews list the highest `severity` first."""

    severity: float
    example: Example
    gold: str
    predicted: str
    tags: Sequence[str] = ()  # A tagger's whole predicted sequence.


Reviewed = tuple[list[Any], list[Mistake]]


class PredictOptions(BaseModel):
    """The options of a task's `predict`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    def for_texts(self, begin: int, end: int) -> Self:
        """The options for the chunk `texts[begin:end]`."""
        return self

    def check_count(self, count: int) -> None:
        """Refuse options that were given for another number of texts."""


class Task(BaseModel):
    """A task, fitted to some data. Its fields are saved with the model.

    A new task defines the first three attributes and the abstract methods. The rest is optional.

    Attributes:
        name: The value of the setting `task`.
        data_schema: How it reads data.
        head_hparam: A builder that takes this hyperparameter can do the task.
        input_kind: What its models read.
        predict_options: The options of `predict`.
        is_detected: Whether it can be detected from the data. If not, users must set `task`.
        has_step_labels: Whether an answer has a label for each token.
        echo: The field of a result that repeats the input.
        severity_name: What a review calls a mistake's `severity`.
        schedule: How long a run is by default.
        word_dropout: The default of that setting.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: ClassVar[str]
    data_schema: ClassVar[Schema]
    head_hparam: ClassVar[str]
    input_kind: ClassVar[type[InputKind]] = TextInput
    predict_options: ClassVar[type[PredictOptions]] = PredictOptions
    is_detected: ClassVar[bool] = True
    has_step_labels: ClassVar[bool] = False
    echo: ClassVar[str] = "text"
    severity_name: ClassVar[str] = "probability"
    schedule: ClassVar[Schedule] = Schedule()
    word_dropout: ClassVar[float] = 0.05

    # Fitting to the data

    @classmethod
    def labels_in(cls, example: Example) -> Sequence[str]:
        """An example's labels. Holding out dev data leaves each label in the training data."""
        return ()

    @classmethod
    def hold_out(cls, examples: list[Example], count: int, seed: int) -> tuple[list[Example], ...]:
        """The training examples, and about `count` for dev data."""
        return hold_out(examples, list(map(cls.labels_in, examples)), count, seed)

    @classmethod
    def new_input(cls, corpus: Corpus, options: FeatureOptions) -> Any:
        """What `input_kind.fit` starts from. For text, that has the tokenizer."""
        return TextInput(tokenizer_for_texts(options.tokenizer, (e.text for e in corpus.examples)))

    @classmethod
    @abstractmethod
    def fit(cls, data: FittedData, options: TaskOptions) -> Self:
        """Fit the label set, or whatever else describes the possible answers."""

    def extended(self, data: FittedData, options: TaskOptions) -> Self:
        """For fine-tuning: a copy with the new data's labels appended to its own."""
        return self

    def with_own_labels(self, examples: list[Example]) -> tuple[list[Example], list[str]]:
        """Map dev or test labels to the task's own, with notes on those unseen in training."""
        return examples, []

    # Training

    @abstractmethod
    def hparams(self, model_input: Any, options: TaskOptions) -> dict[str, Any]:
        """The hyperparameters of the model's heads."""

    def defaults(self, count: int, takes: Callable[[str], bool]) -> dict[str, Any]:
        """Hyperparameters and settings for `count` examples. `takes(key)`: the model has it."""
        return {}

    def check_model(self, model: Any) -> None:
        """Refuse a model from a user's builder that cannot do the task."""

    @abstractmethod
    def targets(self, examples: Sequence[Example], parsed: Parsed) -> Targets:
        """Encode training answers."""

    def example_weights(self, examples: Sequence[Example], options: TaskOptions) -> np.ndarray:
        """Each example's sample weight in training."""
        return np.ones(len(examples), "float32")

    def batches(self, data: FittedData, options: TaskOptions, seed: int) -> Batches:
        """The training data as the loop takes it."""
        examples = data.corpus.examples
        targets = self.targets(examples, data.parsed)
        return Batches(data.input, data.parsed, targets, self.example_weights(examples, options))

    def calibrated(self, network: Network, dev: Sequence[Example], parsed: Parsed) -> Self:
        """A copy that is calibrated on dev data, such as by a temperature or a threshold."""
        return self

    # Scoring

    @property
    @abstractmethod
    def objectives(self) -> dict[str, int]:
        """The metrics that can select a model, main one first: 1 if higher is better, else -1."""

    @abstractmethod
    def answers(self, network: Network, parsed: Parsed) -> list[Any]:
        """Predictions in the form of `Example.answer`."""

    def dev_answers(self, network: Network, dev: Sequence[Example], parsed: Parsed) -> list[Any]:
        """The predictions that are scored after each epoch."""
        return self.answers(network, parsed)

    @abstractmethod
    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        """Score predictions against the examples' gold answers."""

    # Predicting

    @abstractmethod
    def results(
        self, network: Network, texts: Sequence[Any], parsed: Parsed, options: Any
    ) -> Sequence[Result]:
        """What `predict` returns."""

    def chunk_size(self, options: Any) -> int:
        """How many inputs to predict at once."""
        return CHUNK_TEXTS

    def pseudo_labelled(
        self, network: Network, raw: Sequence[Example], parsed: Parsed
    ) -> list[Example]:
        """For distillation: the inputs, labelled with this model's predictions."""
        answers = self.answers(network, parsed)
        return [Example(e.text, answer, e.place) for e, answer in zip(raw, answers, strict=True)]

    # Showing data and mistakes to people

    @classmethod
    def counted_labels(cls, corpus: Corpus) -> Counter[str]:
        """The labels as a summary counts them."""
        return Counter(label for example in corpus.examples for label in cls.labels_in(example))

    @classmethod
    def show(cls, example: Example, tokens: Sequence[str]) -> str:
        """An example as it was parsed."""
        return f"{shown(list(tokens), 160)} -> {shown(example.answer, 120)}"

    def review(self, network: Network, examples: Sequence[Example], parsed: Parsed) -> Reviewed:
        """The `answers`, and where they disagree with the examples."""
        answers = self.answers(network, parsed)
        found = (self.mistake(e, answer) for e, answer in zip(examples, answers, strict=True))
        return answers, [mistake for mistake in found if mistake]

    def mistake(self, example: Example, answer: Any) -> Mistake | None:
        """The mistake, if there is one. It serves tasks that can rank it by the answer alone."""
        is_wrong = answer != example.answer
        return Mistake(1.0, example, str(example.answer), str(answer)) if is_wrong else None

    def masked(self, mistake: Mistake) -> tuple[str, str, str]:
        """A mistake's input and both answers for the logs, without numbers and addresses."""
        text = mistake.example.text
        hidden = masked(text) if isinstance(text, str) else joined(masked_tokens([*map(str, text)]))
        return hidden, mistake.gold, mistake.predicted

    def grids(
        self, network: Network, dev: Sequence[Example], parsed: Parsed, answers: Sequence[Any]
    ) -> Iterator[Grid]:
        """Heatmaps of the model on dev data, such as a confusion matrix."""
        return iter(())


class WholeTextTask(Task):
    """A task with one vector of logits for a text, so it can be ensembled with linear models.

    Attributes:
        link: The activation that turns the logits into the model's outputs.
    """

    link: ClassVar[str]

    def score_targets(self, examples: Sequence[Example]) -> Callable[[np.ndarray], np.ndarray]:
        """A function from row numbers to their dense `(rows, outputs)` targets."""
        batch = self.targets(examples, ()).batch
        return lambda rows: batch(rows, None)[0]


def unseen_notes(
    examples: Sequence[Example], found: Iterable[tuple[str, str]], known: Collection[str]
) -> list[str]:
    """A note on the labels, each given with its place, that training never saw.

    Raises:
        UserError: The columns of texts and labels are swapped.
    """
    unseen = [(label, place) for label, place in found if label not in known]
    if not unseen:
        return []
    texts = [t for e in examples for t in ([e.text] if isinstance(e.text, str) else e.text)]
    if min(len(unseen), sum(text in known for text in texts)) > len(texts) / 2:
        raise UserError(
            f"{unseen[0][1]}: the labels stand where the training data had its texts. Put the "
            "columns in the same order, or give both files a header."
        )
    counts = Counter(label for label, _ in unseen)
    listed = ", ".join(f"{shown(label)} ({count:,})" for label, count in counts.most_common(10))
    more = f" and {len(counts) - 10:,} more" if len(counts) > 10 else ""
    return [f"{unseen[0][1]}: labels that training never saw count as misses: {listed}{more}."]


def appended(old: Sequence[str], new: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))


def joined(text: Text) -> str:
    """A text as one string."""
    return text if isinstance(text, str) else " ".join(text)
