from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from rnnzoo.text import schemes
from rnnzoo.text.schemes import Span, detect_scheme, encode, repair, spans

PREFIXES = {"IOB1": "BI", "IOB2": "BI", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}
each_scheme = pytest.mark.parametrize("scheme", PREFIXES)
seeded = settings(derandomize=True, deadline=None)


def tag_set(scheme):
    return ["O", *(f"{prefix}-{type_}" for prefix in PREFIXES[scheme] for type_ in "xy")]


def is_legal(tags, scheme):
    return encode(spans(tags, scheme), len(tags), scheme) == list(tags)


@each_scheme
@seeded
@given(data=st.data())
def test_spans_equal_seqeval_and_repair_keeps_them(scheme, data):
    tags = data.draw(st.lists(st.sampled_from([*tag_set(scheme), *PREFIXES[scheme]])))
    as_bioes = [tag.translate(str.maketrans("MLU", "IES")) for tag in tags]
    expected = [Span(start, last + 1, label) for label, start, last in get_entities(as_bioes)]
    assert spans(tags, scheme) == expected
    repaired, count = repair(tags, scheme)
    assert repaired == encode(expected, len(tags), scheme)
    assert spans(repaired, scheme) == expected
    assert count == sum(old != new for old, new in zip(tags, repaired, strict=True))


@each_scheme
def test_moves_agree_with_repair_and_spans_on_every_short_sequence(scheme):
    tags = tag_set(scheme)
    start, moves, end = schemes.legal_moves(tags, scheme)
    continues = schemes.continuations(tags, scheme)
    for path in (p for length in (1, 2, 3) for p in product(range(len(tags)), repeat=length)):
        sequence = [tags[index] for index in path]
        allowed = start[path[0]] and end[path[-1]] and all(moves[step] for step in pairwise(path))
        assert allowed == (repair(sequence, scheme)[1] == 0)
        inner = {i for span in spans(sequence, scheme) for i in range(span.start + 1, span.end)}
        assert inner == {i for i, step in enumerate(pairwise(path), 1) if continues[step]}


@each_scheme
@pytest.mark.parametrize("label", ["creative-work", schemes.UNTYPED])
def test_detects_what_it_encodes(scheme, label):
    entities = [Span(0, 1, label), Span(1, 4, label), Span(5, 7, label)]
    assert detect_scheme([encode(entities, 8, scheme)]) == scheme


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B-x O B-x I-x O I-x", "IOB2"),
        ("B-x O B-x I-x O B-x E-x", "IOB2"),
        ("I-x O I-y I-y", "IOB1"),
        ("? I-x ? I-x B-x|B-y O B-y", "IOB2"),
        ("b_x i_x o", "IOB2"),
        ("B E S", "BMES"),
        ("m e b n v", "plain"),
        ("m e b", "plain"),
        ("DET NOUN ?", "plain"),
        ("Case=Nom|Number=Sing _", "plain"),
        ("O O", "plain"),
    ],
)
def test_detection(tags, scheme):
    assert detect_scheme([tags.split()]) == scheme


def test_plain_tags_are_unconstrained():
    tags = ["I-x", "NOUN"]
    assert spans(tags, "plain") == []
    assert repair(tags, "plain") == (tags, 0)
    assert all(mask.all() for mask in schemes.legal_moves(tags, "plain"))
    assert not schemes.continuations(tags, "plain").any()
    assert schemes.entity_type("I-x", "plain") is None
    assert [schemes.entity_type(tag, "IOB2") for tag in ("I-x", "O")] == ["x", None]


@each_scheme
@seeded
@given(data=st.data())
def test_partial_labels_against_enumeration(scheme, data):
    tags = tag_set(scheme)
    sets = st.lists(st.sampled_from(tags), min_size=1, max_size=2, unique=True).map("|".join)
    labels = data.draw(st.lists(st.just("?") | sets, min_size=1, max_size=3))
    readings = product(*(schemes.alternatives(label) or tags for label in labels))
    possible = any(is_legal(reading, scheme) for reading in readings)
    repaired, count = repair(labels, scheme)
    assert (schemes.first_dead_end(labels, scheme) is None) == possible
    assert not (possible and count)
    assert all(a == b for a, b in zip(labels, repaired, strict=True) if schemes.is_partial(a))
