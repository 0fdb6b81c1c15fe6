"""Exports of annotation tools: the answer is the annotator's own, or the refusal says why not."""

import csv
import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rnnzoo.cli.main import run
from rnnzoo.errors import UserError
from rnnzoo.text.schemes import spans
from tests.support import FORMAT_2, contents, read

EXPORTS = Path(__file__).parents[1] / "cases" / "exports"
TASKS = "tagging classification multi_label seq2seq"
NAMES = ["Mira", "Jonas", "Priya", "Omar", "Lena", "Ines"]
CITIES = ["Oslo", "Lima", "Cairo", "Quito", "Rome", "Delhi"]
TOPICS = {"card": 6, "fee": 6, "app": 6}


def people_and_places(count, *more):
    return (
        {(name, "PER") for name in NAMES[:count]} | {(c, "LOC") for c in CITIES[:count]} | {*more}
    )


TOMAS = ("Tomas", "PER"), ("Tokyo", "LOC")
ENTITIES = {
    "utf16_offsets.jsonl": people_and_places(6, *TOMAS),
    "utf16_past_end.json": people_and_places(6, *TOMAS),
    "crlf_offsets.jsonl": people_and_places(6, *TOMAS),
    "crlf_quoted.json": people_and_places(3, *TOMAS),
    "short_quote.json": people_and_places(3, ("New Delhi", "LOC")),
    "points.jsonl": people_and_places(3),
    "token_spans.json": people_and_places(3),
    "standoff.ann": people_and_places(1),
    "webanno.tsv": {(f"{n} Holt", "PER") for n in NAMES[:3]} | {(c, "LOC") for c in CITIES[:3]},
    "layers.tsv": {(n, "PER") for n in NAMES} | {(f"the {c} bridge", "FAC") for c in CITIES},
    "spaced_types.conll": {(n, "Person") for n in NAMES} | {(c, "Place name") for c in CITIES},
    "named_spans.parquet": {("Mira", "PER"), ("Acme", "ORG")},
}
# The task, the number of texts, the first text, and how many texts have each label.
LABELS = {
    "multi_hot.jsonl": ("multi_label", 13, "card lost today", {"0": 6, "1": 6, "2": 6}),
    "one_hot_columns.csv": ("multi_label", 13, "card lost today", TOPICS),
    "cats.jsonl": ("multi_label", 13, "card lost today", TOPICS),
    "min_choices.json": ("multi_label", 6, "my card is lost", {"cards": 4, "urgent": 4}),
    "hash_labels.csv": ("multi_label", 6, "my card is lost", {"cards": 4, "urgent": 4}),
    "min_two_annotations.json": ("classification", 2, "my card is lost", {"cards": 1, "urgent": 1}),
    "taxonomy.json": ("classification", 6, "my card is lost", {"cards": 4, "urgent": 2}),
    "stale_label.jsonl": ("classification", 6, "my card is lost", {"cards": 4, "urgent": 2}),
    "comments.txt": ("classification", 6, "my card is lost", {"cards": 4, "urgent": 2}),
    "carriage_return.xlsx": (
        "classification",
        6,
        "Hello,\nmy card is lost",
        {"cards": 4, "urgent": 2},
    ),
    "choice_with_spans.jsonl": (
        "classification",
        4,
        "Jordan borders two seas",
        {"land": 2, "person": 2},
    ),
    "yes_no.jsonl": ("classification", 13, "card lost today", {"CARD": 6, "not CARD": 7}),
    "chat.jsonl": ("classification", 4, "card lost", {"card": 2, "fee": 2}),
    "by_class": ("classification", 4, "dull and slow .\nfar too long .", {"bad": 2, "good": 2}),
}


def entities(corpus):
    return {
        (" ".join(example.text[span.start : span.end]), span.label)
        for example in corpus.examples
        for span in spans(example.answer, "IOB2")
    }


