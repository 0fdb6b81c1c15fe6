"""A text for a text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
from keras import ops

from rnnzoo.data.batching import Rows
from rnnzoo.data.examples import Pair
from rnnzoo.data.reading import Corpus
from rnnzoo.errors import UserError, shown
from rnnzoo.models.translator import MAX_TARGET_TOKENS, length_limits
from rnnzoo.pipelines.base import DivergedError, Pipeline, Text, features_for, within_limit
from rnnzoo.pipelines.inputs import PREDICT_ROWS, Dataset, Inputs, WordDropout, width_for
from rnnzoo.pipelines.options import MAX_BEAM_SIZE, TextOptions
from rnnzoo.pipelines.results import Translation
from rnnzoo.scoring.sequences import sequence_scores
from rnnzoo.search import END, START
from rnnzoo.text.features import Features
from rnnzoo.text.tokenizers import Tokenizer, tokenizer_for_texts
from rnnzoo.text.vocabulary import Vocabulary

MAX_PAIR_CELLS = 10_000_000
"""The most `source tokens * target tokens` in a training pair. Attention needs as many weights."""


class TranslationPipeline(Pipeline):
    """An encoder-decoder for text. `predict` takes the options `beam_size` and `max_length`."""

    task = "seq2seq"
    score_names = ("chrf", "bleu", "exact_match")

    def __init__(
        self,
        tokenizer: Tokenizer,
        features: Features,
        target_tokenizer: Tokenizer,
        targets: Vocabulary,
        search: dict[str, Any],
    ) -> None:
        super().__init__(tokenizer, features)
        self.target_tokenizer, self.targets, self.search = target_tokenizer, targets, search

    @classmethod
    def fit(cls, corpus: Corpus, options: TextOptions) -> Self:
        sources, targets = zip(
            *((pair.source, pair.target) for pair in corpus.examples), strict=True
        )
        reader = tokenizer_for_texts(options.tokenizer, sources)
        writer = tokenizer_for_texts(options.target_tokenizer, targets, reversible=True)
        read, written = list(map(reader.split, sources)), list(map(writer.split, targets))
        # The length limit leaves room for the training pair that grows most.
        growth = max((len(t) - 10) / max(len(s), 1) for s, t in zip(read, written, strict=True))
        search = {
            "beam_size": options.beam_size,
            "length_penalty": options.length_penalty,
            "growth": max(2.0, 1.25 * growth),
        }
        vocabulary = Vocabulary.of(Counter(chain.from_iterable(written)), first=END + 1)
        return cls(reader, features_for(read, options), writer, vocabulary, search)

    @classmethod
    def from_json(cls, tokenizer: Tokenizer, features: Features, own: dict[str, Any]) -> Self:
        writer = Tokenizer.from_json(own["target_tokenizer"])
        return cls(tokenizer, features, writer, Vocabulary(own["targets"], END + 1), own["search"])

    def own_json(self) -> dict[str, Any]:
        writer = self.target_tokenizer.to_json()
        return {"target_tokenizer": writer, "targets": self.targets.tokens, "search": self.search}

    def sizes(self) -> dict[str, Any]:
        return self.feature_sizes() | {"target_vocab_size": len(self.targets)}

    def _sources(self, examples: Sequence[Pair]) -> list[list[str]]:
        return [self.split(pair.source, pair.place) for pair in examples]

    def dataset(self, examples: Sequence[Pair]) -> Dataset:
        inputs = Inputs(self.features, self._sources(examples))
        split = self.target_tokenizer.split
        targets = Rows(
            [within_limit(split(e.target), e.place, MAX_TARGET_TOKENS) for e in examples]
        )
        for row in np.flatnonzero(inputs.lengths * targets.lengths > MAX_PAIR_CELLS).tolist():
            raise UserError(
                f"{examples[row].place}: source tokens times target tokens is over the limit of "
                f"{MAX_PAIR_CELLS:,}. Split the pair."
            )
        table = np.insert(self.targets.encode(targets.distinct), 0, 0)

        def batch(rows: np.ndarray, dropout: WordDropout | None) -> tuple[Any, np.ndarray]:
            lengths = targets.lengths[rows]
            wanted = table[targets.padded(rows, width_for(lengths + 1))]
            given = np.insert(wanted[:, :-1], 0, START, axis=1)
            wanted[np.arange(len(rows)), lengths] = END
            return (inputs.batch(rows, dropout), given), wanted

        return Dataset(np.maximum(inputs.lengths, targets.lengths + 1), batch)

    def check(self, examples: Sequence[Pair]) -> list[str]:
        self._sources(examples)
        return []

    def answers(self, examples: Sequence[Pair], quick: bool = False) -> list[Any]:
        distinct = {pair.source: pair for pair in examples}
        sources = self._sources(list(distinct.values()))
        results = self._predict(list(distinct), sources, 1 if quick else None)
        texts = {source: result.text for source, result in zip(distinct, results, strict=True)}
        return [texts[pair.source] for pair in examples]

    def score(self, examples: Sequence[Pair], answers: Sequence[Any]) -> dict[str, Any]:
        """A source that repeats is scored once, with all its targets as references."""
        references = defaultdict(list)
        for pair in examples:
            references[pair.source].append(pair.target)
        outputs = {pair.source: answer for pair, answer in zip(examples, answers, strict=True)}
        split = self.target_tokenizer.split
        return sequence_scores(list(references.values()), list(outputs.values()), split)

    def attention(self, text: Text, output: str) -> tuple[list[str], list[str], np.ndarray]:
        """The tokens of `text` and of `output`, and the `(output, text)` attention weights."""
        source, target = self.split(text, "text"), self.target_tokenizer.split(output)
        given = [[START, *self.targets.encode(target)]]
        weights = self.model.attention_weights(self.encode([source]), given)
        return source, target, weights[0, : len(target), : len(source)]

    def _predict(
        self,
        texts: list[Text],
        tokens: list[list[str]],
        beam_size: int | None = None,
        max_length: int | None = None,
    ) -> list[Translation]:
        beam_size = self.search["beam_size"] if beam_size is None else beam_size
        if beam_size not in range(1, MAX_BEAM_SIZE + 1):
            raise UserError(f"beam_size must be from 1 to {MAX_BEAM_SIZE}, got {shown(beam_size)}.")
        if max_length is not None and max_length not in range(1, MAX_TARGET_TOKENS + 1):
            raise UserError(f"max_length must be from 1 to {MAX_TARGET_TOKENS}, got {max_length}.")
        inputs = Inputs(self.features, tokens)
        limits = ops.convert_to_numpy(length_limits(inputs.lengths, self.search["growth"]))
        if max_length is not None:
            limits = np.where(limits > 0, max_length, 0)
        results: list[Any] = [None] * len(tokens)
        for rows, x in inputs.batches(max(1, PREDICT_ROWS // beam_size)):
            found = self.model.generate(
                x, beam_size, limits[rows], self.search["length_penalty"], len(rows), True
            )
            if np.isnan(found[1]).any():
                raise DivergedError
            for row, ids, score in zip(rows, *found, strict=True):
                results[row] = Translation(
                    text=self.target_tokenizer.join(self.targets.decode(ids.tolist())),
                    score=float(score),
                    truncated=bool(0 < limits[row] == np.count_nonzero(ids)),
                )
        return results
