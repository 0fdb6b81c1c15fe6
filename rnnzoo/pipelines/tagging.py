"""Tags and entities for text."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from rnnzoo import crf
from rnnzoo.backend import Tensor
from rnnzoo.data.batching import Rows
from rnnzoo.data.examples import Tagged
from rnnzoo.data.limits import MAX_TAGS
from rnnzoo.data.reading import Corpus
from rnnzoo.errors import UserError, shown, suggest
from rnnzoo.models.tagger import Scores, best_tags, crf_arguments
from rnnzoo.pipelines.base import DivergedError, Pipeline, Text, features_for, unseen_notes
from rnnzoo.pipelines.inputs import PREDICT_ROWS, Dataset, Inputs, WordDropout, width_for
from rnnzoo.pipelines.options import TextOptions
from rnnzoo.pipelines.results import Entity, Result, Tagging
from rnnzoo.scoring.entities import entity_scores
from rnnzoo.scoring.labels import label_scores
from rnnzoo.text.features import Features
from rnnzoo.text.schemes import Scheme, Span, alternatives, encode, entity_type, is_partial, spans
from rnnzoo.text.tokenizers import Tokenizer, tokenizer_for_tokens

Allowed = Mapping[int, str | Collection[str]] | None
"""For some token positions of a text, the tag that each must have, or those that it may have."""

_PAIR_CELLS = 4_000_000  # The most `rows * tags * tags` in a batch.


class TaggingPipeline(Pipeline):
    """A tagger for text.

    `predict` takes these options:

    - `threshold`: leave out entities that are less probable than this. `tags` stay as decoded.
    - `nbest`: add that many best `paths`, with their probabilities.
    - `allowed`: for each text, None or `{token position: tag or tags}`, to force or limit tags.
    """

    task = "tagging"
    scheme: Scheme

    def __init__(
        self,
        tokenizer: Tokenizer,
        features: Features,
        tags: list[str],
        scheme: Scheme,
        partial: bool,
    ) -> None:
        super().__init__(tokenizer, features)
        self.tags, self.scheme, self.partial = tags, scheme, partial
        self._ids = {tag: number for number, tag in enumerate(tags)}
        self._head: dict[str, Any] = {}

    @classmethod
    def fit(cls, corpus: Corpus, options: TextOptions) -> Self:
        assert corpus.scheme is not None
        sentences = [example.tokens for example in corpus.examples]
        tokenizer = tokenizer_for_tokens(options.tokenizer, sentences)
        features = features_for(sentences, options)
        pipeline = cls(tokenizer, features, _tag_set(corpus), corpus.scheme, corpus.partial)
        if options.constraints and corpus.scheme != "plain":
            pipeline._head["constraints"] = crf.Constraints.from_tags(pipeline.tags, corpus.scheme)
        if options.tag_weights:
            pipeline._head["tag_weights"] = pipeline._weights(options.tag_weights)
        return pipeline

    def _weights(self, given: Mapping[str, float]) -> list[float]:
        types = [entity_type(tag, self.scheme) or tag for tag in self.tags]
        for name in given:
            if name not in self.tags + types:
                mend = suggest(name, dict.fromkeys(types + self.tags))
                raise UserError(f"tag_weights: the training data has no tag {shown(name)}. {mend}")
        return [
            given.get(t, given.get(kind, 1.0)) for t, kind in zip(self.tags, types, strict=True)
        ]

    @classmethod
    def from_json(cls, tokenizer: Tokenizer, features: Features, own: dict[str, Any]) -> Self:
        return cls(tokenizer, features, own["tags"], own["scheme"], own["partial"])

    def own_json(self) -> dict[str, Any]:
        return {"tags": self.tags, "scheme": self.scheme, "partial": self.partial}

    def sizes(self) -> dict[str, Any]:
        return self.feature_sizes() | self._head | {"num_tags": len(self.tags)}

    def dataset(self, examples: Sequence[Tagged]) -> Dataset:
        inputs = Inputs(self.features, [example.tokens for example in examples])
        labels = Rows([example.tags for example in examples])
        if self.partial:
            table = np.array([self._tag_mask(alternatives(tag)) for tag in ["?", *labels.distinct]])
        else:
            table = np.array([0, *(self._ids[tag] for tag in labels.distinct)], "int32")

        def batch(rows: np.ndarray, dropout: WordDropout | None) -> tuple[Any, np.ndarray]:
            tags = labels.padded(rows, width_for(labels.lengths[rows]))
            return inputs.batch(rows, dropout), table[tags]

        return Dataset(inputs.lengths, batch)

    def _tag_mask(self, names: Collection[str] | None) -> np.ndarray:
        mask = np.full(len(self.tags), names is None)
        for name in names or ():
            if name not in self._ids:
                raise UserError(f"Unknown tag {shown(name)}. {suggest(name, self.tags)}")
            mask[self._ids[name]] = True
        return mask

    @property
    def score_names(self) -> Sequence[str]:
        if self.scheme == "plain":
            return ("accuracy", "macro_f1")
        return ("f1", "precision", "recall", "accuracy")

    def _is_open(self, tag: str) -> bool:
        """Whether a right answer is a partial label. Among entity tags it can be nothing else."""
        return (self.partial or self.scheme != "plain") and is_partial(tag)

    def check(self, examples: Sequence[Tagged]) -> list[str]:
        found = ((tag, e.place) for e in examples for tag in e.tags if not self._is_open(tag))
        return unseen_notes(found, self._ids)

    def _batches(self, sentences: Sequence[Sequence[str]], n: int = 1) -> Iterator[Any]:
        rows = _PAIR_CELLS // (len(self.tags) ** 2 * n)
        return Inputs(self.features, sentences).batches(max(1, min(PREDICT_ROWS, rows)))

    def _names(self, ids: np.ndarray, length: int) -> list[str]:
        if length and ids[0] < 0:
            raise DivergedError
        return [self.tags[number] for number in ids[:length].tolist()]

    def answers(self, examples: Sequence[Tagged], quick: bool = False) -> list[Any]:
        found: list[Any] = [None] * len(examples)
        for rows, x in self._batches([example.tokens for example in examples]):
            for row, ids in zip(rows, self.network.run("tags", best_tags, x), strict=True):
                found[row] = self._names(ids, len(examples[row].tokens))
        return found

    def score(self, examples: Sequence[Tagged], answers: Sequence[Any]) -> dict[str, Any]:
        gold = [example.tags for example in examples]
        open_tags = set(filter(self._is_open, {tag for tags in gold for tag in tags}))
        if self.scheme != "plain":
            return entity_scores(gold, answers, self.scheme, partial=bool(open_tags))
        pairs = [
            pair
            for tags, answer in zip(gold, answers, strict=True)
            for pair in zip(tags, answer, strict=True)
            if pair[0] not in open_tags
        ]
        return label_scores([right for right, _ in pairs], [given for _, given in pairs])

    def _options_for(self, options: dict[str, Any], begin: int, count: int) -> dict[str, Any]:
        if options.get("allowed") is None:
            return options
        return options | {"allowed": options["allowed"][begin : begin + count]}

    def _predict(
        self,
        texts: list[Text],
        tokens: list[list[str]],
        threshold: float = 0.0,
        nbest: int = 0,
        allowed: Sequence[Allowed] | None = None,
    ) -> list[Tagging]:
        if not 0 <= threshold <= 1:
            raise UserError(f"threshold must be from 0 to 1, got {shown(threshold)}.")
        if threshold and self.scheme == "plain":
            raise UserError("threshold applies to entities, and this model's tags mark none.")
        if not 0 <= nbest <= crf.decoding.MAX_PATHS:
            raise UserError(
                f"nbest must be from 0 to {crf.decoding.MAX_PATHS}, got {shown(nbest)}."
            )
        if allowed is not None and len(allowed) != len(texts):
            raise UserError("allowed needs one entry for each text: None, or {position: tags}.")
        results: list[Any] = [None] * len(texts)
        finish = partial(_decoded, self.tags, self.scheme, nbest)
        for rows, x in self._batches(tokens, max(nbest, 1)):
            lengths = [len(tokens[row]) for row in rows]
            more = [self._allowed([allowed[row] for row in rows], lengths)] if allowed else []
            found = self.network.run((nbest, len(more)), finish, x, *more)
            for row, length, ids, chances, *paths in zip(rows, lengths, *found, strict=True):
                if more and length and ids[0] < 0:
                    raise UserError(f"allowed leaves no legal tags for {shown(texts[row])}.")
                tags = self._names(ids, length)
                entities = self._entities(texts[row], tokens[row], tags, chances, threshold)
                results[row] = Tagging(tokens=tokens[row], tags=tags, entities=entities)
                if paths:
                    results[row]["paths"] = [
                        Result(tags=self._names(path, length), probability=float(chance))
                        for path, chance in zip(*paths, strict=True)
                        if chance > 0
                    ]
        return results

    def _allowed(self, wishes: Sequence[Allowed], lengths: Sequence[int]) -> np.ndarray:
        mask = np.ones((len(lengths), width_for(np.array(lengths)), len(self.tags)), bool)
        for row, (wish, length) in enumerate(zip(wishes, lengths, strict=True)):
            for position, names in (wish or {}).items():
                if position not in range(length):
                    raise UserError(f"allowed names position {shown(position)} of {length} tokens.")
                mask[row, position] = self._tag_mask([names] if isinstance(names, str) else names)
        return mask

    def _entities(
        self, text: Text, tokens: list[str], tags: list[str], chances: np.ndarray, threshold: float
    ) -> list[Entity]:
        found = [span for span in spans(tags, self.scheme) if chances[span.start] >= threshold]
        if not found:
            return []
        if isinstance(text, str):
            offsets = [token[1:] for token in self.tokenizer.tokenize(text)]
        else:
            text, ends = " ".join(tokens), np.cumsum([len(token) + 1 for token in tokens]).tolist()
            offsets = [(end - 1 - len(t), end - 1) for t, end in zip(tokens, ends, strict=True)]
        entities = []
        for first, after, label in found:
            start, end, chance = offsets[first][0], offsets[after - 1][1], float(chances[first])
            entities.append(
                Entity(text=text[start:end], label=label, start=start, end=end, probability=chance)
            )
        return entities


def _decoded(
    names: list[str], scheme: Scheme, n: int, scores: Scores, allowed: Tensor | None = None
) -> tuple[Tensor, ...]:
    """The best tags, their entities' probabilities and, if asked, the n best paths."""
    tags, arguments = best_tags(scores, allowed), crf_arguments(scores) | {"allowed": allowed}
    chances = tags  # Plain tags mark no entities, so nothing reads it.
    if scheme != "plain":
        chances = crf.entity_probabilities(tags=tags, tag_names=names, scheme=scheme, **arguments)
    return tags, chances, *(crf.nbest(n=n, **arguments) if n else ())


def _tag_set(corpus: Corpus) -> list[str]:
    """The training data's tags, such that a text of any length has a legal sequence."""
    assert corpus.scheme is not None
    seen: set[str] = set()
    for example in corpus.examples:
        for tag in set(example.tags) - seen:
            seen.update((alternatives(tag) or ()) if corpus.partial else [tag])
        if len(seen) > MAX_TAGS:
            raise UserError(
                f"{example.place}: more than {MAX_TAGS:,} different tags. Check tag_column."
            )
    if corpus.scheme != "plain" and corpus.partial:  # An unknown tag may be any part of an entity.
        for kind in filter(None, {entity_type(tag, corpus.scheme) for tag in seen}):
            seen.update(encode([Span(0, 1, kind), Span(1, 4, kind)], 5, corpus.scheme))
    elif corpus.scheme != "plain":
        legal = crf.Constraints.from_tags(sorted(seen), corpus.scheme)
        if not (legal.start & legal.end & legal.transitions.diagonal()).any():
            seen.add("O")
    if len(seen) < 2:
        raise UserError(
            f"{corpus.examples[0].place}: the training data has fewer than two different tags, so "
            "there is nothing to learn. Check tag_column."
        )
    return sorted(seen, key=lambda tag: (tag != "O", tag))
