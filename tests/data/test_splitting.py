import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnnzoo.data import splitting
from rnnzoo.data.examples import Example
from rnnzoo.errors import UserError


def hold_out(examples, count, seed):
    labels = [e.answer if isinstance(e.answer, tuple) else [e.answer] for e in examples]
    return splitting.hold_out(examples, labels, count, seed)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abcdefg"), st.sampled_from("xyz"))), st.integers(0, 20))
def test_both_sides_are_usable_and_share_no_input(rows, count):
    examples = [Example(text, label, str(index)) for index, (text, label) in enumerate(rows)]
    labels = {label for _, label in rows}
    if not any({label for t, label in rows if t != text} == labels for text, _ in rows):
        with pytest.raises(UserError, match="`dev`"):
            hold_out(examples, count, seed=0)
        return
    rest, held = hold_out(examples, count, seed=0)
    assert held
    assert sorted(rest + held, key=lambda example: int(example.place)) == examples
    assert not {example.text for example in rest} & {example.text for example in held}
    assert {example.answer for example in rest} == labels


def test_the_seed_decides():
    pairs = [Example(str(index), "x", "") for index in range(100)]
    assert hold_out(pairs, 10, 1) == hold_out(pairs, 10, 1) != hold_out(pairs, 10, 2)
    assert [len(hold_out(pairs, count, 1)[1]) for count in (10, 500)] == [10, 99]


def test_tags_stay_in_training_where_they_can():
    sentences = [Example((str(index),), (tag,), "") for index, tag in enumerate("xyy")]
    assert all(hold_out(sentences, 2, seed)[1][0].answer == ("y",) for seed in range(5))
    assert len(hold_out(sentences[:2], 1, 0)[1]) == 1


@pytest.mark.parametrize("seed", range(5))
def test_near_duplicates_stay_on_one_side(seed):
    forms = ("Where is order {}?", "where is  ORDER {}", "Where, is order {}!")
    examples = [Example(form.format(n), "x", str(n)) for n in range(20) for form in forms]
    rest, held = hold_out(examples, 12, seed)
    assert len(held) == 12
    assert not {example.place for example in rest} & {example.place for example in held}


def test_texts_that_differ_only_in_their_signs_are_not_grouped():
    texts = [f"{a}{sign}{b}" for a in range(1, 5) for b in range(1, 5) for sign in ("", *"+-. ")]
    examples = [Example(text, "x", "") for text in texts]
    held = hold_out(examples, 7, seed=3)[1]
    order = list(range(len(texts)))
    random.Random(3).shuffle(order)
    assert held == [examples[index] for index in sorted(order[:7])]
