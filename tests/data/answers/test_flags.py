"""Labels as flags of 0 and 1, and lists of names."""

import numpy as np
import pandas as pd
import pytest

from rnnzoo.errors import UserError
from tests.support import contents, read

TASKS = "tagging classification multi_label"
NAMES = ["card", "fee", "app"]
TEXTS = [
    "my card was lost",
    "a fee on my new card",
    "good morning to you",
    "the app has crashed again",
]
FLAGS = [[1, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 1]]
WANTED = list(zip(TEXTS, [("card",), ("card", "fee"), (), ("app",)], strict=True))


def frame(flags=FLAGS):
    return pd.DataFrame(flags, columns=NAMES).assign(text=TEXTS)


@pytest.mark.parametrize(
    "form", [list, np.float32, np.bool_, str, lambda row: ",".join(map(str, row))], ids=range(5)
)
def test_a_place_in_a_list_is_a_label(form):
    pairs = list(zip(TEXTS, map(form, FLAGS), strict=True))
    assert contents(read(pairs, TASKS, label_names=NAMES)) == WANTED


def test_a_column_for_each_label(save):
    frame().to_csv("zeros.csv")
    frame().replace(0, "").to_csv("gaps.csv", index=False)
    named = [dict(zip(NAMES, row, strict=True)) for row in FLAGS]
    inner = [{"text": text, "labels": flags} for text, flags in zip(TEXTS, named, strict=True)]
    spacy = [(text, {"cats": flags}) for text, flags in zip(TEXTS, named, strict=True)]
    for source in (frame(), "zeros.csv", "gaps.csv", inner, spacy):
        assert contents(read(source, TASKS)) == WANTED
    with pytest.raises(UserError, match="Set `label_column`"):
        read(wider := frame().assign(desk=list("abab")), TASKS)
    corpus = read(wider, TASKS, label_column=NAMES)
    assert (
        contents(corpus)
        == contents(read(wider.iloc[:, ::-1], corpus.task, corpus.layout))
        == WANTED
    )
    with pytest.raises(UserError, match="`label_column` takes one column"):
        read(wider, "regression", label_column=NAMES)


def test_one_flag_in_every_row_is_classification():
    corpus = read(frame([[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 1]]), TASKS)
    assert [example.answer for example in corpus.examples] == ["card", "fee", "fee", "app"]
    assert contents(
        read([("so good", {"cats": {"up": 1}}), ("so bad", {"cats": {"up": 0}})], TASKS)
    ) == [
        ("so good", "up"),
        ("so bad", "not up"),
    ]


def test_numbers_of_labels_are_no_flags():
    pairs = list(zip(TEXTS, [[0, 1], [1], [0], [1, 0]], strict=True))
    assert [e.answer for e in read(pairs, TASKS).examples] == [
        ("0", "1"),
        ("1",),
        ("0",),
        ("0", "1"),
    ]


def test_a_second_label_makes_it_multi_label_wherever_it_stands(save):
    pairs = [("some long text", ["a"])] * 2500
    assert read(pairs, TASKS).task == "classification"
    corpus = read([*pairs, ("more", ["b", "a"])], TASKS)
    assert [e.answer for e in corpus.examples[-2:]] == [("a",), ("a", "b")]
    assert (
        read([*pairs, ("more", ["b", "a"])], TASKS, multi_label=False).examples[-1].answer == "a,b"
    )
    save("1.txt", "__label__a one\n"), save("2.txt", "__label__a __label__b two\n")
    assert contents(read("*.txt", TASKS)) == [("one", ("a",)), ("two", ("a", "b"))]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (
            frame([*FLAGS[:3], [0, -1, 0]]),
            {"label_column": NAMES},
            "example 4: .*'fee', but found -1",
        ),
        (frame([*FLAGS[:3], [1, None, 0]]), {}, "example 4: expected 0 or 1 for the label 'fee'"),
        ([("a b", [1, 0, 0])] * 5 + [("c", [1, None, 0])], {}, "example 6: .*'1', but found None"),
        (frame([*FLAGS[:3], [1, "yes?", 0]]), {}, "example 4: .*'fee', but found 'yes"),
        ([("a", [1, 0, 0]), ("b", [1, 0])], {}, "example 2: found 2 flags"),
        ([("a", [1, 0, 0])], {"label_names": ["x", "y"]}, "3 flags .* has 2 names"),
        ([("a", [0.2, 0.8, 0.0])], {}, "holds scores, not labels"),
        ([("Ada's here", ["B-PER", "O", "O", "O"])], {}, "tokens but|several labels"),
    ],
    ids=range(8),
)
def test_faults(source, options, message):
    with pytest.raises(UserError, match=message):
        read(source, TASKS, **options)
