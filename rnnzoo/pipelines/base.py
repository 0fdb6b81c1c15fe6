"""What the three pipelines share."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import keras
import numpy as np

from rnnzoo.backend import control
from rnnzoo.data.examples import Task
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.reading import Corpus, Source, read
from rnnzoo.data.vectors import read_vectors
from rnnzoo.declarations import checked
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.pipelines import archive
from rnnzoo.pipelines.inputs import Dataset, Inputs
from rnnzoo.pipelines.options import TextOptions
from rnnzoo.pipelines.results import Result
from rnnzoo.text.features import Features, word_of
from rnnzoo.text.schemes import Scheme
from rnnzoo.text.tokenizers import Tokenizer
from rnnzoo.text.vocabulary import Vocabulary

Text = str | Sequence[str]
"""Raw text, or tokens that are already split."""

CHUNK_TEXTS = 4096
CHUNK_CHARACTERS = 400_000


class DivergedError(UserError):
    """The model's outputs are not numbers."""

    def __init__(self) -> None:
        super().__init__("The model's scores are not finite. Train it with a lower learning_rate.")


class Network(Protocol):
    """What runs a model: Keras, or ONNX Runtime."""

    def run(self, key: Any, finish: Callable[..., Any], x: Any, *more: Any) -> Any:
        """Return `finish(model(x), *more)` as arrays. `key` names `finish`, to compile it once."""


class KerasNetwork:
    def __init__(self, model: keras.Model) -> None:
        self._model = model
        self._functions: dict[Any, Callable[..., Any]] = {}

    def run(self, key: Any, finish: Callable[..., Any], x: Any, *more: Any) -> Any:
        model = self._model
        if key not in self._functions:
            self._functions[key] = control.compiled(
                lambda x, *more: finish(model(x, training=False), *more), model.variables
            )
        return self._functions[key](x, *more)


