import json
import unicodedata
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rnnzoo.errors import UserError
from rnnzoo.text.tokenizers import (
    Tokenizer,
    tokenizer_for_sequences,
    tokenizer_for_texts,
    tokenizer_for_tokens,
)
from tests.support import DATA, read

KINDS = ["word", "whitespace", "char"]
FRAGMENTS = ["n't", "'s", "Mr.", "http://a.b", "@a", "3.5%", "北京", "ɑ̃", "น้ำ", *" \t\u00a0\x1c.-"]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4)).map("".join)
seeded = settings(derandomize=True, deadline=None)


def learned(*sentences):
    return tokenizer_for_tokens("auto", [sentence.split() for sentence in sentences])


@pytest.fixture(scope="module")
def tokenizers():
    mixed = learned("Mr. Li is n't @home , it 's 5% .", "我 去 北京 。", "北京 很 大 。")
    return [mixed, *map(Tokenizer, KINDS)]


@seeded
@given(text=texts)
def test_tokens_cover_the_text_and_survive_saving(tokenizers, text):
    for tokenizer in tokenizers:
        tokens = tokenizer.tokenize(text)
        assert all(token.text and text[token.start : token.end] == token.text for token in tokens)
        assert all(left.end <= right.start for left, right in pairwise(tokens))
        assert "".join(token.text for token in tokens) == "".join(text.split())
        saved = Tokenizer.from_json(json.loads(json.dumps(tokenizer.to_json())))
        assert saved.split(text) == [token.text for token in tokens]


@pytest.mark.parametrize("kind", KINDS)
@seeded
@given(text=texts)
def test_reversible_tokenizers_give_the_text_back(kind, text):
    tokenizer = tokenizer_for_sequences(kind, [], reversible=True)
    assert tokenizer.join(tokenizer.split(text)) == " ".join(text.split())


SUBWORDS = tokenizer_for_sequences(
    "subword",
    [("Ada owes the 950 euros", "l'Ada doit 北京"), ("Zed", "Zed Zed Zed")]
    + [(f"Ada owes {n}", "doit 北京") for n in range(3)],
    True,
)


@seeded
@given(text=texts)
def test_subwords_give_any_text_back(text):
    saved = Tokenizer.from_json(json.loads(json.dumps(SUBWORDS.to_json())))
    assert saved.join(saved.split(text)) == " ".join(unicodedata.normalize("NFC", text).split())


def test_subwords_cut_a_name_alike_anywhere_and_merge_nothing_of_one_example():
    found = SUBWORDS.split("(Ada) Ada owes Zed 95 北京")
    assert "|".join(found) == "(|Ada|)| |Ada| owes| |Z|e|d| |9|5| |北|京"


@pytest.mark.parametrize(
    ("sample", "kind", "tokens"),
    [
        (["abélia", "accident"], "char", list("abélia")),
        (["a p s ɑ̃ s", "t͡ʃ a"], "whitespace", ["a", "p", "s", "ɑ̃", "s"]),
        (["Hello, नमस्ते!", "Good morning"], "word", ["Hello", ",", "नमस्ते", "!"]),
        (["我爱Python。", "你好"], "word", ["我", "爱", "Python", "。"]),
        (["น้ำดี"], "word", ["น้ำ", "ดี"]),
    ],
)
def test_choice_for_raw_texts(sample, kind, tokens):
    tokenizer = tokenizer_for_texts("auto", sample)
    assert (tokenizer.kind, tokenizer.split(sample[0])) == (kind, tokens)


@pytest.mark.parametrize(
    ("training", "text", "tokens"),
    [
        ("a tumour - suppressor gene .", "X-linked.", "X - linked ."),
        ("a well-known gene .", "X-linked.", "X-linked ."),
        ("It 's late , is n't it ?", "Ada’s dog can't.", "Ada ’s dog ca n't ."),
        ("It's late , isn't it ?", "Ada's dog can't.", "Ada's dog can't ."),
        ("@bo hi #yes !", "@ada_l: #nlp http://a.org/x.", "@ada_l : #nlp http://a.org/x ."),
        ("Dr. Li left . | See Dr. Li .", "Ask Dr. Wu.", "Ask Dr. Wu ."),
        ("Dr. Li left . We stay .", "Ask Dr. Wu.", "Ask Dr . Wu ."),  # One sentence's word.
        ("l' eau est là . | l' or", "l'ami.", "l' ami ."),
        ("play rocky ii: the album", "play r&b, now", "play r&b, now"),
        ("Ada flew to Lisbon", "Bob left Rome.", "Bob left Rome ."),
        ("我 在 B B C", "他去IBM", "他 去 I B M"),
        ("我 在 BBC", "他去IBM", "他 去 IBM"),
    ],
)
def test_raw_text_is_split_like_the_training_tokens(training, text, tokens):
    assert learned(*training.split(" | ")).split(text) == tokens.split()


def test_saved_text_is_never_a_pattern():
    rules = {"in_words": "]|.*[^\\", "clitics": ["(", ".*"]}
    assert Tokenizer.from_json({"kind": "word", "rules": rules}).split("a*b,c") == ["a*b", ",", "c"]


@pytest.mark.parametrize("data", [{}, [], {"kind": "bytes"}, {"kind": "word", "pattern": "a"}])
def test_damaged_description_is_refused(data):
    with pytest.raises(UserError, match="damaged"):
        Tokenizer.from_json(data)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data")
@pytest.mark.parametrize(
    ("pattern", "least_f1"),
    [("ud_en_ewt/en_ewt-ud-{}.conllu", 98.5), ("uner_zh_gsdsimp/zh_gsdsimp-ud-{}.iob2", 89)],
)
def test_learned_tokenizer_recovers_the_tokens_of_unseen_text(pattern, least_f1):
    def offsets(tokens):
        return set(pairwise(accumulate((len("".join(t.split())) for t in tokens), initial=0)))

    paths = [DATA / pattern.format(split) for split in ("train", "dev")]
    train, dev = ([e.text for e in read(p, "tagging").examples] for p in paths)
    tokenizer = tokenizer_for_tokens("auto", train)
    lines = paths[1].read_text(encoding="utf-8").split("\n")
    raw = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    pairs = [(offsets(tokenizer.split(t)), offsets(g)) for t, g in zip(raw, dev, strict=True)]
    f1 = 200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)
    print(f"token F1 {f1:.1f}")
    assert f1 > least_f1
