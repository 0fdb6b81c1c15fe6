"""The schema for sequence tagging: one token a row, one sentence a row, or a text with spans."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from sys import intern

from rnnzoo.data.answers import spans
from rnnzoo.data.answers.offsets import detect_offset_unit
from rnnzoo.data.answers.spans import holds_spans
from rnnzoo.data.answers.unfinished import refuse_unlabelled_tail
from rnnzoo.data.examples import Corpus, Example
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.schemas import token_rows
from rnnzoo.data.schemas.base import ReadContext, Schema
from rnnzoo.data.schemas.tags import normalise_tags
from rnnzoo.data.tables.choosing import Cells, Chosen
from rnnzoo.data.tables.columns import Columns
from rnnzoo.data.tables.roles import Choice, Role, plain_name
from rnnzoo.data.tables.table import Row
from rnnzoo.data.tables.values import is_list, items_of, preview, scalar, whole_number
from rnnzoo.errors import UserError, shown
from rnnzoo.text.schemes import alternatives, standard_spelling
from rnnzoo.text.spacing import TokensOfText
from rnnzoo.text.tokenizers import tokenizer_for_spans

_ENTITY_NAMES = "ner ner_tag ner_tags bio iob iob2 slots"


def holds_entity_tags(texts: Sequence[str]) -> bool:
    """Tell whether nearly all of a column's values are entity tags, `O` or partial labels."""
    tags = [tag for text in texts for part in text.split() for tag in alternatives(part) or ()]
    sure = any(tag == "O" or len(tag) > 1 for tag in tags if standard_spelling(tag))
    return sure and sum(bool(standard_spelling(tag)) for tag in tags) >= 0.8 * len(tags)


def marks_entities(columns: Columns, index: int) -> bool:
    """Whether a column has spans or entity tags. Labels like `e-mail` have no `O` or `B-`."""
    texts = columns.texts[index]
    has_outside = any(tag == "O" or tag[:2] == "B-" for text in texts for tag in text.split())
    return holds_spans(columns.values[index]) or has_outside and holds_entity_tags(texts)


