"""A text reads the same however it was typed, and keeps its own spelling in results."""

import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnnzoo.tasks.seq2seq.respelling import keeps_spellings, respelled
from rnnzoo.text.normalising import normalised
from rnnzoo.text.spacing import as_written, gaps_of, spaced_text
from rnnzoo.text.tokenizers import (
    Tokenizer,
    tokenizer_for_sequences,
    tokenizer_for_spans,
    tokenizer_for_texts,
    tokenizer_for_tokens,
)
from tests.text.typed_forms import FORMS

TEXT = "Hélène didn't say \"first floor, room 3.5\" to Mr. O'Neil-Kim (서울) at ada@b.org"
TRAINING = 'Mr. Li did n\'t say " room 3.5 " , well-known or not .'
TOKENS = TRAINING.split()
TOKENIZERS = {
    **{f"texts, {kind}": tokenizer_for_texts(kind, []) for kind in ("word", "whitespace", "char")},
    "subwords": tokenizer_for_sequences("subword", [(TEXT + n, TEXT) for n in "123"], False),
    "spans": tokenizer_for_spans("auto"),
    "tokens": tokenizer_for_tokens("auto", [TOKENS, TOKENS[:-1]]),
    "tokens, whitespace": tokenizer_for_tokens("whitespace", [TOKENS]),
}
ODD = [*"ﬁ…’´１，２Ａ \u200b\u200d\xad\ufe0f\u0301\u3000e.-ｶﾞ北\0\ufdfa", "n’t", "👩‍👧"]
odd_texts = st.lists(st.sampled_from(ODD) | st.text(max_size=3)).map("".join)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", TOKENIZERS)
def test_every_form_gives_the_tokens_and_the_spacing_of_plain_text(name, form):
    tokenizer = Tokenizer.from_json(json.loads(json.dumps(TOKENIZERS[name].to_json())))
    typed, plain = tokenizer.read(FORMS[form](TEXT)), tokenizer.read(TEXT)
    assert FORMS[form](TEXT) != TEXT and typed == plain
    assert spaced_text(typed, gaps_of(typed))[0] == TEXT
    assert tokenizer.read(list(map(FORMS[form], ["Hélène", "didn't"]))) == ["Hélène", "didn't"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(text=odd_texts)
def test_tokens_keep_their_place_and_lose_nothing_visible(text):
    assert normalised(normalised(text)) == normalised(text)
    for tokenizer in [*TOKENIZERS.values(), tokenizer_for_tokens("char", [["a", " "]])]:
        tokens = tokenizer.read(text)
        assert all(tokens) and len(gaps_of(tokens)) == len(tokens)
        found, wanted = ("".join("".join(each).split()) for each in (tokens, normalised(text)))
        assert unicodedata.normalize("NFD", found) == unicodedata.normalize("NFD", wanted)
    tokenizer = TOKENIZERS["tokens"]
    placed = [text[start:end] for _, start, end in tokenizer.tokenize(text)]
    assert placed == list(as_written(tokenizer.read(text)))


@pytest.mark.parametrize("text", ["10² Acme™ ½", "pʰ tʲ", "น้ำ", "ㅋㅋ", "«a» – b — c", "。、"])
def test_characters_that_mean_something_else_stay(text):
    assert normalised(text) == text


def test_a_chinese_comma_joins_no_two_numbers():
    assert tokenizer_for_spans("auto").read("到2010，500人") == ["到", "2010", ",", "500", "人"]


def test_a_tokenizer_that_was_saved_without_normalising_reads_text_as_it_is():
    tokenizer = Tokenizer.from_json(Tokenizer.from_json({"kind": "word"}).to_json())
    assert tokenizer.read("Ａda’s \u200b １") == ["Ａda’s", "\u200b", "１"]


@pytest.mark.parametrize("kind", ["word", "char", "subword"])
def test_targets_are_never_normalised(kind):
    target = "他说：“好！”（１０１…）"
    writer = tokenizer_for_sequences(kind, [("a", target)] * 3, reversible=True)
    assert writer.join(writer.read(target)) == target


def test_copied_names_and_numbers_get_their_spelling_back():
    source = "Zoe\u0308’s friend O’Brien owes １２ ｅｕｒｏｓ"
    found = respelled("L'ami de Zoë, O'Brien, doit 12 euros et 123.", source)
    assert found == "L'ami de Zoe\u0308, O’Brien, doit １２ euros et 123."
    assert keeps_spellings([("１２個", "１２ of them"), ("a", "b")])
    assert not keeps_spellings([("１２個", "12 of them"), ("a", "b")])