class Pipeline(ABC):
    """A model with the tokenizer and vocabularies that it was trained with.

    Attributes:
        model: The `keras.Model`, or None if the pipeline was loaded from ONNX.
        metrics: What `metrics.json` holds, after `rnnzoo.train` or `rnnzoo.tune`.
    """

    task: ClassVar[Task]
    scheme: Scheme | None = None
    model: keras.Model = None
    network: Network

    def __init__(self, tokenizer: Tokenizer, features: Features) -> None:
        self.tokenizer, self.features = tokenizer, features
        self.reading: dict[str, Any] = {}  # How the training files were read.
        self.vector_table: np.ndarray | None = None
        self.metrics: dict[str, Any] = {}

    @classmethod
    @abstractmethod
    def fit(cls, corpus: Corpus, options: TextOptions) -> Self:
        """Learn the tokenizer and the vocabularies. There is no model yet."""

    @classmethod
    @abstractmethod
    def from_json(cls, tokenizer: Tokenizer, features: Features, own: dict[str, Any]) -> Self:
        """Undo `own_json`."""

    @abstractmethod
    def own_json(self) -> dict[str, Any]:
        """What the task saves beside the tokenizer and the features."""

    @abstractmethod
    def sizes(self) -> dict[str, Any]:
        """The hyperparameters that the data decides."""

    @abstractmethod
    def dataset(self, examples: Sequence[Any]) -> Dataset:
        """Encode training examples."""

    @property
    @abstractmethod
    def score_names(self) -> Sequence[str]:
        """The scores that rise as the model gets better, with the main one first."""

    @abstractmethod
    def answers(self, examples: Sequence[Any], quick: bool = False) -> list[Any]:
        """The bare predictions for examples. `quick` allows a cheaper search, as between epochs."""

    @abstractmethod
    def score(self, examples: Sequence[Any], answers: Sequence[Any]) -> dict[str, Any]:
        """Compare answers with the examples' own. Scores run from 0 to 100."""

    @abstractmethod
    def check(self, examples: Sequence[Any]) -> list[str]:
        """Refuse dev or test examples past a limit, and return notes on labels never trained on."""

    @abstractmethod
    def _predict(self, texts: list[Text], tokens: list[list[str]]) -> Sequence[Result]:
        """Answer one chunk. Its keyword arguments are the options of `predict`."""

    def with_model(self, model: keras.Model) -> Self:
        pipeline = copy.copy(self)
        pipeline.model, pipeline.network = model, KerasNetwork(model)
        return pipeline

    def add_vectors(self, path: str, limit: int) -> list[str]:
        """Read pretrained vectors as a further feature, and return notes for the user."""
        words = set(self.features.words.tokens)
        wanted = {form for word in words for form in (word, word.lower(), word.title())}
        found = read_vectors(path, wanted=wanted, limit=limit, encoding="utf-8")
        known = Vocabulary([word_of(word, lowercase=False) for word in found.words])
        self.features = replace(self.features, vectors=known)
        # Files differ in scale. This one suits the trained features that the vectors stand beside.
        table = found.table * (0.5 / (found.table.std() or 1))
        self.vector_table = np.pad(table, ((known.first, 0), (0, 0)))
        covered = len(words & {form for word in found.words for form in (word, word.lower())})
        return [*found.notes, f"The vectors cover {covered:,} of {len(words):,} training words."]

    def feature_sizes(self) -> dict[str, Any]:
        vectors = {} if self.vector_table is None else {"fixed_vectors": self.vector_table}
        return {**self.features.sizes(), **vectors}

    def split(self, text: Text, place: str) -> list[str]:
        """The tokens of one input, within the limit."""
        if isinstance(text, str):
            tokens = self.tokenizer.split(text)
        elif isinstance(text, list | tuple | np.ndarray) and all(isinstance(t, str) for t in text):
            tokens = list(map(str, text))
        else:
            raise UserError(f"{place}: expected a text or a list of tokens, got {shown(text)}.")
        return within_limit(tokens, place, self.max_tokens)

    def encode(self, texts: Sequence[Text]) -> Any:
        """The padded ids that `model`, or an export of it, takes for these texts."""
        tokens = [self.split(text, f"input {number}") for number, text in enumerate(texts, 1)]
        return Inputs(self.features, tokens).batch(np.arange(len(tokens)))

    @property
    def max_tokens(self) -> int:
        recipe = getattr(self.model, "recipe", None)
        return recipe.hparams.get("sequence_length", MAX_TOKENS) if recipe else MAX_TOKENS

    def predict(self, texts: Iterable[Text], **options: Any) -> list[Any]:
        """Return one result for each text or list of tokens, in order."""
        return list(self.stream(texts, **options))

    def stream(self, texts: Iterable[Text], **options: Any) -> Iterator[Any]:
        """Like `predict`, but yield results as they come, in memory that does not grow."""
        if isinstance(texts, str):
            raise UserError("predict takes a list of texts. Put a single text in a list.")
        for results in self.answer_chunks(in_chunks(texts), "input ", **options):
            yield from results

    def answer_chunks(
        self, chunks: Iterable[list[Text]], place: str, **options: Any
    ) -> Iterator[Sequence[Result]]:
        """The results of each chunk. Messages name a text as `place` followed by its number."""
        known = list(inspect.signature(self._predict).parameters)[2:]
        for key in options:
            if key not in known:
                mend = suggest(key, known) if known else "Leave it out."
                raise UserError(f"{shown(key)} is no option for {self.task}. {mend}")
        done = 0
        for texts in chunks:
            tokens = [self.split(text, f"{place}{n}") for n, text in enumerate(texts, done + 1)]
            yield self._predict(texts, tokens, **self._options_for(options, done, len(texts)))
            done += len(texts)

    def _options_for(self, options: dict[str, Any], begin: int, count: int) -> dict[str, Any]:
        """The options for the texts from `begin` on."""
        return options

    def evaluate(self, data: Source, **read_options: Any) -> dict[str, Any]:
        """Score the pipeline on a file or on examples. Scores run from 0 to 100.

        A file is read with the settings of the training files, unless others are given.
        """
        settings = self.reading if isinstance(data, str | Path) and not read_options else {}
        options = checked(ReadOptions, settings | read_options)
        corpus = read(data, self.task, options, scheme=self.scheme)
        notes = corpus.notes + self.check(corpus.examples)
        return self.score(corpus.examples, self.answers(corpus.examples)) | {"notes": notes}

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "tokenizer": self.tokenizer.to_json(),
            "features": self.features.to_json(),
            "reading": self.reading,
            "own": self.own_json(),
        }

    def save(self, path: str | Path) -> None:
        """Write one `.keras` file with the weights, the vocabularies and the tokenizer."""
        if self.model is None:
            raise UserError("A pipeline from an ONNX file cannot be saved as a Keras model.")
        archive.write(Path(path), self.model, self.to_json())


def features_for(sentences: Iterable[Sequence[str]], options: TextOptions) -> Features:
    return Features.fit(
        sentences,
        lowercase=bool(options.lowercase),
        min_count=options.min_count,
        characters=bool(options.characters),
        casing=bool(options.casing),
    )


def within_limit(tokens: list[str], place: str, limit: int = MAX_TOKENS) -> list[str]:
    if len(tokens) > limit:
        raise UserError(f"{place}: {len(tokens):,} tokens, but the limit is {limit:,}. Split it.")
    return tokens


def unseen_notes(found: Iterable[tuple[str, str]], known: Collection[str]) -> list[str]:
    """A note on the labels, each given with its place, that training never saw."""
    unseen = [(label, place) for label, place in found if label not in known]
    if not unseen:
        return []
    counts = Counter(label for label, _ in unseen)
    listed = ", ".join(f"{shown(label)} ({count:,})" for label, count in counts.most_common(10))
    more = f" and {len(counts) - 10:,} more" if len(counts) > 10 else ""
    return [f"{unseen[0][1]}: labels that training never saw count as misses: {listed}{more}."]


def in_chunks(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """Gather texts into lists that are large enough to batch well, and bounded in size."""
    chunk: list[Text] = []
    size = 0
    for text in texts:
        chunk.append(text)
        size += len(text) if isinstance(text, str | list | tuple) else 1
        if len(chunk) == CHUNK_TEXTS or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