class TaggedSchema(Schema):
    task = "tagging"
    input = Role("token_column", ("token tokens word words form", "text sentence", "data content"))
    answer = Role(
        "tag_column",
        (
            f"tag tags {_ENTITY_NAMES}",
            "spans entities",
            "label labels entity",
            "upos",
            "pos pos_tag pos_tags",
        ),
    )
    more_settings = ("sentence_column", "tag_names", "empty_spans", "partial_labels", "scheme")
    names_setting = "tag_names"
    answer_file = "seq.out"
    has_token_rows = True

    def holds_answers(self, columns: Columns, index: int) -> bool:
        is_empty = not any(columns.texts[index])
        return columns.table.task == self.task or is_empty or marks_entities(columns, index)

    def by_names(self, columns: Columns, choice: Choice, taken: set[int]) -> Choice:
        """Prefer a column of spans. They count characters, so also prefer raw text to tokens."""
        text, answer = super().by_names(columns, choice, taken)
        free = [index for index in range(columns.width) if index not in taken]
        marked = [index for index in free if holds_spans(columns.values[index])]
        tags_line_up = None not in (text, answer) and is_list(columns.values[text or 0][0])
        if choice[1] is None and len(marked) == 1 and not (tags_line_up and answer not in marked):
            answer = marked[0]
        if choice[0] is None and answer is not None and holds_spans(columns.values[answer]):
            text = next(iter(Role("", self.input.names[1:]).find(columns.names or [])), text)
        return text, answer

    def by_values(self, columns: Columns, free: list[int], choice: Choice) -> Choice:
        """Tokens are the first free column, and tags the last outermost layer of entity tags."""
        (text, answer), texts = choice, columns.texts
        if len(free) > choice.count(None):
            ids = token_rows.sentence_id_columns(columns.names)
            free = [i for i in free if i not in ids and not (i == 0 and _are_numbers(texts[i]))]
        layers = entities = [index for index in free if holds_entity_tags(texts[index])]
        if answer is None and entities:
            entities = [index for index in entities if set(texts[index]) != {"O"}] or [*layers]
            answer = entities.pop()
            while entities and _is_inner_layer(texts[answer], texts[entities[-1]]):
                answer = entities.pop()
            free = [index for index in free if index != answer]
        if text is None and free:
            text, *free = sorted(free, key=lambda i: (_are_numbers(texts[i]), i in layers))
        if len(free) > 1:
            free = [index for index in free if len(set(texts[index])) > 1]
        return text, free[0] if answer is None and len(free) == 1 else answer

    def examples(
        self, rows: Iterable[Row], chosen: Chosen, reading: ReadContext
    ) -> Iterator[Example]:
        columns, (text, *_), (answer,) = chosen.columns, chosen.input, chosen.answer
        values = columns.values[answer]
        _refuse_numbered_entities(columns, answer, reading)
        ids = chosen.indices.get("sentence_column")
        is_raw = not any(map(is_list, columns.values[text]))
        if holds_spans(values) or is_raw and all(is_list(v) and not len(v) for v in values):
            export = columns.table.export
            return _from_spans(chosen.cells(rows), bool(export and export.counts_utf16), reading)
        if "empty_spans" in reading.explicit_settings:
            raise UserError(f"`empty_spans` does not apply to {reading.name}. Remove it.")
        if not ids and _has_sentence_rows(columns, text, answer, reading):
            return _from_sentence_rows(chosen.cells(rows), reading)
        ids = ids or [
            index for index in token_rows.sentence_id_columns(columns.names) if index != text
        ]
        rows = token_rows.with_breaks(rows, columns, ids, numbered=text > 0)
        found = list(token_rows.sentences(chosen.cells(rows), reading))
        _check_sentence_breaks(found, reading)
        return iter(found)

    def finalise(self, corpus: Corpus, reading: ReadContext) -> Corpus:
        return normalise_tags(corpus, reading)


def _has_sentence_rows(columns: Columns, text: int, answer: int, reading: ReadContext) -> bool:
    """Whether a row is a sentence. A tag like `B-creative work` has a space, but not its token."""
    if columns.table.format == "parallel" or any(map(is_list, columns.values[answer])):
        return True
    pairs = zip(columns.texts[text], columns.texts[answer], strict=True)
    spaced = [" " in tokens for tokens, tags in pairs if " " in tags]
    if spaced or columns.table.is_grid or columns.names:
        return sum(spaced) > len(spaced) / 2
    # Pairs of single words are too few sentences to train on, but may be some to score.
    has_breaks = not all(cells for _, cells in columns.table.rows.head)
    return not (reading.is_training or has_breaks or columns.width > 2)


def _check_sentence_breaks(examples: list[Example], reading: ReadContext) -> None:
    """A file that is one long sentence has lost its breaks, or marks them in an unknown way."""
    if len(examples) == 1 and len(examples[0].text) > 1:
        problem = (
            f"{reading.name} has no sentence breaks, so its {len(examples[0].text):,} tokens are "
            "one sentence."
        )
        if reading.is_training and reading.is_only_file:
            raise UserError(
                f"{problem} Put an empty line after each sentence, or set `sentence_column`. If "
                "each line is an example, put a tab between the input and its answer."
            )
        reading.report.note(problem)


def _from_sentence_rows(rows: Iterable[Cells | None], reading: ReadContext) -> Iterator[Example]:
    for text, answer, place in filter(None, rows):
        tokens = items_of(text, place)
        tags = [reading.names(tag.strip(), place) for tag in items_of(answer, place)]
        if len(tokens) != len(tags) and isinstance(text, str):
            tokens = text.split()
        if len(tokens) != len(tags):
            raise UserError(
                f"{place}: found {len(tokens):,} tokens but {len(tags):,} tags. Give one tag for "
                "each token."
            )
        if not all(tokens) or not all(tags):
            what, items = ("tag", tags) if all(tokens) else ("token", tokens)
            raise UserError(
                f"{place}: {what} {items.index('') + 1} is empty. Fill it in or remove it."
            )
        yield from _example(tokens, tags, place, reading)


