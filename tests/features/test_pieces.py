"""A transformer gets the pieces that its own tokenizer gives for the raw text."""

import json

import numpy as np
import pytest
import tokenizers
from tokenizers import processors

from rnnzoo.features.inputs import Inputs
from rnnzoo.features.pieces import Pieces
from rnnzoo.features.subword_vectors import SubwordVectors
from rnnzoo.pretrained.hub import ModelFiles
from rnnzoo.text.subwords import Subwords
from rnnzoo.text.tokenizers import tokenizer_for_spans, tokenizer_for_texts, tokenizer_for_tokens
from tests.support import HUB_MARKS

TEXTS = [
    "i don't know, it's (really) 3.5% of a well-known sum.",
    'she said "no" and left!',
    "我们今天去北京大学。",
    "私は東京に住んでいます。",
    "ฉันชอบกินข้าว มากๆ",
    "",
]
TINY = {
    "sentencepiece": tokenizers.SentencePieceBPETokenizer,
    "byte-level": tokenizers.ByteLevelBPETokenizer,
    "wordpiece": tokenizers.BertWordPieceTokenizer,
}
HUB = [
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "FacebookAI/xlm-roberta-base",
    "FacebookAI/roberta-base",
]
TREEBANK = tokenizer_for_tokens("auto", [["I", "do", "n't", ",", "it", "'s", "a", "-", "b", "."]])


def tiny(kind):
    tokenizer = TINY[kind]()
    tokenizer.train_from_iterator(TEXTS * 2, 400, show_progress=False)
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
    return tokenizer.to_str()


@pytest.fixture(scope="module", params=[*TINY, *(pytest.param(n, marks=HUB_MARKS) for n in HUB)])
def spec(request):
    if request.param in TINY:
        return tiny(request.param)
    return ModelFiles(f"hf://{request.param}").find("tokenizer.json").read_text(encoding="utf-8")


def arrays_of(feature, sentences):
    saved = type(feature).from_json(json.loads(json.dumps(feature.to_json())))
    return Inputs([saved], sentences).batch(np.arange(len(sentences)))


def pieces_of(feature, sentences):
    return [(row[row > 0] - 1).tolist() for row in arrays_of(feature, sentences)["pieces"][:, 0]]


def test_an_encoder_reads_raw_texts_and_token_lists_as_the_models_own_tokenizer_does(spec):
    own, feature = tokenizers.Tokenizer.from_str(spec), Pieces(Subwords(spec), 512)
    wanted = [own.encode(text).ids for text in TEXTS]
    for tokenizer in (tokenizer_for_texts("word", []), tokenizer_for_spans("auto"), TREEBANK):
        assert pieces_of(feature, list(map(tokenizer.read, TEXTS))) == wanted
    unspaced = [TEXTS[1], TEXTS[0].replace("%", ""), *TEXTS[2:4]]
    for tokenizer in (tokenizer_for_spans("auto"), TREEBANK):
        found = pieces_of(feature, list(map(tokenizer.split, unspaced)))
        assert found == [own.encode(text).ids for text in unspaced]


def test_a_token_has_the_vectors_of_the_pieces_that_cover_it(spec):
    own, feature = tokenizers.Tokenizer.from_str(spec), SubwordVectors(Subwords(spec))
    for text in ["don't", *TEXTS[2:4]]:
        rows = arrays_of(feature, [TREEBANK.read(text)])["subwords"][0]
        encoding = own.encode(f" {text}", add_special_tokens=False)
        assert set(rows[rows > 0] - 1) == set(encoding.ids)
        for row, (_, start, end) in zip(rows, TREEBANK.tokenize(text), strict=True):
            places = zip(encoding.ids, encoding.offsets, strict=True)
            assert {x for x, (a, b) in places if a - 1 < end and start < b - 1} <= set(row - 1)


def test_a_piece_over_several_tokens_belongs_to_the_first():
    spec = tiny("sentencepiece")
    feature, tokens = Pieces(Subwords(spec), 512), TREEBANK.read(f"she {TEXTS[2]}")
    assert tokenizers.Tokenizer.from_str(spec).encode(tokens.text).tokens[1:-1] == [
        "▁she",
        f"▁{TEXTS[2]}",
    ]
    assert arrays_of(feature, [tokens])["piece_words"].tolist() == [[[0, 1, 2, 0]]]
    assert feature.covered_positions(tokens) == set(range(2, len(tokens)))


def test_a_released_model_splits_each_token_as_after_a_space():
    subwords, tokens = Subwords(tiny("sentencepiece")), TREEBANK.read(TEXTS[2])
    wanted = sum(subwords.ids(tokens), [])
    pieces = Pieces.from_json({"pieces": {"subwords": subwords.spec, "window": 512}})
    assert pieces_of(pieces, [tokens])[0][1:-1] == wanted
    ids = arrays_of(SubwordVectors.from_json({"subwords": subwords.spec}), [tokens])["subwords"]
    assert (ids[ids > 0] - 1).tolist() == wanted
