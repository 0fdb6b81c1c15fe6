"""A tokenizer's settings and added tokens, against `transformers`."""

import json

import pytest
from tokenizers import BertWordPieceTokenizer

from rnnzoo.errors import UserError
from rnnzoo.pretrained.hub import ModelFiles
from rnnzoo.pretrained.tokenizer_files import tokenizer_spec
from rnnzoo.text.subwords import Subwords

PIECES = "[PAD] [UNK] [CLS] [SEP] [MASK] zoe zoë Zoë Zoe 東 京 ##京 co ##vid".split()  # noqa: SIM905
TEXT = "Zoë 東京 covid mRNA"
ADDED = {"added_tokens_decoder": {"14": {"content": "covid", "normalized": True, "special": False}}}


def our_ids(folder, files, is_fast):
    (folder / "vocab.txt").write_text("\n".join(PIECES), encoding="utf-8")
    if is_fast:
        BertWordPieceTokenizer(str(folder / "vocab.txt")).save(str(folder / "tokenizer.json"))
    for name, content in (files | {"config": {"model_type": "bert"}}).items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return sum(Subwords(tokenizer_spec(ModelFiles(str(folder)), False)).ids(TEXT.split()), [])


@pytest.mark.parametrize("is_fast", [False, True], ids=["vocab.txt", "tokenizer.json"])
@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config": {"do_lower_case": False}},
        {"tokenizer_config": {"strip_accents": False}},
        {"tokenizer_config": {"tokenize_chinese_chars": False}},
        {"tokenizer_config": ADDED},
        {"added_tokens": {"mrna": 15, "covid": 14}},
    ],
    ids=["cased", "accents", "chinese", "added_tokens_decoder", "added_tokens.json"],
)
@pytest.mark.slow
def test_the_pieces_are_those_of_transformers(files, is_fast, tmp_path):
    transformers = pytest.importorskip("transformers")
    usual, found = our_ids(tmp_path, {}, is_fast), our_ids(tmp_path, files, is_fast)
    wanted = transformers.AutoTokenizer.from_pretrained(tmp_path)(TEXT)["input_ids"][1:-1]
    assert found == wanted != usual


def test_an_added_token_never_gets_another_id(tmp_path):
    with pytest.raises(UserError, match="'covid' has the id 20"):
        our_ids(tmp_path, {"added_tokens": {"covid": 20}}, is_fast=False)