def _from_spans(
    rows: Iterable[Cells | None], expects_utf16: bool, reading: ReadContext
) -> Iterator[Example]:
    tokenizer = reading.tokenizer = reading.tokenizer or tokenizer_for_spans("auto")
    reading.has_spans, report = True, reading.report
    texts = []
    for text, cell, place in filter(None, rows):
        if not is_list(cell) and preview(cell):
            raise UserError(f"{place}: expected a list of spans, but found {shown(cell)}.")
        if not is_list(cell) or not len(cell) and reading.options.empty_spans == "skip":
            report.skip("texts that nobody has labelled", place)
        else:
            marked = spans.annotated_text(scalar(text, place), cell, place, reading.names)
            texts.append((marked, place))
    unit = detect_offset_unit((marked for marked, _ in texts), expects_utf16)
    examples: list[Example] = []
    for marked, place in texts:
        tokens, tags = spans.tokens_and_tags(marked, unit, place, tokenizer, report)
        for example in _example(tokens, tags, place, reading):
            cut = TokensOfText(example.text)
            cut.text = marked.text
            examples.append(replace(example, text=cut))
    spans.refuse_shifted_spans(sum(t[0] == "B" for e in examples for t in e.answer), report)
    are_empty = [set(example.answer) == {"O"} for example in examples]
    if reading.options.empty_spans is None and any(are_empty):
        refuse_unlabelled_tail(examples, are_empty, "span")
        reading.note(
            f"took texts without spans ({sum(are_empty):,}) to have no entities. "
            "If they are yet to be labelled, set `empty_spans` to skip."
        )
    return iter(examples)


def _example(
    tokens: list[str], tags: list[str], place: str, reading: ReadContext
) -> Iterator[Example]:
    if len(tokens) > MAX_TOKENS:
        raise token_rows.too_many_tokens(place)
    if tokens:
        yield Example(tuple(map(intern, tokens)), tuple(map(intern, tags)), place)
    else:
        reading.report.skip("examples with an empty text", place)


def _refuse_numbered_entities(columns: Columns, answer: int, reading: ReadContext) -> None:
    name = columns.names[answer] if columns.names else ""
    is_explained = reading.names or reading.options.scheme == "plain"
    if is_explained or not _are_numbers(columns.texts[answer]):
        return
    ask = "Set `tag_names` to what they stand for, in order, as in [O, B-PER, I-PER]"
    if plain_name(name) in _ENTITY_NAMES.split():
        raise UserError(
            f"{reading.name}: the tags in {shown(name)} are numbers, which mark no entities. "
            f"{ask}, or set `scheme` to plain."
        )
    reading.note(f"the tags are numbers. {ask}, if they mark entities.")


def _are_numbers(texts: Sequence[str]) -> bool:
    parts = [part for text in texts for part in text.replace("-", " ").split()]
    return bool(parts) and all(
        whole_number(part) is not None or part[:1].isdigit() and "." in part for part in parts
    )


def _is_inner_layer(inner: Sequence[str], outer: Sequence[str]) -> bool:
    """Whether `inner` holds the entities that are nested in those of `outer`.

    Nested entities are sparser, and repeat the outer types or lie within the outer entities.
    Entities also lie within noun phrases, but a column of NP chunks is no layer of entities.
    """
    inner_types, outer_types = ({tag[2:] for tag in tags} - {""} for tags in (inner, outer))
    is_within = all(a == "O" or b != "O" for a, b in zip(inner, outer, strict=True))
    is_nested = bool(inner_types & outer_types) or is_within and "NP" not in outer_types
    return is_nested and inner.count("O") > outer.count("O")
