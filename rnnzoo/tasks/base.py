"""What every task does."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.base import Schema
from rnnzoo.errors import UserError, shown
from rnnzoo.features.base import Arrays, Feature, Sentences
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.results import Result
from rnnzoo.tasks.views import Grid
from rnnzoo.text.identifiers import masked, masked_tokens
from rnnzoo.text.tokenizers import Tokenizer, tokenizer_for_texts

Text = str | Sequence[str]
"""Raw text, or tokens that are already split."""

CHUNK_TEXTS = 4096
CHUNK_NUMBERS = 1_000_000
"""The most texts that are answered at once, and the most numbers in their results."""


@dataclass(frozen=True)
class Targets:
    """Training answers as numbers.

    Attributes:
        batch: For some rows, `y` and any inputs that come from the answers. In training it gets a
            generator, to draw from a teacher's rival answers.
        lengths: Each answer's size in tokens, where that adds to a batch's cost.
    """

    batch: Callable[[np.ndarray, Any], tuple[np.ndarray, Arrays]]
    lengths: np.ndarray | int = 0


class Mistake(NamedTuple):
    """A place where the model and the labels disagree. The higher `sureness`, the more so."""

    sureness: float
    example: Example
    right: str
    predicted: str
    tags: Sequence[str] = ()  # All that a tagger gave.


class PredictOptions(BaseModel):
    """The options of a task's `predict`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    def for_texts(self, begin: int, end: int) -> Self:
        """The options for a run of the texts."""
        return self

    def check_count(self, count: int) -> None:
        """Refuse options that were given for another number of texts."""


class Task(BaseModel):
    """A task, fitted to some data. Its fields are what a saved model holds of it.

    Attributes:
        name: The value of the setting `task`.
        data_schema: How it reads data.
        head_hparam: The hyperparameter by which a builder shows that it can do the task.
        predict_options: The options of `predict`.
        link: What turns its scores into outputs, if it has one set of them for a whole text.
        echo: The field of a result that repeats the input.
        sureness_name: What a mistake's `sureness` is.
        epochs: How many epochs a run takes, on data of a middling size.
        least_steps: How many steps a run takes, on little data.
        token_budget: The most tokens that a run reads, in all its epochs, on much data.
        word_dropout: The default of that setting.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: ClassVar[str]
    data_schema: ClassVar[Schema]
    head_hparam: ClassVar[str]
    predict_options: ClassVar[type[PredictOptions]] = PredictOptions
    link: ClassVar[str | None] = None
    echo: ClassVar[str] = "text"
    sureness_name: ClassVar[str] = "probability"
    epochs: ClassVar[int] = 20
    least_steps: ClassVar[int] = 1000
    token_budget: ClassVar[int] = 4_000_000
    word_dropout: ClassVar[float] = 0.05

    @classmethod
    def tokenizer_for(cls, corpus: Corpus, options: TaskOptions) -> Tokenizer:
        return tokenizer_for_texts(options.tokenizer, (example.text for example in corpus.examples))

    @classmethod
    def labels_in(cls, example: Example) -> Sequence[str]:
        """The labels that training must see."""
        return ()

    @classmethod
    def counted_labels(cls, corpus: Corpus) -> Counter[str]:
        """The labels as a summary counts them."""
        return Counter(label for example in corpus.examples for label in cls.labels_in(example))

    @classmethod
    def show(cls, example: Example, tokens: Sequence[str]) -> str:
        """An example as it was parsed."""
        return f"{shown(list(tokens), 160)} -> {shown(example.answer, 120)}"

    @classmethod
    @abstractmethod
    def fit(cls, corpus: Corpus, sentences: Sentences, options: TaskOptions) -> Self:
        """Learn what the answers can be. `sentences` are the examples' tokens."""

    def grown(self, corpus: Corpus, sentences: Sentences, options: TaskOptions) -> Self:
        """The task with the further answers of new data, after its own."""
        return self

    @abstractmethod
    def hparams(self, options: TaskOptions) -> dict[str, Any]:
        """The hyperparameters of the model's head."""

    def joint_hparams(self, features: Sequence[Feature]) -> dict[str, Any]:
        """The hyperparameters that relate its answers to the input's ids."""
        return {}

    def defaults(self, count: int, takes: Callable[[str], bool]) -> dict[str, Any]:
        """The hyperparameters and settings that suit `count` examples, for a model that `takes`."""
        return {}

    def variants(self, corpus: Corpus, seed: int) -> Iterator[tuple[int, Example]]:
        """Made-up examples, each with the row in whose place training may read it."""
        return iter(())

    @abstractmethod
    def targets(self, examples: Sequence[Example], sentences: Sentences) -> Targets:
        """Encode training answers."""

    def score_targets(self, examples: Sequence[Example]) -> Callable[[np.ndarray], np.ndarray]:
        """For a task with a `link`: what some rows' outputs should be."""
        batch = self.targets(examples, ()).batch
        return lambda rows: batch(rows, None)[0]

    def example_weights(self, examples: Sequence[Example], options: TaskOptions) -> np.ndarray:
        """How much each example counts in training."""
        return np.ones(len(examples), "float32")

    def taught(
        self, network: Network, raw: Sequence[Example], sentences: Sentences
    ) -> list[Example]:
        """The texts with this model's answers, for a student to learn from."""
        answers = self.answers(network, sentences)
        return [Example(e.text, answer, e.place) for e, answer in zip(raw, answers, strict=True)]

    @property
    @abstractmethod
    def objectives(self) -> dict[str, int]:
        """The scores that can pick a model, the main one first: 1 if higher is better, else -1."""

    def conformed(self, examples: list[Example]) -> tuple[list[Example], list[str]]:
        """Dev or test examples in this task's terms, and notes on what training never saw."""
        return examples, []

    @abstractmethod
    def answers(self, network: Network, sentences: Sentences) -> list[Any]:
        """Bare predictions, like `Example.answer`."""

    def dev_answers(
        self, network: Network, dev: Sequence[Example], sentences: Sentences
    ) -> list[Any]:
        """The answers by which an epoch is judged."""
        return self.answers(network, sentences)

    @abstractmethod
    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        """Compare answers with the examples' own."""

    def calibrated(self, network: Network, dev: Sequence[Example], sentences: Sentences) -> Self:
        """The task with what it can learn about a trained model from dev data."""
        return self

    def chunk_size(self, options: Any) -> int:
        """How many texts to answer at once."""
        return CHUNK_TEXTS

    @abstractmethod
    def results(
        self, network: Network, texts: Sequence[Text], sentences: Sentences, options: Any
    ) -> Sequence[Result]:
        """What `predict` returns."""

    @abstractmethod
    def mistakes(
        self, network: Network, examples: Sequence[Example], sentences: Sentences
    ) -> Iterator[Mistake]:
        """Where the model disagrees with the examples."""

    def masked(self, mistake: Mistake) -> tuple[str, str, str]:
        """A mistake's input and both answers for the logs, without numbers and addresses."""
        text = mistake.example.text
        hidden = masked(text) if isinstance(text, str) else joined(masked_tokens(text))
        return hidden, mistake.right, mistake.predicted

    def grids(
        self, network: Network, dev: Sequence[Example], sentences: Sentences, answers: Sequence[Any]
    ) -> Iterator[Grid]:
        """The matrices that show how the model does on dev data."""
        return iter(())


def unseen_notes(
    examples: Sequence[Example], found: Iterable[tuple[str, str]], known: Collection[str]
) -> list[str]:
    """A note on the labels, each given with its place, that training never saw.

    Raises:
        UserError: The known labels stand where the texts should.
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
