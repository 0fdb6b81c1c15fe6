import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from rnnzoo.data.examples import Example, fingerprint
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.data.options import ReadOptions
from rnnzoo.errors import UserError
from tests.support import contents, read

SENTENCES = [(("#", "Ada", "Byron"), ("O", "B-PER", "I-PER")), (("#go", '"'), ("O", "O"))]
TEXTS = [("Great film, really", "NA"), ('"Dull and slow', "007"), ("I left early", "NA")]
PAIRS = [('"Hi," he said.', "他说你好。"), ("Run now.", "快跑。")]
CONLL = '#\tO\nAda\tB-PER\nByron\tI-PER\n\n#go\tO\n"\tO\n'


def table(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def tabbed(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def json_lines(rows, *keys):
    return "\n".join(json.dumps(dict(zip(keys, row, strict=True))) for row in rows)


TAGGING_FILES = {
    "tabs.txt": CONLL,
    "spaces.txt": CONLL.replace("\t", "  "),
    "padded.tsv": "\n\n" + CONLL.replace("\n", "\t\r\n"),
    "header.tsv": "My corpus\n\nWord\tTag\n" + CONLL,
    "comments.txt": "# text = a\tb\n# checked twice\n" + CONLL,
    "conll03.txt": "-DOCSTART- -X- -X- O\n\n" + CONLL.replace("\t", " NN B-NP "),
    "tag_first.txt": tabbed(line.split("\t")[::-1] for line in CONLL.splitlines()),
    "quoted.tsv": table((line.split() for line in CONLL.splitlines()), delimiter="\t"),
    "numbered.txt": '1\t#\tO\t-\n2\tAda\tB-PER\tbo\n3\tByron\tI-PER\tbo\n1\t#go\tO\t-\n2\t"\tO\t-',
    "lower_case.txt": CONLL.replace("B-", "b_").replace("O", "o"),
    "prefix_last.txt": CONLL.replace("B-PER", "PER-B").replace("I-PER", "PER-I"),
    "ids.csv": "Sentence #,Word,POS,Tag\nS 1,#,X,O\n,Ada,N,B-PER\n,,,\n,Byron,N,I-PER\n"
    'S 2,#go,X,O\n,"""",X,O\n',
    "rows.csv": table([("text", "tags"), *([" ".join(part) for part in s] for s in SENTENCES)]),
    "lines.txt": json_lines(SENTENCES, "tokens", "ner_tags"),
    "array.json": json.dumps([{"words": a, "tags": b} for a, b in SENTENCES], indent=1),
    "python_lists.csv": table([("tokens", "tags"), *(map(list, s) for s in SENTENCES)]),
    "numpy_lists.csv": table([("tokens", "tags"), *(map(np.array, s) for s in SENTENCES)]),
    "json_lists.tsv": tabbed(map(json.dumps, s) for s in SENTENCES),
    "documents.csv": "doc_id,Sent No,word,tag\na,1,#,O\na,1,Ada,B-PER\na,1,Byron,I-PER\n"
    'b,1,#go,O\nb,1,"""",O\n',
    "bare_types.txt": CONLL.replace("B-", "").replace("I-", ""),
}
CLASSIFICATION_FILES = {
    "header.csv": table([("text", "label"), *TEXTS]),
    "bare.csv": table(TEXTS),
    "excel.csv": "\ufeffsep=;\n"
    + table([("Report", ""), ("TEXT", "Class"), (), *TEXTS], delimiter=";"),
    "index.csv": table([("", "review", "stars"), *((i, *row) for i, row in enumerate(TEXTS))]),
    "twice.csv": table([("text", "label"), TEXTS[0], ("text", "label"), *TEXTS[1:]]),
    "lone_quote.tsv": tabbed(TEXTS),
    "all_quoted.tsv": table(TEXTS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "label_first.txt": tabbed(row[::-1] for row in TEXTS),
    "lines.jsonl": json_lines(TEXTS, "body", "kind"),
    "array.json": json.dumps([{"text": a, "label": b} for a, b in TEXTS]),
    "wrapped.json": json.dumps({"v": 1, "rows": [{"text": a, "y": b} for a, b in TEXTS]}, indent=2),
    "pairs.json": json.dumps(TEXTS),
    "lines.json": json_lines(TEXTS, "text", "label"),
    "one_label_lists.jsonl": json_lines([(a, [b]) for a, b in TEXTS], "data", "label"),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in TEXTS),
}
PAIR_FILES = {
    "credits.txt": tabbed((*pair, "CC-BY 2.0 (France)") for pair in PAIRS),
    "languages.csv": table([("English", "Chinese"), *PAIRS]),
    "reversed.tsv": tabbed(row[::-1] for row in [("source", "target"), *PAIRS]),
    "nested.jsonl": "\n".join(json.dumps({"translation": {"en": a, "zh": b}}) for a, b in PAIRS),
}


@pytest.mark.parametrize(
    ("task", "name", "text", "expected"),
    [
        pytest.param(task, name, text, expected, id=f"{task}-{name}")
        for task, files, expected in [
            ("tagging", TAGGING_FILES, SENTENCES),
            ("classification", CLASSIFICATION_FILES, TEXTS),
            ("seq2seq", PAIR_FILES, PAIRS),
        ]
        for name, text in files.items()
    ],
)
def test_every_layout_gives_the_same_examples(save, task, name, text, expected):
    assert contents(read(save(name, text), task)) == expected
    assert task == "seq2seq" or read(name).task == task


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.text('a,;"\n |', min_size=1).filter(str.strip), st.sampled_from("xy")),
        min_size=1,
    ),
    st.sampled_from(",;"),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(table([("text", "label"), *rows], delimiter=delimiter).encode())
    expected = [(text.strip(), label) for text, label in rows]
    assert contents(read(path, "classification")) == expected


