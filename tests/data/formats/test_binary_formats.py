"""Parquet, workbooks and data frames."""

import datetime
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rnnzoo.errors import UserError
from tests.support import contents, read

TOKENS, TAGS = [["Ada", "Byron", "flew"], ["Rain"]], [[1, 2, 0], [0]]
NAMES = {"_type": "ClassLabel", "names": ["O", "B-PER", "I-PER"]}
WANTED = [(("Ada", "Byron", "flew"), ("B-PER", "I-PER", "O")), (("Rain",), ("O",))]


def parquet(path, columns, **features):
    stored = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns).replace_schema_metadata(stored), path)
    return path


@pytest.mark.parametrize("feature", [{"_type": "Sequence", "feature": NAMES}, [NAMES]])
def test_parquet_has_the_names_that_hugging_face_stored(tmp_path, feature):
    columns = {"id": ["0", "1"], "tokens": TOKENS, "pos_tags": [[5, 5, 6], [5]], "ner_tags": TAGS}
    corpus = read(parquet(tmp_path / "a.parquet", columns, ner_tags=feature))
    assert contents(corpus) == WANTED
    assert contents(read(pd.DataFrame(columns), "tagging", corpus.layout)) == WANTED


def test_each_parquet_file_has_its_own_names_and_hidden_answers_are_refused(tmp_path):
    columns = {"text": ["so good", "so bad"], "label": [0, 1]}
    first = read(parquet(tmp_path / "a.parquet", columns, label={"names": ["up", "down"]}))
    later = parquet(
        tmp_path / "b.parquet", columns | {"label": [1, 0]}, label={"names": ["down", "up"]}
    )
    assert contents(read(later, "classification", first.layout)) == contents(first)
    with pytest.raises(UserError, match="c.parquet:1: .*without answers"):
        read(
            parquet(tmp_path / "c.parquet", columns | {"label": [-1, -1]}),
            "classification",
            first.layout,
        )


def test_a_workbook_as_people_keep_one(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        ["Tickets"],
        [],
        [None, "Text", "Label", "Day"],
        [None, "Card lost", 1, datetime.date(2020, 1, 2)],
        [],
        [None, 404, "007"],
    ]
    for row in rows:
        book.active.append([None, *row] if row == ["Tickets"] else row)
    book.create_sheet("Empty")
    book.save(path := tmp_path / "a.xlsx")
    assert contents(read(path)) == [("Card lost", "1"), ("404", "007")]
    assert read(path).examples[1].place.endswith("a.xlsx:6")
    for row in [
        ("word", "tag"),
        ("Ada", "B-PER"),
        ("Byron", "I-PER"),
        ("flew", "O"),
        (),
        ("Rain", "O"),
    ]:
        book["Empty"].append(row)
    book.save(path)
    with pytest.raises(UserError, match="several sheets.*`sheet`"):
        read(path)
    assert contents(read(path, sheet="empty")) == contents(read(path, sheet=2)) == WANTED


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_damaged_file(save, name):
    with pytest.raises(UserError, match=f"{name}: this is damaged"):
        read(save(name, "text,label\n"))


def test_a_data_frames_gaps_are_gaps():
    frame = pd.DataFrame({"text": ["a b", None, "c d"], "label": pd.array([1, 2, None], "Int64")})
    assert contents(read(frame[:2])) == [("a b", "1")]
    with pytest.raises(UserError, match="example 3: 'c d' has no label"):
        read(frame)