def records_of(name):
    text = (EXPORTS / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith("json") else list(map(json.loads, text.splitlines()))


def studio_task(data, **controls):
    results = [{"from_name": name, "value": value} for name, value in controls.items()]
    return {"data": data, "annotations": [{"result": results}]}


@pytest.mark.parametrize("name", ENTITIES)
def test_entities(name):
    assert entities(read(EXPORTS / name, TASKS)) == ENTITIES[name]


@pytest.mark.parametrize("name", LABELS)
def test_labels(name):
    corpus = read(EXPORTS / name, TASKS)
    answers = [e.answer if corpus.task == "multi_label" else [e.answer] for e in corpus.examples]
    counts = Counter(label for answer in answers for label in answer)
    assert (corpus.task, len(answers), corpus.examples[0].text, counts) == LABELS[name]


@pytest.mark.parametrize("name", [*ENTITIES, *LABELS])
def test_a_later_file_and_data_in_memory_give_the_same_examples(name):
    corpus = read(EXPORTS / name, TASKS)
    sources = [EXPORTS / name]
    if ".json" in name:
        sources.append(records := records_of(name))
        sources += [pd.DataFrame(records)] * isinstance(records[0], dict)
    elif name.endswith(".csv"):
        sources.append(pd.read_csv(EXPORTS / name))
    for source in sources:
        assert contents(read(source, corpus.task, corpus.layout)) == contents(corpus)
        assert contents(read(source, TASKS)) == contents(corpus)


@pytest.mark.parametrize("name", [*ENTITIES, *LABELS])
def test_predict_takes_the_texts_that_training_does(name, capsys):
    corpus = read(EXPORTS / name, TASKS)
    model = FORMAT_2 / f"{'tagging' if name in ENTITIES else 'classification'}.onnx"
    settings = ["--set", "text_column=message_text"] * (name == "one_hot_columns.csv")
    assert run(["predict", str(model), str(EXPORTS / name), *settings]) == 0
    results = map(json.loads, capsys.readouterr().out.splitlines())
    found = {"".join("".join(r.get("tokens") or r["text"]).split()) for r in results}
    assert found == {"".join("".join(example.text).split()) for example in corpus.examples}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("text_by_url.json", "item 1: this export holds addresses"),
        ("two_controls.json", "Set `label_column` to 'topic' or 'mood'"),
        ("unreached.jsonl", "jsonl:7: none of the last 54 texts has a label.*`empty_labels`"),
        ("nlu.yml", "this is Rasa's YAML.*Save"),
        ("pairs.po", "this is a gettext catalogue.*Save"),
        ("splits.json", r"splits, in \['train', 'val', 'test'\]. Save each"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(UserError, match=message):
        read(EXPORTS / name, TASKS)


def test_each_question_has_an_answer_that_works():
    assert read(EXPORTS / "two_controls.json", label_column="mood").examples[1].answer == "angry"
    found = [read(EXPORTS / "unreached.jsonl", TASKS, empty_labels=x) for x in ("keep", "skip")]
    assert [(c.task, len(c.examples)) for c in found] == [("multi_label", 60), ("multi_label", 6)]


def test_single_quotes_are_named_where_they_break_a_row(save):
    text = "sport;'a goal; the cup'\nmoney;\"Saver\" accounts pay\nsport;the keeper saves\n"
    with pytest.raises(UserError, match="a.csv:2: the file puts single quotes round cells"):
        read(save("a.csv", text))


def test_metadata_is_no_answer_even_under_the_name_that_training_used():
    saved = read([{"text": "a b", "label": "x"}]).layout
    tasks = [studio_task({"text": "so good", "label": "guess"}, mood={"choices": ["up"]})]
    assert contents(read(tasks, "classification", saved)) == [("so good", "up")]
    assert contents(read(tasks, label_column="label")) == [("so good", "guess")]
    with pytest.raises(UserError, match="gave no answers for classification"):
        read([studio_task({"text": "so good", "label": "guess"})], "classification")
    with pytest.raises(UserError, match="Prodigy export gave no answers for tagging"):
        read(EXPORTS / "choice_with_spans.jsonl", "tagging")


def test_a_later_export_without_the_chosen_control_is_not_read_by_another():
    saved = read(EXPORTS / "two_controls.json", label_column="topic").layout
    with pytest.raises(UserError, match="Set `label_column`"):
        read([studio_task({"text": "a"}, mood={"choices": ["calm"]})], "classification", saved)


def test_label_studios_other_controls():
    task = studio_task({"text": "so good"}, stars={"rating": 4})
    assert contents(read([task], "regression")) == [("so good", 4.0)]
    task = studio_task({"text": "so good"}, note={"text": ["check"]}, mood={"choices": ["up"]})
    assert contents(read([task])) == [("so good", "up")]
    paths = [["cards", "other"], ["fees", "other"], ["fees", "late"]]
    tasks = [studio_task({"text": "a"}, topic={"taxonomy": [path]}) for path in paths]
    assert [e.answer for e in read(tasks).examples] == ["cards/other", "fees/other", "late"]


def test_label_studios_flat_exports(save):
    choices = ["up", {"choices": ["up", "odd"]}]
    rows = [
        {
            "text": f"a {n}",
            "category": "web",
            "id": n,
            "mood": mood,
            "annotator": 1,
            "annotation_id": n,
        }
        for n, mood in enumerate(choices)
    ]
    with Path("a.csv").open("w", newline="") as file:
        cells = ([json.dumps(c) if isinstance(c, dict) else c for c in r.values()] for r in rows)
        csv.writer(file).writerows([rows[0], *cells])
    for source in (rows, "a.csv"):
        assert contents(read(source, TASKS)) == [("a 0", ("up",)), ("a 1", ("odd", "up"))]
    with pytest.raises(UserError, match="Set `label_column` to 'category' or 'mood'"):
        read([dict(sorted(row.items())) for row in rows], TASKS)


def test_prodigys_rejections_count_only_where_there_is_one_label():
    tasks = [
        {
            "text": text,
            "label": label,
            "answer": answer,
            "_view_id": "classification",
            "spans": [[0, 1, "X"]],
        }
        for text, label, answer in [
            ("a", "up", "accept"),
            ("b", "up", "reject"),
            ("c", "down", "accept"),
        ]
    ]
    assert contents(read(tasks)) == [("a", "up"), ("c", "down")]


def test_a_sharp_in_a_doccano_label_stays(save):
    save("a.csv", "id,text,label,Comments\n1,a b,C#,\n2,c d,Go,\n")
    assert contents(read("a.csv", TASKS)) == [("a b", "C#"), ("c d", "Go")]


def test_a_chats_last_exchange_is_the_example():
    turns = [
        ("user", "x"),
        ("assistant", "y"),
        ("user", [{"type": "text", "text": "Hi."}]),
        ("assistant", "Hallo."),
    ]
    messages = [{"role": role, "content": content} for role, content in turns]
    corpus = read([{"messages": messages}, {"messages": messages[:1]}], "seq2seq")
    assert contents(corpus) == [("Hi.", "Hallo.")]
    assert "earlier turns" in corpus.notes[1] and "do not end in the assistant's" in corpus.notes[2]


def test_a_folder_of_brat_files(save):
    save("set/a.txt", "\ufeffAda saw New\nYork, left and right arm")
    lines = ["T1\tPER 1 4\tAda", "T2\tLOC 9 12;13 17\tNew York", "R1\tSaw Arg1:T1 Arg2:T2"]
    save("set/a.ann", "\n".join(lines).replace("9 12;13 17", "9 17"))
    save("set/more/b.txt", "New\nYork, left and right arm")
    save("set/more/b.ann", "T1\tLOC 0 3;4 8\tNew York\nT2\tX 10 14;25 28\tleft arm\n")
    save("set/c.txt", "Rain"), save("set/c.ann", ""), save("set/d.txt", "Not yet")
    corpus = read("set")
    assert entities(corpus) == {("Ada", "PER"), ("New York", "LOC"), ("left", "X"), ("arm", "X")}
    assert [e.answer.count("I-LOC") for e in corpus.examples] == [1, 0, 1]
    assert "without an .ann file: 1, the first at set/d.txt" in " ".join(corpus.notes)
    assert contents(read("set/**/*.ann")) == contents(corpus)


def test_folders_of_splits_are_no_classes(save):
    for name in (
        "train/up/a.txt",
        "train/up/.DS_Store",
        "train/down/b.txt",
        "train/README",
        "test/up/c.txt",
    ):
        save(f"set/{name}", "a film")
    with pytest.raises(UserError, match="are splits, not classes"):
        read("set")
    corpus = read("set/train")
    assert contents(corpus) == [("a film", "down"), ("a film", "up")]
    assert corpus.notes[-1].endswith(": 1, the first at set/train/README.")


def test_webannos_layers(save):
    header = "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.pos.POS|PosValue\n"
    header += "#T_SP=a.NamedEntity|identifier|value\n\n\n"
    rows = [
        ("1-1", "0-3", "Ms.", "NNP", "*[1]|*[2]", "PER[1]|TITLE[2]"),
        ("1-2", "4-8", r"A\_B", "NNP", "*[1]", "PER[1]"),
        ("1-3", "9-13", "Oslo", "NNP", "*", r"A\|B"),
        ("1-4", "14-18", "Lima", "NNP", "*", r"A\|B"),
        (),
        ("2-1", "19-25", "Osloer", "JJ", "_", "_"),
        ("2-1.1", "19-23", "Oslo", "_", "*", "LOC"),
    ]
    save("a.tsv", header + "".join("\t".join(row) + "\t\n" for row in rows))
    with pytest.raises(
        UserError, match="Set `tag_column` to 'POS.PosValue' or 'NamedEntity.value'"
    ):
        read("a.tsv")
    assert read("a.tsv", tag_column=4).examples[1].answer == ("JJ",)
    assert contents(read("a.tsv", tag_column="NamedEntity.value")) == [
        (("Ms.", "A_B", "Oslo", "Lima"), ("B-PER", "I-PER", "B-A/B", "B-A/B")),
        (("Osloer",), ("B-LOC",)),
    ]


def test_spans_that_hugging_face_stored_as_a_list_for_each_field(tmp_path):
    columns = {"text": ["Ada left"], "entities": [{"start": [0], "end": [3], "label": [1]}]}
    features = {"entities": {"feature": {"label": {"names": ["ORG", "PER"]}}, "_type": "Sequence"}}
    stored = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns).replace_schema_metadata(stored), tmp_path / "a.parquet")
    assert entities(read(tmp_path / "a.parquet")) == {("Ada", "PER")}


def test_doccanos_joined_labels_never_become_a_class(save):
    text = (EXPORTS / "hash_labels.csv").read_text(encoding="utf-8")
    wanted = contents(read(EXPORTS / "hash_labels.csv", TASKS))
    assert contents(read(save("a.csv", f"My export\n\n{text}"), TASKS)) == wanted
    with pytest.raises(UserError, match="'cards#urgent' is made of other labels"):
        read(save("a.csv", text.replace("Comments", "Notes")), "multi_label")
