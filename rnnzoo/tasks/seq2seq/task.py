"""Sequence to sequence: an output text for each source text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, Field

from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.schemas.paired import PairedSchema
from rnnzoo.draws import draws_of, row_seeds
from rnnzoo.errors import UserError
from rnnzoo.features.base import Arrays, Sentences
from rnnzoo.features.batching import Rows
from rnnzoo.features.options import FeatureOptions
from rnnzoo.features.text import TextInput
from rnnzoo.features.vocabulary import UNKNOWN, by_frequency, sentence_counts
from rnnzoo.features.words import words_of
from rnnzoo.scoring.sequences import sequence_scores
from rnnzoo.target_lengths import MAX_TARGET_TOKENS, SPARE_TOKENS, USUAL_GROWTH, length_limits
from rnnzoo.tasks.base import FittedData, Mistake, Schedule, Task, Text, appended, joined
from rnnzoo.tasks.batches import Augmentations, Batches, Targets
from rnnzoo.tasks.network import BATCH_ROWS, DivergedError, Network
from rnnzoo.tasks.options import MAX_PIPELINE_BEAM_SIZE, TaskOptions
from rnnzoo.tasks.results import Result
from rnnzoo.tasks.seq2seq.options import Seq2SeqOptions
from rnnzoo.tasks.seq2seq.renaming import RENAMED_SHARE, RenamedBatches, renamed
from rnnzoo.tasks.seq2seq.respelling import keeps_spellings, respelled, written_forms
from rnnzoo.tasks.seq2seq.sizes import defaults_for
from rnnzoo.tasks.views import MAX_SIDE, Grid
from rnnzoo.text.identifiers import masked, masked_parts, masked_tokens
from rnnzoo.text.spacing import Sentence, as_written
from rnnzoo.text.tokenizers import Tokenizer, kind_for_sequences, tokenizer_for_sequences

START, END, FIRST_TARGET = 2, 3, 4
MAX_PAIR_CELLS = 10_000_000
"""The most `source tokens * target tokens` in a training pair. Attention needs as many weights."""

_ATTENTION_MAPS = 3


class BeamSettings(BaseModel):
    """The beam search's settings. `rnnzoo.target_lengths` says what `growth` is."""

    beam_size: int = Field(ge=1, le=MAX_PIPELINE_BEAM_SIZE)
    length_penalty: float
    growth: float = Field(gt=0)


