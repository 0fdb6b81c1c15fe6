"""Sequence labelling, such as named entity recognition and part-of-speech tagging."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.tagged import TaggedSchema
from rnnzoo.errors import UserError, shown
from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.text import TextInput
from rnnzoo.scoring.entities import entity_scores
from rnnzoo.scoring.labels import label_scores
from rnnzoo.tasks.base import (
    CHUNK_NUMBERS,
    FittedData,
    Mistake,
    Reviewed,
    Schedule,
    Task,
    Text,
    appended,
    joined,
    unseen_notes,
)
from rnnzoo.tasks.batches import Batches, Targets
from rnnzoo.tasks.calibration import best_temperature
from rnnzoo.tasks.network import Network
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.results import Result
from rnnzoo.tasks.tagging.batches import TaggingBatches
from rnnzoo.tasks.tagging.chain import FORBIDDEN
from rnnzoo.tasks.tagging.decoding import DecodedBatch, Forced
from rnnzoo.tasks.tagging.long_texts import SentenceSplitting
from rnnzoo.tasks.tagging.options import TaggingOptions
from rnnzoo.tasks.tagging.passages import Passages, hidden_positions, unseen_punctuation
from rnnzoo.tasks.tagging.run_on_sentences import RunOnSentences
from rnnzoo.tasks.tagging.tag_set import TagSet, tags_of
from rnnzoo.tasks.views import MAX_SIDE, Grid, confusion
from rnnzoo.text.identifiers import masked_tokens
from rnnzoo.text.schemes import Scheme, Span, alternatives, is_partial, spans
from rnnzoo.text.spacing import as_written, token_offsets
from rnnzoo.text.tokenizers import tokenizer_for_tokens

_SOFT_LABELS = 8  # How many of its best paths a teacher passes on.
_PAIR_CELLS = 4_000_000  # The most `rows * tags * tags` in a batch.


class TaggingTask(Task):
    """Results have `tokens`, `tags` and `entities`, and with `nbest` also `paths`.

    Attributes:
        hidden_marks: Punctuation that training never saw, which is kept from the model.
        splitting: How it splits long texts. None if it reads them whole.
    """

    name = "tagging"
    data_schema = TaggedSchema()
    head_hparam = "num_tags"
    predict_options = TaggingOptions
    has_step_labels = True
    schedule = Schedule(epochs=16)
    word_dropout = 0.15

    tags: list[str]
    scheme: Scheme
    partial: bool
    temperature: float = Field(1.0, gt=0)
    hidden_marks: str = ""
    splitting: SentenceSplitting | None = None

    @cached_property
    def tag_set(self) -> TagSet:
        return TagSet(self.tags, self.scheme)

    @property
    def labels(self) -> list[str]:
        return self.tags

    @classmethod
    def new_input(cls, corpus: Corpus, options: FeatureOptions) -> TextInput:
        sentences = [example.text for example in corpus.examples]
        return TextInput(corpus.tokenizer or tokenizer_for_tokens(options.tokenizer, sentences))

    @classmethod
    def labels_in(cls, example: Example) -> Sequence[str]:
        return example.answer

    @classmethod
    def counted_labels(cls, corpus: Corpus) -> Counter[str]:
        """Entities by their type, or plain tags."""
        if corpus.scheme in (None, "plain"):
            return super().counted_labels(corpus)
        return Counter(s.label for e in corpus.examples for s in spans(e.answer, corpus.scheme))

    @classmethod
    def show(cls, example: Example, tokens: Sequence[str]) -> str:
        pairs = zip(tokens[:30], example.answer, strict=False)
        more = " ..." * (len(tokens) > 30)
        return " ".join(f"{token[:40]}/{tag[:40]}" for token, tag in pairs) + more

    @classmethod
    def fit(cls, data: FittedData, options: TaskOptions) -> Self:
        corpus, sentences = data.corpus, data.parsed
        assert corpus.scheme is not None
        hidden = "" if corpus.scheme == "plain" else unseen_punctuation(sentences)
        return cls(
            tags=tags_of(corpus),
            scheme=corpus.scheme,
            partial=corpus.partial,
            hidden_marks=hidden,
            splitting=SentenceSplitting.fit(sentences),
        )

    def extended(self, data: FittedData, options: TaskOptions) -> Self:
        corpus, sentences = data.corpus, data.parsed
        return type(self)(
            tags=appended(self.tags, tags_of(corpus)),
            scheme=self.scheme,
            partial=corpus.partial,
            hidden_marks=unseen_punctuation(sentences) and self.hidden_marks,
            splitting=self.splitting and self.splitting.extended(sentences),
        )

    def hparams(self, model_input: Any, options: TaskOptions) -> dict[str, Any]:
        head: dict[str, Any] = {"num_tags": len(self.tags)}
        if options.constraints and self.scheme != "plain":
            head["constraints"] = self.tag_set.legal_moves
        if options.tag_weights:
            head["tag_weights"] = self.tag_set.weights(options.tag_weights)
        return head

    def check_model(self, model: Any) -> None:
        if not hasattr(model, "marginals"):
            name = model.recipe.name
            raise UserError(f"For tagging, the builder of {name} must return an rnnzoo.Tagger.")

    def batches(self, data: FittedData, options: TaskOptions, seed: int) -> Batches:
        # IOB1 tags cannot be concatenated, and a frozen encoder has read each sentence alone.
        can_join = self.scheme not in ("plain", "IOB1") and not data.input.is_precomputed
        splits_sentences = self.splitting and not self.splitting.groups
        run_ons = RunOnSentences.of(data.parsed) if can_join and splits_sentences else None
        plain, recase = super().batches(data, options, seed), data.options.recase or 0
        return TaggingBatches(**vars(plain), recase=recase, seed=seed, run_ons=run_ons)

    def targets(self, examples: Sequence[Example], sentences: Sentences) -> Targets:
        """Each step samples one of a teacher's paths, which teaches their distribution."""
        known = self.tag_set.ids.keys()
        choices = [
            [r for r in e.soft_labels if known >= set(r[0])] or [(e.answer, 1.0)] for e in examples
        ]
        labels = Rows([tags for each in choices for tags, _ in each])
        firsts = np.cumsum([0, *map(len, choices)])
        edges = np.cumsum([0, *(probability + 1e-6 for each in choices for _, probability in each)])
        if self.partial:
            table = np.array([self.tag_set.mask(alternatives(t)) for t in ["?", *labels.distinct]])
        else:
            table = labels.table(self.tag_set.ids.__getitem__)

        def batch(rows: np.ndarray, rng: Any) -> tuple[np.ndarray, Arrays]:
            paths = firsts[rows]
            if rng and len(labels.lengths) > len(examples):
                low, high = edges[paths], edges[firsts[rows + 1]]
                draws = low + (high - low) * rng.spawn(1)[0].random(len(rows))
                paths = np.minimum(np.searchsorted(edges, draws, "right"), firsts[rows + 1]) - 1
            return table[labels.padded(paths)], {}

        return Targets(batch)

    def pseudo_labelled(
        self, network: Network, raw: Sequence[Example], sentences: Sentences
    ) -> list[Example]:
        texts = list(map(as_written, sentences))
        results = self.results(network, texts, sentences, TaggingOptions(nbest=_SOFT_LABELS))
        examples = []
        for example, result in zip(raw, results, strict=True):
            likely = (path for path in result.paths if path.probability > 0.01)
            soft = tuple((tuple(path.tags), round(path.probability, 4)) for path in likely)
            examples.append(Example(tuple(result.tokens), tuple(result.tags), example.place, soft))
        return examples

    @property
    def objectives(self) -> dict[str, int]:
        names = "accuracy macro_f1" if self.scheme == "plain" else "f1 precision recall accuracy"
        return dict.fromkeys(names.split(), 1)

    def _is_partial(self, tag: str) -> bool:
        """Whether a gold tag is a partial label. In an entity scheme, its form alone shows it."""
        return (self.partial or self.scheme != "plain") and is_partial(tag)

    def with_own_labels(self, examples: list[Example]) -> tuple[list[Example], list[str]]:
        found = ((tag, e.place) for e in examples for tag in e.answer if not self._is_partial(tag))
        return examples, unseen_notes(examples, found, self.tag_set.ids)

    def _decode(
        self, network: Network, passages: Passages, forced: Forced | None = None
    ) -> Iterator[DecodedBatch]:
        for rows, outputs in network.outputs(passages.tokens, _PAIR_CELLS // len(self.tags) ** 2):
            batch = {number: passages.all[number] for number in rows.tolist()}
            yield DecodedBatch(batch, outputs, self.tag_set, self.temperature, forced or {})

    def _passages(
        self, network: Network, sentences: Sentences, forced: Forced | None = None
    ) -> Passages:
        """An input with forced tags keeps its punctuation, since the tags may be for that."""
        forced, cuts = forced or {}, {}

        def entities_in(excerpts: Sentences) -> list[list[Span]]:
            if self.scheme == "plain" or not excerpts:
                return [[] for _ in excerpts]
            whole = self.model_copy(update={"splitting": None})
            return [spans(tags, self.scheme) for tags in whole.answers(network, excerpts)]

        if self.splitting:
            cuts = self.splitting.cuts(sentences, entities_in, bool(self.hidden_marks))
        for row in forced.keys() & cuts.keys():
            cuts[row] = [cut for cut in cuts[row] if self.tag_set.may_cut(cut, forced[row])]
        hidden = {
            row: hidden_positions(tokens, self.hidden_marks)
            for row, tokens in enumerate(sentences if self.hidden_marks else ())
            if row not in forced
        }
        by_first_piece = (
            feature.covered_positions
            for feature in network.input.features
            if isinstance(feature, Pieces) and feature.pooling == "first"
        )
        return Passages(sentences, self.scheme, cuts, hidden, next(by_first_piece, None))

    def answers(self, network: Network, sentences: Sentences) -> list[Any]:
        passages = self._passages(network, sentences)
        batches = self._decode(network, passages)
        return passages.all_tags({n: tags for batch in batches for n, tags in batch.tags.items()})

    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        gold = [example.answer for example in examples]
        partial_tags = set(filter(self._is_partial, {tag for tags in gold for tag in tags}))
        if self.scheme != "plain":
            return entity_scores(gold, answers, self.scheme, partial=bool(partial_tags))
        pairs = [pair for pair in _tag_pairs(examples, answers) if pair[0] not in partial_tags]
        return label_scores([tag for tag, _ in pairs], [tag for _, tag in pairs])

    def calibrated(self, network: Network, dev: Sequence[Example], sentences: Sentences) -> Self:
        if self.scheme == "plain":
            return self
        complete = [n for n, e in enumerate(dev) if not any(map(self._is_partial, e.answer))][:5000]
        gold = [set(spans(dev[row].answer, self.scheme)) for row in complete]
        passages = self._passages(network, [sentences[row] for row in complete])
        batches = list(self._decode(network, passages))
        correct = [span in gold[row] for batch in batches for row, span in batch.entities()]

        def probs_at(temperature: float) -> np.ndarray:
            probs = [batch.entity_probabilities(batch.chain_at(temperature)) for batch in batches]
            return np.concatenate(probs)

        return self.model_copy(update={"temperature": best_temperature(probs_at, correct)})

    def chunk_size(self, options: TaggingOptions) -> int:
        return min(super().chunk_size(options), CHUNK_NUMBERS // (20 * options.nbest or 1))

    def results(
        self, network: Network, texts: Sequence[Text], sentences: Sentences, options: TaggingOptions
    ) -> list[Result]:
        if options.threshold and self.scheme == "plain":
            raise UserError("threshold applies to entities, and this model's tags mark none.")
        forced = {
            row: masks
            for row, tokens in enumerate(sentences if options.allowed else ())
            if (masks := options.forced_tags(row, len(tokens), self.tag_set))
        }
        passages = self._passages(network, sentences, forced)
        tags, entities, paths = {}, defaultdict(list), {}
        for batch in self._decode(network, passages, forced):
            tags.update(batch.tags)
            for at, number in enumerate(batch.tags):
                if (read := batch.passages[at].tokens) and batch.ids[at, 0] < 0:
                    raise UserError(f"allowed leaves no legal tags for {shown(list(read))}.")
                if options.nbest:
                    found = batch.chain.best_paths(at, options.nbest)
                    paths[number] = [(self.tag_set.names(path), log) for path, log in found]
            probabilities = batch.entity_probabilities(batch.chain)
            for (row, span), probability in zip(batch.entities(), probabilities, strict=True):
                if probability >= options.threshold:
                    entities[row].append((span, probability))
        results = []
        for row, (text, row_tags) in enumerate(zip(texts, passages.all_tags(tags), strict=True)):
            tokens, spans_found = list(as_written(sentences[row])), sorted(entities[row])
            located = _located(joined(text), tokens, spans_found) if spans_found else []
            results.append(Result(tokens=tokens, tags=row_tags, entities=located))
            if options.nbest:
                results[-1]["paths"] = [
                    Result(tags=path, probability=float(np.exp(log)), log_probability=log)
                    for path, log in passages.best_paths(row, paths, options.nbest)
                ]
        return results

    def review(
        self, network: Network, examples: Sequence[Example], sentences: Sentences
    ) -> Reviewed:
        """An example is ranked by the highest marginal probability among its wrong tags."""
        passages, found = self._passages(network, sentences), {}
        marginals = [np.zeros(len(tokens)) for tokens in sentences]
        for batch in self._decode(network, passages):
            found.update(batch.tags)
            probs = batch.chain.tag_probabilities(batch.ids)
            for passage, values in zip(batch.passages, probs, strict=True):
                marginals[passage.row][list(passage.starts)] = values[: len(passage.tokens)]
        answers = passages.all_tags(found)
        mistakes = []
        for example, tags, marginal in zip(examples, answers, marginals, strict=True):
            if wrong := self._wrong_positions(example.answer, tags):
                gold, predicted = self._describe(example.text, example.answer, tags)
                highest = float(marginal[list(wrong)].max())
                mistakes.append(Mistake(highest, example, gold, predicted, tags))
        return answers, mistakes

    def masked(self, mistake: Mistake) -> tuple[str, str, str]:
        tokens = masked_tokens(mistake.example.text)
        gold, predicted = self._describe(tokens, mistake.example.answer, mistake.tags)
        return joined(tokens), gold, predicted

    def _wrong_positions(self, gold: Sequence[str], predicted: Sequence[str]) -> set[int]:
        pairs = enumerate(zip(gold, predicted, strict=True))
        return {at for at, (label, tag) in pairs if label != tag and not self._allows(label, tag)}

    def _allows(self, label: str, tag: str) -> bool:
        return self._is_partial(label) and tag in (alternatives(label) or [tag])

    def _describe(self, tokens: Text, gold: Sequence[str], predicted: Any) -> Iterator[str]:
        """For each of the two, its entities where they disagree, or its plain tags there."""
        wrong = self._wrong_positions(gold, predicted)
        for tags in (gold, predicted):
            found = [(n, n + 1, tags[n]) for n in sorted(wrong)]
            if self.scheme != "plain":
                found = [s for s in spans(tags, self.scheme) if wrong.intersection(range(*s[:2]))]
            yield ", ".join(f"{' '.join(tokens[a:b])}/{label}" for a, b, label in found) or "(none)"

    def grids(
        self, network: Network, dev: Sequence[Example], sentences: Sentences, answers: Sequence[Any]
    ) -> Iterator[Grid]:
        yield (confused := confusion(_tag_pairs(dev, answers)))
        _, outputs = next(network.outputs(sentences[:1]))
        if "emissions" in outputs:
            few = len(self.tags) <= MAX_SIDE
            ids = [number for number, tag in enumerate(self.tags) if few or tag in confused.rows]
            scores, names = outputs["transitions"][np.ix_(ids, ids)], self.tag_set.names(ids)
            legal_scores = np.where(scores > FORBIDDEN, scores, np.nan)
            yield Grid("transitions", legal_scores, names, names, ("from", "to"))


def _tag_pairs(examples: Sequence[Example], answers: Sequence[Any]) -> Iterator[tuple[str, str]]:
    for example, answer in zip(examples, answers, strict=True):
        yield from zip(example.answer, answer, strict=True)


def _located(text: str, tokens: list[str], found: list[tuple[Span, float]]) -> list[Result]:
    """Add the entities' character offsets. The tokens are substrings of the text, in order."""
    offsets, entities = token_offsets(text, tokens[: found[-1][0].end]), []
    for (first, after, label), probability in found:
        start, end = offsets[first][0], offsets[after - 1][1]
        entity = Result(text=text[start:end], label=label, start=start, end=end)
        entity.update(token_start=first, token_end=after, probability=probability)
        entities.append(entity)
    return entities
