"""Character spans, in the forms that annotation tools write."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnnzoo.errors import UserError
from rnnzoo.text.schemes import spans
from tests.support import contents, read

TEXT = "🙂 Ada's in New\nYork."
MARKS = [(2, 5, "PER"), (11, 19, "LOC")]
WANTED = [
    (
        ("🙂", "Ada", "'", "s", "in", "New", "York", "."),
        ("O", "B-PER", "O", "O", "O", "B-LOC", "I-LOC", "O"),
    ),
    (("Rain",), ("O",)),
]
DICTS = [{"start": a, "end": b, "label": c} for a, b, c in MARKS]


def studio_value(start, end, label, shift=0):
    quoted = TEXT[start:end].replace("\n", "\\n")
    return {"start": start + shift, "end": end + shift, "text": quoted, "labels": [label]}


def studio_task(text, *annotations):
    return {
        "id": 1,
        "data": {"text": text, "label": "old"},
        "annotations": annotations,
        "predictions": [],
    }


def studio_result(shift=0):
    return {
        "result": [
            {"type": "labels", "from_name": "label", "value": studio_value(*m, shift)}
            for m in MARKS
        ]
    }


RECORDS = {
    "doccano": [
        {"id": 1, "text": TEXT, "label": MARKS, "Comments": []},
        {"id": 2, "text": "Rain", "label": []},
    ],
    "doccano_relations": [
        {
            "text": TEXT,
            "entities": [
                {"id": 9, "start_offset": a, "end_offset": b, "label": c} for a, b, c in MARKS
            ],
        },
        {"text": "Not yet"},
        {"text": "Rain", "entities": [], "relations": []},
    ],
    "prodigy": [
        {"text": "Oslo", "spans": [], "answer": "reject"},
        {
            "text": TEXT,
            "tokens": [{"text": "🙂", "start": 0, "end": 1, "id": 0}],
            "spans": [*DICTS, {"start": 8, "end": 10, "label": "LOC", "answer": "reject"}],
            "answer": "accept",
        },
        {"text": "Oslo", "answer": "ignore"},
        {"text": "Oslo", "spans": []},
        {"text": TEXT, "spans": DICTS[:1], "answer": "accept", "_view_id": "ner"},
        {"text": "Rain", "answer": "accept"},
    ],
    "label_studio": [
        studio_task("Oslo"),
        studio_task(TEXT, studio_result() | {"ground_truth": True}, {"result": []}),
        studio_task("Oslo", {"result": [], "was_cancelled": True}),
        studio_task("Rain", {"result": [], "was_cancelled": False}),
    ],
    "label_studio_utf16": [
        studio_task(TEXT, studio_result(1)),
        studio_task("Rain", {"result": []}),
    ],
    "label_studio_minimal": [
        {
            "text": TEXT,
            "label": [studio_value(*m) for m in MARKS],
            "annotator": 1,
            "annotation_id": 1,
        },
        {"text": "Oslo", "id": 2},
        {"text": "Rain", "annotator": 1, "annotation_id": 2},
    ],
    "pairs": [(TEXT, MARKS), ("Rain", [])],
    "spacy": [(TEXT, {"entities": MARKS}), ("Rain", {"entities": []})],
    "untidy": [(TEXT, [(1, 6 - 1, "PER"), (10, 19, "LOC"), (11, 19, "LOC")]), ("Rain", [])],
}


@pytest.mark.parametrize("tool", RECORDS)
def test_every_tool_gives_the_same_sentences(save, tool):
    records = RECORDS[tool]
    files = (
        save("a.jsonl", "\n".join(map(json.dumps, records))),
        save("a.json", json.dumps(records)),
    )
    for source in (records, *files):
        assert contents(read(source)) == WANTED


def test_label_studios_choices_are_classes():
    def choice(label):
        return {"result": [{"type": "choices", "from_name": "mood", "value": {"choices": [label]}}]}

    tasks = [
        studio_task("so good", choice("up")),
        studio_task("not yet"),
        studio_task("so bad", choice("down")),
    ]
    assert contents(read(tasks)) == [("so good", "up"), ("so bad", "down")]


@settings(derandomize=True, deadline=None)
@given(st.text("ab 北.-'\n", min_size=1, max_size=30), st.sets(st.integers(0, 30), max_size=4))
def test_no_span_is_lost_or_moved(text, edges):
    edges = sorted(edge for edge in edges if edge <= len(text))
    marks = [(a, b, "X") for a, b in zip(edges, edges[1:], strict=False) if text[a:b].strip()]
    others = [("A", [(0, 1, "X")])] * 6
    example = read([*others, (text + " z", marks)], empty_spans="keep").examples[-1]
    found = ["".join(example.text[s.start : s.end]) for s in spans(example.answer, "IOB2")]
    assert found == ["".join(text[a:b].split()) for a, b, _ in marks]
    assert "".join(example.text) == "".join(text.split()) + "z"


def test_overlaps_and_cut_words_are_reported():
    corpus = read([("Bank of Oslo", [(8, 12, "LOC"), (0, 12, "ORG")]), ("Osloer", [(0, 4, "LOC")])])
    assert contents(corpus) == [
        (("Bank", "of", "Oslo"), ("B-ORG", "I-ORG", "I-ORG")),
        (("Oslo", "er"), ("B-LOC", "O")),
    ]
    assert corpus.notes == (
        "Skipped spans that overlap a longer one: 1, the first at example 1.",
        "Split words in which a span begins or ends: 1, the first at example 2.",
    )


def test_a_tail_that_nobody_reached_is_not_taken_for_no_entities():
    data = [("Ada left", [(0, 3, "PER")]), ("Rain", [])] * 3 + [("Ada came", [])] * 20
    with pytest.raises(UserError, match="example 6: none of the last 21 .*`empty_spans`"):
        read(data)
    assert [len(read(data, empty_spans=choice).examples) for choice in ("keep", "skip")] == [26, 3]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ([(0, 99, "X")], "marks no word"),
        ([(3, 4, "X")], "marks no word"),
        ([(-1, 2, "X")], "marks no word"),
        ([(0, 3)], "is no span"),
        ([("a", 3, "X")], "is no span"),
        ([{"start": 0, "end": 3, "label": "X", "text": "Bob"}], "quotes 'Bob'"),
        ([(0, 2, "X"), (4, 7, "X"), (9, 12, "X")], "3 of 3 spans begin or end inside a word"),
    ],
)
def test_faulty_spans(marks, message):
    with pytest.raises(UserError, match=f"example 1: .*{message}"):
        read([("Ada left Oslo", marks)], "tagging")


@pytest.mark.parametrize(
    "text",
    ['text,spans\n  Ada left,"[[2, 5, ""X""]]"', 'text, spans\n  Ada left, "[[0, 3, ""X""]]"'],
)
def test_spaces_before_a_text_count_unless_they_pad_the_file(save, text):
    assert contents(read(save("a.csv", text))) == [(("Ada", "left"), ("B-X", "O"))]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["🎉", "\r\n", "\n", "so"]), max_size=6), st.booleans(), st.booleans()
)
def test_offsets_are_converted_however_the_file_counts(opening, in_utf16, without_cr):
    def offset(text):
        text = text.replace("\r\n", "\n") if without_cr else text
        return len(text.encode("utf-16-le")) // 2 if in_utf16 else len(text)

    # The second text alone would fit more than one counting, so the first must decide.
    starts = ["🎉🎉 Hello,\r\n\r\n\r\n ", " ".join([*opening, ""])]
    data = [
        (start + text, [(offset(start), offset(start) + len(text.split()[0]), "X")])
        for start, text in zip(starts, ["Valentina left", "a b c d e f g"], strict=True)
    ]
    examples = read(data).examples
    assert [e.text[e.answer.index("B-X")] for e in examples] == ["Valentina", "a"]


def test_where_every_counting_fits_the_tool_decides():
    record = {"text": "🎉我去北京了吗", "label": [[4, 6, "LOC"]]}
    for more, wanted in (({}, "京"), ({"id": 1, "Comments": []}, "北")):
        example = read([record | more]).examples[0]
        assert example.text[example.answer.index("B-LOC")] == wanted