class Seq2SeqTask(Task):
    """Results have `source`, `text`, its log probability as `score`, `truncated` and `unknown`.

    A target word that only one training example contains is split into characters: the first is
    one of `words`, and the others are `endings`, which attach to the token before them. With a
    copy mechanism (`copies`), the ids after those point to source positions. The model reads the
    source normalised, and with `respells` a copied name or number gets its original spelling back.
    """

    name = "seq2seq"
    data_schema = PairedSchema()
    head_hparam = "target_vocab_size"
    objectives: ClassVar = {"chrf": 1, "bleu": 1, "exact_match": 1, "token_error_rate": -1}
    predict_options = Seq2SeqOptions
    echo = "source"
    severity_name = "difference"
    schedule = Schedule(epochs=40, min_steps=2000)
    word_dropout = 0.0

    target_tokenizer: dict[str, Any]
    words: list[str] = Field(alias="targets")
    endings: list[str] = []
    decoding: BeamSettings = Field(alias="search")
    copies: bool = False
    respells: bool = False

    @cached_property
    def output_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_json(self.target_tokenizer)

    @cached_property
    def _ids(self) -> tuple[dict[str, int], dict[str, int]]:
        words = {word: number for number, word in enumerate(self.words, FIRST_TARGET)}
        return words, {x: n for n, x in enumerate(self.endings, FIRST_TARGET + len(self.words))}

    @property
    def _size(self) -> int:
        return FIRST_TARGET + len(self.words) + len(self.endings)

    def _copied(self, source: Sequence[str]) -> list[str]:
        """The source's tokens as target tokens, if the model can copy."""
        space = " " * self.output_tokenizer.starts_words_with_spaces
        return [space + token for token in source] if self.copies else []

    def _encoded(self, text: str, source: Sequence[str]) -> list[int]:
        (words, endings), ids = self._ids, list[int]()
        tokens, copies = self.output_tokenizer.split(text), self._copied(source)
        for number, token in enumerate(tokens):
            if token not in words and token in copies:
                ids.append(self._size + _copy_position(tokens, number, copies))
                continue
            first, rest = (token, "") if token in words else _split_first_letter(token)
            ids += [words.get(first, UNKNOWN), *(endings.get(letter, UNKNOWN) for letter in rest)]
        return ids

    def _decoded(self, ids: Sequence[int], source: Sequence[str]) -> str:
        tokens: list[str] = []
        for number in ids:
            if number >= self._size:
                tokens += self._copied([source[number - self._size]])
            elif (ending := number - FIRST_TARGET - len(self.words)) >= 0:
                tokens[-1:] = ["".join(tokens[-1:]) + self.endings[ending]]
            elif number >= FIRST_TARGET:
                tokens.append(self.words[number - FIRST_TARGET])
        text = self.output_tokenizer.join(tokens)
        return respelled(text, _original_text(source)) if self.respells else text

    @classmethod
    def new_input(cls, corpus: Corpus, options: FeatureOptions) -> TextInput:
        kind = kind_for_sequences(options.tokenizer, (e.text for e in corpus.examples))
        return TextInput(tokenizer_for_sequences(kind, _pairs(corpus), False))

    @classmethod
    def fit(cls, data: FittedData, options: TaskOptions) -> Self:
        corpus, source_tokenizer = data.corpus, data.input.tokenizer
        kind = kind_for_sequences(options.target_tokenizer, (e.answer for e in corpus.examples))
        if source_tokenizer.kind == kind == "subword":
            tokenizer = source_tokenizer.normalising("never")
        else:
            tokenizer = tokenizer_for_sequences(kind, _pairs(corpus), True)
        copies = source_tokenizer.kind == kind if options.copying is None else options.copying
        respells = copies and keeps_spellings(_pairs(corpus))
        task = cls._fit_targets(tokenizer, data, options)
        return task.model_copy(update={"copies": copies, "respells": respells})

    def extended(self, data: FittedData, options: TaskOptions) -> Self:
        new = self._fit_targets(self.output_tokenizer, data, options)
        growth = max(self.decoding.growth, new.decoding.growth)
        return type(self)(
            target_tokenizer=self.target_tokenizer,
            targets=appended(self.words, new.words),
            endings=appended(self.endings, new.endings),
            search=new.decoding.model_copy(update={"growth": growth}),
            copies=self.copies,
            respells=self.respells,
        )

    def new_ids_of(self, earlier: Any) -> np.ndarray:
        """The new id of each target id from before fine-tuning. New words shift the endings."""
        endings = FIRST_TARGET + len(self.words) + np.arange(len(earlier.endings))
        return np.concatenate([np.arange(FIRST_TARGET + len(earlier.words)), endings])

    @classmethod
    def _fit_targets(cls, tokenizer: Tokenizer, data: FittedData, options: TaskOptions) -> Self:
        targets = [tokenizer.split(example.answer) for example in data.corpus.examples]
        num_examples = sentence_counts(targets, str.strip)
        min_count = 1 if tokenizer.kind == "subword" else 2
        rare = {t for each in targets for t in each if num_examples[t.strip()] < min_count}
        parts = [[_split_first_letter(t) if t in rare else (t, "") for t in ts] for ts in targets]
        words = Counter(first for first, _ in chain.from_iterable(parts))
        endings = sorted({letter for _, rest in chain.from_iterable(parts) for letter in rest})
        # The length limit leaves room for the training pair with the highest length ratio.
        sizes = [sum(1 + len(rest) for _, rest in each) for each in parts]
        pairs = zip(data.parsed, sizes, strict=True)
        growth = max((size - SPARE_TOKENS) / max(len(source), 1) for source, size in pairs)
        search = options.model_dump(include={"beam_size", "length_penalty"})
        return cls(
            target_tokenizer=tokenizer.to_json(),
            targets=by_frequency(words),
            endings=endings,
            search=BeamSettings(**search, growth=max(USUAL_GROWTH, 1.25 * growth)),
        )

    def hparams(self, model_input: TextInput, options: TaskOptions) -> dict[str, Any]:
        copying = {"copy_ids": self._copy_ids(model_input)} if self.copies else {}
        return {"target_vocab_size": self._size} | copying

    def _copy_ids(self, model_input: TextInput) -> np.ndarray:
        sources = words_of(model_input.features)
        table = np.zeros(len(sources.vocabulary), "int32")
        # In lower case, several tokens share a source id. Only its position tells them apart.
        for word, number in () if sources.lowercase else self._ids[0].items():
            token = word.removeprefix(" " * self.output_tokenizer.starts_words_with_spaces)
            if token in sources.vocabulary and self._copied([token]) == [word]:
                table[sources.vocabulary.id_of(token)] = number
        return table

    def defaults(self, count: int, takes: Callable[[str], bool]) -> dict[str, Any]:
        return defaults_for(
            count, self.output_tokenizer.kind in ("subword", "word"), takes("attention")
        )

    def batches(self, data: FittedData, options: TaskOptions, seed: int) -> Batches:
        plain, examples = super().batches(data, options, seed), data.corpus.examples
        can_spell_any_name = data.input.tokenizer.kind == "subword"
        if not (self.copies and can_spell_any_name and (pairs := list(renamed(examples, seed)))):
            return plain
        originals, copies = zip(*pairs, strict=True)
        sentences = [*data.parsed, *data.input.parse_all(copies)]
        targets = self.targets([*examples, *copies], sentences)
        augmentations = Augmentations(len(examples), originals, RENAMED_SHARE)
        return RenamedBatches(data.input, sentences, targets, plain.weights, augmentations)

    def targets(self, examples: Sequence[Example], sentences: Sentences) -> Targets:
        encoded = [self._encoded(e.answer, s) for e, s in zip(examples, sentences, strict=True)]
        for example, source, ids in zip(examples, sentences, encoded, strict=True):
            if len(ids) > MAX_TARGET_TOKENS or len(source) * len(ids) > MAX_PAIR_CELLS:
                raise UserError(
                    f"{example.place}: a target may have {MAX_TARGET_TOKENS:,} tokens, and source "
                    f"tokens times target tokens has a limit of {MAX_PAIR_CELLS:,}. Split the pair."
                )
        targets = Rows(encoded)
        table = targets.table(int)

        def batch(rows: np.ndarray, _: Any) -> tuple[np.ndarray, Arrays]:
            wanted = table[targets.padded(rows, extra=1)]
            given = np.insert(wanted[:, :-1], 0, START, axis=1)
            wanted[np.arange(len(rows)), targets.lengths[rows]] = END
            return wanted, {"target_in": given}

        return Targets(batch, targets.lengths + 1)

    def answers(
        self, network: Network, sentences: Sentences, beam_size: int | None = None
    ) -> list[Any]:
        keys = [(_original_text(source), *source) for source in sentences]
        distinct = dict(zip(keys, sentences, strict=True))
        sources = list(distinct.values())
        results = self.results(network, sources, sources, Seq2SeqOptions(beam_size=beam_size))
        texts = {key: result.text for key, result in zip(distinct, results, strict=True)}
        return [texts[key] for key in keys]

    def dev_answers(
        self, network: Network, dev: Sequence[Example], sentences: Sentences
    ) -> list[Any]:
        return self.answers(network, sentences, beam_size=1)

    def score(self, examples: Sequence[Example], answers: Sequence[Any]) -> dict[str, Any]:
        """A source that repeats is scored once, with all its targets as references."""
        references = defaultdict(list)
        for example in examples:
            references[example.text].append(example.answer)
        outputs = {example.text: answer for example, answer in zip(examples, answers, strict=True)}
        tokenizer = (
            Tokenizer("word") if self.output_tokenizer.kind == "subword" else self.output_tokenizer
        )
        return sequence_scores(list(references.values()), list(outputs.values()), tokenizer.split)

    def chunk_size(self, options: Seq2SeqOptions) -> int:
        return super().chunk_size(options) // (options.nbest or 1)

    def results(
        self, network: Network, texts: Sequence[Text], sentences: Sentences, options: Seq2SeqOptions
    ) -> list[Result]:
        beam_size = max(options.beam_size or self.decoding.beam_size, options.nbest)
        lengths = np.array([len(sentence) for sentence in sentences], "float32")
        limits = length_limits(np, lengths, self.decoding.growth)
        limits = np.where(lengths > 0, options.max_length or limits, 0).astype("int32")
        search = {"beam_size": beam_size, "length_penalty": self.decoding.length_penalty}
        if samples := options.temperature is not None:
            seeds = row_seeds(options.seed, map(list, sentences), options.first_row)
            search, beam_size = {"temperature": options.temperature or 0.0}, 1

        def more_inputs(rows: np.ndarray) -> Arrays:
            arrays = {name: np.array(value) for name, value in search.items()}
            if samples:
                arrays["draws"] = draws_of((seeds[row] for row in rows), limits[rows].max())
            return arrays | {"limits": limits[rows]}

        results: list[Any] = [None] * len(texts)
        id_of = words_of(network.input.features).id_of
        for rows, outputs in network.outputs(sentences, BATCH_ROWS // beam_size, more_inputs):
            beam_ids, beam_scores = outputs["beam_ids"], outputs["beam_scores"]
            if np.isnan(beam_scores).any():
                raise DivergedError
            for row, ids, scores in zip(rows, beam_ids, beam_scores, strict=True):
                source = sentences[row]
                unknown = [token for token in dict.fromkeys(source) if id_of(token) == UNKNOWN]
                forms = written_forms(_original_text(source)) if unknown else {}
                results[row] = Result(
                    source=joined(texts[row]),
                    text=self._decoded(ids[0].tolist(), source),
                    score=float(scores[0]),
                    truncated=bool(0 < limits[row] == np.count_nonzero(ids[0])),
                    unknown=[forms.get(token, token) for token in unknown],
                )
                if options.nbest:
                    alternatives = self._alternatives(ids, scores, source)
                    results[row]["alternatives"] = alternatives[: options.nbest]
        return results

    def _alternatives(self, ids: Any, scores: np.ndarray, source: Sequence[str]) -> list[Result]:
        """The best hypothesis, and then the beam's other distinct texts by their scores."""
        found: dict[str, float] = {}
        for place in (0, *np.argsort(-scores, kind="stable")):
            if np.isfinite(scores[place]):
                found.setdefault(self._decoded(ids[place].tolist(), source), float(scores[place]))
        return [Result(text=text, score=score) for text, score in found.items()]

    def attention(
        self, network: Network, source: Sequence[str], output: str
    ) -> tuple[list[str], np.ndarray | None]:
        """The pieces of `output`, and its `(output, source)` weights if the model has attention."""
        ids = self._encoded(output, source)
        given = {"target_in": np.array([[START, *ids]], "int32")}
        weights = next(network.outputs([source], more_inputs=lambda _: given))[1].get("attention")
        shown = None if weights is None else weights[0, : len(ids), : len(source)]
        entries = [*[""] * FIRST_TARGET, *self.words, *self.endings, *self._copied(source)]
        return [entries[number] for number in ids], shown

    def mistake(self, example: Example, answer: str) -> Mistake | None:
        distance = 1 - SequenceMatcher(None, example.answer[:300], answer[:300]).ratio()
        return Mistake(distance, example, example.answer, answer) if distance else None

    def masked(self, mistake: Mistake) -> tuple[str, str, str]:
        source = f"{joined(mistake.example.text)}\n{mistake.gold}"
        answers = masked(mistake.gold, source), masked(mistake.predicted, source)
        return super().masked(mistake)[0], *answers

    def grids(
        self, network: Network, dev: Sequence[Example], sentences: Sentences, answers: Sequence[Any]
    ) -> Iterator[Grid]:
        pairs = [
            (source, answer)
            for source, answer in zip(sentences, answers, strict=True)
            if 0 < len(source) <= MAX_SIDE and 0 < len(self._encoded(answer, source)) <= MAX_SIDE
        ]
        pairs.sort(key=lambda pair: len(pair[0]))
        for number in range(1, min(_ATTENTION_MAPS, len(pairs)) + 1):
            source, answer = pairs[number * len(pairs) // (_ATTENTION_MAPS + 1)]
            pieces, weights = self.attention(network, source, answer)
            if weights is not None:
                rows = masked_parts(pieces, f"{answer}\n{_original_text(source) or joined(source)}")
                columns = masked_tokens(source)
                yield Grid(f"attention/{number}", weights, rows, columns, ("output", "source"))


def _pairs(corpus: Corpus) -> list[tuple[str, str]]:
    return [(joined(example.text), example.answer) for example in corpus.examples]


def _original_text(source: Sequence[str]) -> str:
    """The source as the user wrote it. Empty if its tokens are not normalised."""
    return (source.text or joined(as_written(source))) if isinstance(source, Sentence) else ""


def _copy_position(tokens: Sequence[str], number: int, source: Sequence[str]) -> int:
    """Of the source positions that have this token, the one whose context matches best."""

    def shared(place: int) -> int:
        steps = range(-min(number, place, 8), min(len(tokens) - number, len(source) - place, 8))
        return sum(tokens[number + step] == source[place + step] for step in steps)

    return max((n for n, token in enumerate(source) if token == tokens[number]), key=shared)


def _split_first_letter(token: str) -> tuple[str, str]:
    """A token's first letter, with any space before it, and its other letters."""
    cut = 2 if token.startswith(" ") else 1
    return token[:cut], token[cut:]
