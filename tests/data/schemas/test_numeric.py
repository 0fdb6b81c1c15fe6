"""Sensor readings are refused, and text beside numbers is not."""

import numpy as np
import pandas as pd
import pytest

from rnnzoo.errors import UserError
from tests.support import read

RNG = np.random.default_rng(0)
SERIES = RNG.normal(10, 5, (12, 4, 2)).round(2)
SEASONS = ["winter", "summer"] * 6
WEATHER = pd.DataFrame(
    {"wind": ["NW", "SE", "calm"] * 4, "temperature": SERIES[:, 0, 0], "pollution": SERIES[:, 0, 1]}
)
REFUSAL = r"numeric readings.*rnnzoo.build\(name, input_dim=...\).*docs/models.md#readings"


@pytest.mark.parametrize(
    "word_column",
    [WEATHER.wind, pd.date_range("2020", periods=12, freq="h"), [f"dev-{n:05}" for n in range(12)]],
    ids=["categories", "times", "ids"],
)
@pytest.mark.parametrize(
    ("tasks", "options"),
    [("regression", {"label_column": "pollution"}), ("tagging classification seq2seq", {})],
)
def test_a_table_of_readings_does_not_train_on_its_word_column(save, word_column, tasks, options):
    table = WEATHER.assign(wind=word_column)
    table.to_csv("a.csv", index=False)
    for source in (table, "a.csv"):
        with pytest.raises(UserError, match=f"columns 2.*, 3.* hold numbers.*{REFUSAL}"):
            read(source, tasks, **options)


@pytest.mark.parametrize(
    "inputs",
    [
        SERIES,
        SERIES[..., 0].tolist(),
        SERIES[..., 0].astype(int).tolist(),
        [" ".join(map(str, row)) for row in SERIES[..., 0]],
        SERIES[:, 0, 0].tolist(),
    ],
    ids=["steps of several", "lists", "whole numbers", "joined", "single"],
)
def test_numbers_are_not_split_as_words(inputs):
    pairs = list(zip(inputs, SEASONS, strict=True))
    for source in (pairs, [{"readings": cell, "label": label} for cell, label in pairs]):
        with pytest.raises(UserError, match=REFUSAL):
            read(source)


def test_text_beside_numbers_and_a_named_column_are_read():
    for texts in ([f"flat {n} near the park" for n in range(12)], [c * 5 for c in "abcdefghijkl"]):
        table = WEATHER.assign(wind=texts)
        assert read(table, "regression", label_column="pollution").examples[0].text == texts[0]
    named = read(WEATHER, "regression", text_column="wind", label_column="pollution")
    assert named.examples[0].text == "NW"
    assert read([([1, 2], "a")], "classification", text_column=1).examples[0].text == "1 2"
    assert (
        read([("1 2 3", "3 2 1"), ("3.5", "three and a half")], "seq2seq").examples[1].text == "3.5"
    )
