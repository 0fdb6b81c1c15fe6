"""A model with all that turns raw data into its input, and its output into results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rnnzoo.data.examples import Example
from rnnzoo.data.formats.memory import is_frame
from rnnzoo.data.layout import Layout
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.reading import read
from rnnzoo.data.sources import Source
from rnnzoo.data.unlabelled import texts_of_frame
from rnnzoo.declarations import checked
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.pipeline.review import Review
from rnnzoo.tasks.base import PredictOptions, Task, Text
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.results import Result, Results
from rnnzoo.tasks.seq2seq.task import Seq2SeqTask

CHUNK_CHARACTERS = 400_000


@dataclass(repr=False, eq=False)
class Pipeline:
    """What `rnnzoo.train` and `rnnzoo.load` return. It pickles, and many threads may call it.

    Attributes:
        input: Turns raw inputs into arrays. For text, it has the tokenizer and the vocabularies.
        task: Turns the model's arrays into answers.
        layout: How the training data was read.
        runner: Runs the model: Keras or ONNX Runtime. None until there is a model.
        metrics: What `metrics.json` holds, after `rnnzoo.train` or `rnnzoo.tune`.
    """

    input: Any
    task: Task
    layout: Layout
    runner: Any = None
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
        return Network(self.input, self.runner)

    def with_runner(self, runner: Any) -> "Pipeline":
        return Pipeline(self.input.limited_to(runner.max_tokens), self.task, self.layout, runner)

    def encode(self, texts: Sequence[Text]) -> Any:
        """The padded ids that `model`, or an export of it, takes for these texts."""
        parsed = [self.input.parse(*item) for item in _numbered(texts)]
        arrays = self.input.encoded(parsed).batch(np.arange(len(parsed)))
        return arrays if len(arrays) > 1 else next(iter(arrays.values()))

    def predict(self, texts: Iterable[Text], **options: Any) -> list[Any]:
        """Return one result for each text, list of tokens or row of a data frame, in order."""
        return Results(self.stream(texts, **options))

    def stream(self, texts: Iterable[Text], **options: Any) -> Iterator[Any]:
        """Like `predict`, but yield results as they come, in memory that does not grow."""
        if is_frame(texts):
            texts = texts_of_frame(texts, self.task.data_schema, self.layout)
        elif isinstance(texts, str | bytes | Mapping):
            raise UserError(f"predict takes a list of texts, got {shown(texts)}. Put it in a list.")
        chosen = self.checked_options(options)
        if isinstance(texts, Sized):
            chosen.check_count(len(texts))
        for chunk in self.answered([_numbered(texts)], chosen):
            yield from (result for _, result in chunk)

    def answered(
        self, groups: Iterable[Iterable[Any]], options: PredictOptions, keep_going: bool = False
    ) -> Iterator[list[tuple[Any, Result]]]:
        """Answer items that start with an input and its place, a chunk at a time.

        No chunk waits for the next of the `groups`. With `keep_going`, an input that is faulty, or
        is a `UserError` itself, gets a result with `error`.
        """
        done, size = 0, self.task.chunk_size(options)
        for chunk in (chunk for group in groups for chunk in in_chunks(group, size)):
            results, parsed = dict[int, Result](), {}
            for number, (value, place, *_) in enumerate(chunk):
                try:
                    if isinstance(value, UserError):
                        raise value
                    parsed[number] = self.input.parse(value, place)
                except UserError as error:
                    if not keep_going:
                        raise
                    results[number] = Result(error=str(error))
            for_chunk = options.for_texts(done, done := done + len(chunk))
            if values := [chunk[number][0] for number in parsed]:
                found = self.task.results(self.network, values, list(parsed.values()), for_chunk)
                results.update(zip(parsed, found, strict=True))
            yield [(item, results[number]) for number, item in enumerate(chunk)]
        options.check_count(done)

    def checked_options(self, options: Mapping[str, Any]) -> PredictOptions:
        """Validate the options of `predict`."""
        known = self.task.predict_options.model_fields
        for key in options:
            if key not in known:
                mend = suggest(key, known) if known else "Leave it out."
                raise UserError(f"{shown(key)} is no option for {self.task.name}. {mend}")
        given = {key: value for key, value in options.items() if value is not None}
        return checked(self.task.predict_options, given)

    def read(self, data: Source, **read_options: Any) -> tuple[list[Example], list[str]]:
        """Read labelled data by the training data's layout. Return its examples and the notes."""
        options, schemas = checked(ReadOptions, read_options), [self.task.data_schema]
        corpus = read(data, schemas, options, self.layout, getattr(self.input, "tokenizer", None))
        examples, notes = self.task.with_own_labels(corpus.examples)
        return examples, [*corpus.notes, *notes]

    def score(self, examples: Sequence[Example]) -> dict[str, Any]:
        answers = self.task.answers(self.network, self.input.parse_all(examples))
        return self.task.score(examples, answers)

    def evaluate(self, data: Source, **read_options: Any) -> dict[str, Any]:
        """Score the pipeline on a file or on examples.

        They are read as the training data was. A setting changes only the part that it names.
        """
        examples, notes = self.read(data, **read_options)
        return self.score(examples) | {"notes": notes}

    def review(self, data: Source, **read_options: Any) -> Review:
        """Find where the model and the labels disagree, surest first."""
        examples, notes = self.read(data, **read_options)
        answers, mistakes = self.task.review(self.network, examples, self.input.parse_all(examples))
        return Review(mistakes, self.task, self.task.score(examples, answers) | {"notes": notes})

    def attention(self, text: Text, output: str) -> tuple[list[str], list[str], np.ndarray]:
        """The tokens of `text` and of `output`, and the `(output, text)` attention weights."""
        source = list(self.input.parse(text, "text"))
        if isinstance(self.task, Seq2SeqTask):
            pieces, weights = self.task.attention(self.network, source, output)
            if weights is not None:
                return source, pieces, weights
        raise UserError("Attention weights need the model.keras of an 'attention_seq2seq'.")

    def to_json(self) -> dict[str, Any]:
        """All but the model. `rnnzoo.pipeline.saved` reads it back."""
        return {
            "task": self.task.name,
            **self.input.to_json(),
            "own": self.task.model_dump(mode="json", by_alias=True),
            "layout": self.layout.model_dump(mode="json"),
        }

    def save(self, path: str | Path) -> None:
        """Write one `.keras` file with the weights, the vocabularies and the tokenizer."""
        if self.model is None:
            raise UserError("A pipeline from an ONNX file cannot be saved as a Keras model.")
        self.runner.save(Path(path).expanduser(), self.to_json())


def _numbered(texts: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    return ((text, f"input {number}") for number, text in enumerate(texts, 1))


def in_chunks(items: Iterable[Any], most: int) -> Iterator[list[Any]]:
    """Gather items that start with a text into lists that batch well, and are bounded in size."""
    chunk: list[Any] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(item[0]) if isinstance(item[0], str | list | tuple) else 1
        if len(chunk) >= most or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