def test_conllu_gives_words_and_any_column(save):
    rows = [("1-2", "don't", "_", "_"), ("1", "do", "AUX", "A=1|B=2"), ("2", "n't", "PART", "_")]
    rows.append(("2.1", "go", "VERB", "_"))
    rows.append(("1", "Go", "VERB", "_"))
    text = "# text = don't\n" + tabbed((i, w, w, p, p, f, *"____") for i, w, p, f in rows)
    corpus = read(save("a.txt", text), "tagging")
    assert corpus.examples[0] == Example(("do", "n't"), ("AUX", "PART"), "a.txt:3")
    corpus = read("a.txt", "tagging", tag_column="feats")
    assert (corpus.examples[0].answer, corpus.scheme, corpus.partial) == (
        ("A=1|B=2", "_"),
        "plain",
        False,
    )


def test_parallel_files_and_folders(save):
    save("seq.in", '#  Ada Byron \n\n#go "\n')
    save("seq.out", "O B-PER I-PER\n\nO O\n\n")
    for source in (".", "seq.in,seq.out", ("seq.in", "seq.out")):
        assert read(source).task == "tagging"
        assert contents(read(source, "tagging")) == SENTENCES
    save("label", "greet\n")
    with pytest.raises(UserError, match="Set `task`"):
        read(".")
    with pytest.raises(UserError, match="seq.in:3: label has ended"):
        read(".", "classification")


@pytest.mark.parametrize(
    "source",
    [
        [("Great film", 1)],
        [["Great film", np.int64(1)]],
        np.array([["Great film", "1"]]),
        [{"id": 7, "label": 1, "text": "Great film"}],
        iter([("Great film", 1)]),
    ],
)
def test_examples_in_memory(source):
    corpus = read(source)
    assert corpus.examples == [Example("Great film", "1", "example 1")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no examples"),
        (["a", "b", "c"], "example 1: expected an input with its answer"),
        ([("a", "x"), ("b", "y", "z")], "example 2: found 3 values"),
        ([("a", float("nan"))], "example 1: 'a' has no label"),
        ([(b"a", "x")], "example 1: expected text"),
        (3, "Cannot read 3"),
    ],
)
def test_faults_in_memory(source, message):
    with pytest.raises(UserError, match=message):
        read(source, "classification")


@pytest.mark.parametrize(
    ("task", "name", "text", "options", "message"),
    [
        ("tagging", "a", CONLL + "x\n", {}, "a:7: found 1 column"),
        ("tagging", "a", CONLL + "x\t\n", {}, "a:7: 'x' has no tag"),
        ("tagging", "a", CONLL + "x\t0\n", {}, "a:7: the tag '0'"),
        ("tagging", "a", CONLL + "x\t?\n", {"partial_labels": False}, "a:7: .*partial label"),
        ("tagging", "a", CONLL + "x\tI-PER|I-LOC\n", {}, "a:5: no legal IOB2 .*token 3"),
        ("tagging", "a", "a\tDT\tdet\nb\tNN\tobj\n", {}, "Set `tag_column`"),
        ("tagging", "a", CONLL, {"tag_column": 3}, "numbered 1 to 2"),
        ("tagging", "a", CONLL, {"tag_column": 1, "token_column": 1}, "are both column 1"),
        ("tagging", "a", CONLL, {"label_column": 2}, "does not apply to tagging"),
        ("tagging", "a", '{"tokens": ["a"], "tags": []}', {}, "a:1: found 1 tokens but 0 tags"),
        ("classification", "a.csv", "text,label\na, b,x\n", {}, "a.csv:2: found 3 columns"),
        ("classification", "a.csv", 'text,label\n"a,x\nb,y\n', {}, "a.csv:2: a quote opens"),
        ("classification", "a.csv", 'text,label\n"a\nb",x\nc,\n', {}, "a.csv:4: 'c' has no label"),
        ("classification", "a.csv", "text,label\na,x\n", {"label_column": "lable"}, "mean 'label'"),
        ("classification", "a.csv", "Ticket,Desk\n" + "a b,x\nc d,y\n" * 3, {}, "Set `header`"),
        ("classification", "a.csv", "text,label\n", {}, "no examples"),
        ("classification", "a.txt", "just\n", {}, "found only one column|a tab between"),
        ("classification", "a", "__label__a __label__b hi\n", {}, "a:1: found several labels"),
        ("classification", "a", "__label__a hi\n", {"text_column": 1}, "does not apply"),
        ("classification", "a.jsonl", '["a", "x"]\n["b",\n', {}, "a.jsonl:2: .*not JSON"),
        ("classification", "a.json", '[\n{"text": "a"},\n]', {}, "a.json:3: .*not JSON"),
        ("classification", "a.jsonl", '["\\ud83d", "x"]', {}, "half a character"),
        ("classification", "a.jsonl", '["a", "x"]', {"header": True}, "does not apply"),
        ("seq2seq", "a.tsv", "a\tb\tc\n", {}, "Set `source_column` and `target_column`"),
        ("seq2seq", "a.tsv", "a\tb\n", {"scheme": "IOB2"}, "does not apply to seq2seq"),
        ("seq2seq", "a.conllu", "", {}, "is for tagging"),
    ],
)
def test_faults_name_the_place_and_the_mend(save, task, name, text, options, message):
    with pytest.raises(UserError, match=message):
        read(save(name, text), task, **options)


