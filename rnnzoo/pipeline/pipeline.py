"""A model with all that turns text into its input, and its output into results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.data.examples import Example
from rnnzoo.data.formats.memory import is_frame
from rnnzoo.data.layout import Layout
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.reading import read
from rnnzoo.data.sources import Source
from rnnzoo.data.unlabelled import texts_of_frame
from rnnzoo.declarations import checked
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.features.base import Feature
from rnnzoo.features.inputs import Inputs
from rnnzoo.pipeline.review import Review
from rnnzoo.tasks.base import PredictOptions, Task, Text
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.results import Result, Results
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask
from rnnzoo.text.tokenizers import Tokenizer

CHUNK_CHARACTERS = 400_000


@dataclass(repr=False, eq=False)
class Pipeline:
    """What `rnnzoo.train` and `rnnzoo.load` return. It pickles, and many threads may call it.

    Attributes:
        tokenizer: Splits raw text.
        features: Turn tokens into arrays.
        task: Turns the model's arrays into answers.
        layout: How the training data was read.
        runner: Runs the model: Keras or ONNX Runtime. None until there is a model.
        max_tokens: The most tokens in a text.
        metrics: What `metrics.json` holds, after `rnnzoo.train` or `rnnzoo.tune`.
    """

    tokenizer: Tokenizer
    features: Sequence[Feature]
    task: Task
    layout: Layout
    runner: Any = None
    max_tokens: int = MAX_TOKENS
    metrics: dict[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> Any:
        """The `keras.Model`, or None if the pipeline was loaded from ONNX."""
        return getattr(self.runner, "model", None)

    @property
    def labels(self) -> list[str]:
        """The classes or tags, in the order of the model's ids."""
        return getattr(self.task, "labels", [])

    @property
    def network(self) -> Network:
        return Network(self.features, self.runner)

    def with_runner(self, runner: Any) -> "Pipeline":
        limit = min(self.max_tokens, runner.max_tokens or MAX_TOKENS)
        return replace(self, runner=runner, max_tokens=limit, metrics={})

    def split(self, text: Text, place: str = "text") -> Sequence[str]:
        """The tokens of one input, within the limit."""
        return tokens_of(self.tokenizer, text, place, self.max_tokens)

    def sentences(self, examples: Iterable[Example]) -> list[Sequence[str]]:
        return [self.split(example.text, example.place) for example in examples]

    def encode(self, texts: Sequence[Text]) -> Any:
        """The padded ids that `model`, or an export of it, takes for these texts."""
        sentences = [self.split(text, f"input {number}") for number, text in enumerate(texts, 1)]
        arrays = Inputs(self.features, sentences).batch(np.arange(len(sentences)))
        return arrays if len(arrays) > 1 else arrays["tokens"]

    def predict(self, texts: Iterable[Text], **options: Any) -> list[Any]:
        """Return one result for each text, list of tokens or row of a data frame, in order."""
        return Results(self.stream(texts, **options))

    def stream(self, texts: Iterable[Text], **options: Any) -> Iterator[Any]:
        """Like `predict`, but yield results as they come, in memory that does not grow."""
        if is_frame(texts):
            texts = texts_of_frame(texts, self.task.data_schema, self.layout)
        elif isinstance(texts, str | bytes | Mapping):
            raise UserError(f"predict takes a list of texts, got {shown(texts)}. Put it in a list.")
        chosen, done = self.checked_options(options), 0
        if isinstance(texts, Sized):
            chosen.check_count(len(texts))
        for chunk in in_chunks(texts, self.task.chunk_size(chosen)):
            sentences = [self.split(text, f"input {n}") for n, text in enumerate(chunk, done + 1)]
            for_chunk = chosen.for_texts(done, done := done + len(chunk))
            yield from self.task.results(self.network, chunk, sentences, for_chunk)
        chosen.check_count(done)

    def checked_options(self, options: Mapping[str, Any]) -> PredictOptions:
        """Validate the options of `predict`."""
        known = self.task.predict_options.model_fields
        for key in options:
            if key not in known:
                mend = suggest(key, known) if known else "Leave it out."
                raise UserError(f"{shown(key)} is no option for {self.task.name}. {mend}")
        given = {key: value for key, value in options.items() if value is not None}
        return checked(self.task.predict_options, given)

    def results_or_errors(
        self, inputs: Sequence[tuple[Text | UserError, str]], options: PredictOptions
    ) -> list[Result]:
        """Answer texts that come with their places. A faulty one gets a result with `error`."""
        results: list[Any] = [None] * len(inputs)
        sound: dict[int, tuple[Text, Sequence[str]]] = {}
        for number, (text, place) in enumerate(inputs):
            try:
                if isinstance(text, UserError):
                    raise text
                sound[number] = text, self.split(text, place)
            except UserError as error:
                results[number] = Result(error=str(error))
        if sound:
            texts, sentences = zip(*sound.values(), strict=True)
            found = self.task.results(self.network, texts, sentences, options)
            for number, result in zip(sound, found, strict=True):
                results[number] = result
        return results

    def read(self, data: Source, **read_options: Any) -> tuple[list[Example], list[str]]:
        """Read labelled data by the training data's layout. Return its examples and the notes."""
        options, schemas = checked(ReadOptions, read_options), [self.task.data_schema]
        corpus = read(data, schemas, options, self.layout, self.tokenizer)
        examples, notes = self.task.conformed(corpus.examples)
        return examples, [*corpus.notes, *notes]

    def score(self, examples: Sequence[Example]) -> dict[str, Any]:
        return self.task.score(examples, self.task.answers(self.network, self.sentences(examples)))

    def evaluate(self, data: Source, **read_options: Any) -> dict[str, Any]:
        """Score the pipeline on a file or on examples.

        They are read as the training data was. A setting changes only the part that it names.
        """
        examples, notes = self.read(data, **read_options)
        return self.score(examples) | {"notes": notes}

    def review(self, data: Source, **read_options: Any) -> Review:
        """Find where the model and the labels disagree, surest first."""
        examples, notes = self.read(data, **read_options)
        mistakes = self.task.mistakes(self.network, examples, self.sentences(examples))
        return Review(mistakes, self.task, self.score(examples) | {"notes": notes})

    def attention(self, text: Text, output: str) -> tuple[list[str], list[str], np.ndarray]:
        """The tokens of `text` and of `output`, and the `(output, text)` attention weights."""
        source = list(self.split(text))
        if isinstance(self.task, Seq2SeqTask):
            pieces, weights = self.task.attention(self.network, source, output)
            if weights is not None:
                return source, pieces, weights
        raise UserError("Attention weights need the model.keras of an 'attention_seq2seq'.")

    def to_json(self) -> dict[str, Any]:
        """All but the model. `rnnzoo.pipeline.saved` reads it back."""
        return {
            "task": self.task.name,
            "tokenizer": self.tokenizer.to_json(),
            "features": {k: v for feature in self.features for k, v in feature.to_json().items()},
            "own": self.task.model_dump(mode="json", by_alias=True),
            "layout": self.layout.model_dump(mode="json"),
            "max_tokens": self.max_tokens,
        }

    def save(self, path: str | Path) -> None:
        """Write one `.keras` file with the weights, the vocabularies and the tokenizer."""
        if self.model is None:
            raise UserError("A pipeline from an ONNX file cannot be saved as a Keras model.")
        self.runner.save(Path(path).expanduser(), self.to_json())


def tokens_of(
    tokenizer: Tokenizer, text: Text, place: str, limit: int = MAX_TOKENS
) -> Sequence[str]:
    """The tokens that a model reads of a raw text, or of a list of tokens."""
    if isinstance(text, str):
        tokens = tokenizer.read(text)
    elif isinstance(text, list | tuple | np.ndarray) and all(isinstance(t, str) for t in text):
        tokens = tokenizer.read(text if isinstance(text, tuple) else list(map(str, text)))
    else:
        raise UserError(f"{place}: expected a text or a list of tokens, got {shown(text)}.")
    if len(tokens) > limit:
        raise UserError(f"{place}: {len(tokens):,} tokens, but the limit is {limit:,}. Split it.")
    return tokens


def in_chunks(items: Iterable[Any], most: int, text_of: Any = None) -> Iterator[list[Any]]:
    """Gather texts into lists that are large enough to batch well, and bounded in size."""
    chunk: list[Any] = []
    size = 0
    for item in items:
        chunk.append(item)
        text = text_of(item) if text_of else item
        size += len(text) if isinstance(text, str | list | tuple) else 1
        if len(chunk) >= most or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
