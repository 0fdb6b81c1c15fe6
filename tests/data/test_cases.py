"""Each file in `cases/` gives the right examples, or a message with the true cause."""

import csv
from pathlib import Path

import pytest

from rnnzoo.errors import UserError
from rnnzoo.text.tokenizers import kind_for_sequences
from tests.support import contents, read

CASES = Path(__file__).parent / "cases"
FIRST = (("Mira", "went", "to", "Oslo", "."), ("B-PER", "O", "O", "B-LOC", "O"))


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("list_cells.csv", 12),
        ("bare_entity_tags.conll", 12),
        ("sentence_number.csv", 12),
        ("comment_with_tabs.tsv", 12),
        ("offsets.jsonl", 2),
    ],
)
def test_entities(name, count):
    corpus = read(CASES / name)
    assert (corpus.scheme, len(corpus.examples), contents(corpus)[0]) == ("IOB2", count, FIRST)


def test_token_rows_in_memory():
    with (CASES / "sentence_number.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    wanted = contents(read(CASES / "sentence_number.csv"))
    assert contents(read(rows)) == wanted
    triples = [tuple(row.values()) for row in rows]
    assert contents(read(triples, sentence_column=1)) == wanted
    for ungrouped in (triples, [triple[1:] for triple in triples]):
        with pytest.raises(UserError, match="no sentence breaks"):
            read(ungrouped)


def test_numbered_tags():
    for names in (["O", "B-PER", "I-PER"], "O, B-PER,I-PER", {"O": 0, "B-PER": 1, "I-PER": 2}):
        corpus = read(CASES / "integer_tags.jsonl", tag_names=names)
        assert corpus.examples[0].answer == ("B-PER", "I-PER", "O")
    assert read(CASES / "integer_tags.jsonl", scheme="plain").examples[0].answer == ("1", "2", "0")
    with pytest.raises(UserError, match="jsonl:1: `tag_names` has 2 names, and none for 2"):
        read(CASES / "integer_tags.jsonl", tag_names=["O", "B-PER"])


def test_plain_opts_out_of_bare_entities():
    assert read(CASES / "bare_entity_tags.conll", scheme="plain").examples[0].answer[0] == "PER"


@pytest.mark.parametrize(
    ("name", "options", "count", "labels"),
    [
        ("hyphened_labels.csv", {}, 8, {"e-mail", "e-commerce", "e-book"}),
        ("two_word_labels.csv", {}, 5, {"card issue", "refund issue"}),
        ("float_labels.csv", {}, 12, {"0", "1"}),
        ("joined_files.csv", {}, 8, {"a", "b"}),
        ("comma_labels.tsv", {"multi_label": False}, 12, {"1", "2", "1,2"}),
        ("two_labels.txt", {"multi_label": False}, 13, {"sport", "money", "money,sport"}),
        (
            "glued_label.txt",
            {},
            12,
            {f"{a},{b}" for a in ("sport", "money") for b in ("today", "again")},
        ),
        ("spilled_cells.csv", {"text_column": "v2", "label_column": "v1"}, 13, {"sport", "money"}),
    ],
)
def test_classes(name, options, count, labels):
    corpus = read(CASES / name, **options)
    assert corpus.task == "classification" and len(corpus.examples) == count
    assert {example.answer for example in corpus.examples} == labels


def test_a_spilled_text_is_whole_and_noted():
    corpus = read(CASES / "spilled_cells.csv", text_column="v2", label_column="v1")
    assert corpus.examples[-1].text == "a draw, then extra time"
    assert corpus.notes[-1].endswith("spilled_cells.csv:14.")


@pytest.mark.parametrize(
    ("name", "labels"), [("comma_labels.tsv", ("1", "2")), ("two_labels.txt", ("money", "sport"))]
)
def test_several_labels(name, labels):
    answers = {example.answer for example in read(CASES / name, "multi_label").examples}
    assert answers == {labels, labels[:1], labels[1:]}


@pytest.mark.parametrize(
    ("name", "tasks", "message"),
    [
        ("integer_tags.jsonl", "tagging", "'ner_tags' are numbers.*`tag_names`"),
        ("no_breaks.conll", "tagging", "has no sentence breaks"),
        ("quote_tokens.csv", "tagging", "csv:3: a quote opens a cell"),
        ("comma_labels.tsv", "classification", "tsv:3: .*`multi_label` to true.*or to false"),
        ("two_labels.txt", "classification", "txt:1: .*`multi_label` to true.*or to false"),
        ("spilled_cells.csv", "classification", "Set `header`"),
        ("label_space_text.txt", "classification", "a tab between the input and its answer"),
        ("word_space_sounds.dict", "seq2seq", "a tab between the input and its answer"),
        ("slash_tags.pos", "tagging", "word/TAG text with one token a line"),
        ("single_quotes.csv", "classification", "csv:2: .*Single quotes do not count"),
    ],
)
def test_refusals(name, tasks, message):
    for candidates in {tasks, tasks if tasks == "seq2seq" else "tagging classification"}:
        with pytest.raises(UserError, match=message):
            read(CASES / name, candidates)


def test_a_stray_cr_does_not_shift_pairs():
    corpus = read((CASES / "stray_cr.en", CASES / "stray_cr.de"), "seq2seq")
    assert contents(corpus)[1:3] == [("thank you", "danke"), ("see you soon", "bis bald")]
    assert len(corpus.examples) == 4


def test_inflected_forms_are_spelled():
    targets = [example.answer for example in read(CASES / "forms_train.tsv", "seq2seq").examples]
    assert kind_for_sequences("auto", targets) == "char"


def test_numbers_as_a_spreadsheet_leaves_them(save):
    rows = "text,price\n" + "".join(f"van {n},{n}\n" for n in range(1, 7))
    assert contents(read(save("a.csv", rows + "car,１０．５\n"), "regression"))[-1] == ("car", 10.5)
    with pytest.raises(UserError, match="a.csv:8: this row is the total"):
        read(save("a.csv", rows + "Total,21\n"), "regression")
    with pytest.raises(UserError, match="a.csv:8: .*NUL"):
        read(save("a.csv", rows + "car\0,3\n"), "regression")