def test_chosen_columns_and_notes(save):
    save("a.csv", "Title,Ticket,Desk\nx,Card lost,Cards\ny,,Cards\nz,No cash,cards\n")
    corpus = read("a.csv", "classification", text_column="ticket", label_column="3")
    assert contents(corpus) == [("Card lost", "Cards"), ("No cash", "cards")]
    notes = " ".join(corpus.notes)
    assert "`text_column` 2 ('Ticket')" in notes
    assert "empty text: 1, the first at a.csv:3" in notes
    assert "a.csv:4: 'cards' is nearly the same as 'Cards'" in notes


@pytest.mark.parametrize("column", [0, -1, True, "", 1.5])
def test_impossible_columns_are_refused(column):
    with pytest.raises(ValidationError):
        ReadOptions(text_column=column)


@pytest.mark.parametrize(
    ("tags", "scheme", "expected", "note"),
    [
        ("B-x O B-x O I-x", None, "B-x O B-x O B-x", "repaired 1 tag "),
        ("I-x B-x O", None, "I-x B-x O", ""),
        ("I-x B-x O", "BILOU", "U-x U-x O", "from IOB1 to BILOU"),
        ("B-x M-x E-x S-x", "BILOU", "B-x I-x L-x U-x", "from BMES to BILOU"),
        ("B-x E-x S-x|S-y", "IOB2", "B-x I-x B-x|B-y", "from BIOES to IOB2"),
        ("O O", "BIOES", "O O", ""),
        ("O I-x", "plain", "O I-x", ""),
        ("B-x ? I-y", None, "B-x ? I-y", "partial labels, on 1 tokens"),
    ],
)
def test_tags_are_repaired_or_converted_with_a_note(tags, scheme, expected, note):
    corpus = read([(tags, tags)], "tagging", scheme=scheme or "auto")
    assert corpus.examples[0].answer == tuple(expected.split())
    assert note in " ".join(corpus.notes)
    assert corpus.partial == ("?" in tags or "|" in tags)


@pytest.mark.parametrize("setting", [None, False, True])
def test_plain_tags_are_partial_only_when_asked(setting):
    corpus = read([("a b", "NOUN ?")], "tagging", partial_labels=setting)
    assert corpus.partial == bool(setting)


def test_sentence_limit(save):
    corpus = read(save("a.txt", "a O\n" * MAX_TOKENS + "\nb O"), "tagging")
    assert len(corpus.examples[0].text) == MAX_TOKENS
    with pytest.raises(UserError, match="a.txt:1: .*limit"):
        read(save("a.txt", "a O\n" * (MAX_TOKENS + 1)), "tagging")


def test_single_words_without_breaks_need_a_task(save):
    with pytest.raises(UserError, match="Set `task`"):
        read(save("a.tsv", "Rossi\tItalian\nSato\tJapanese\n"))
    assert read("a.tsv", label_column=2, text_column=1).task == "classification"


def test_fingerprint_follows_content_only():
    first, moved, recut = (
        Example("ab", "c", "1"),
        Example("ab", "c", "2"),
        Example("a", "bc", "1"),
    )
    assert fingerprint([first]) == fingerprint([moved]) != fingerprint([recut])


def test_demo_corpus_is_legal_and_its_files_share_no_sentence():
    folder = Path(__file__).parents[2] / "rnnzoo" / "demo"
    train, dev = (read(folder / f"{n}.conll", "tagging") for n in ("train", "dev"))
    assert train.scheme == dev.scheme == "IOB2"
    assert "repaired" not in " ".join(train.notes + dev.notes)
    assert not set(contents(train)) & set(contents(dev))
