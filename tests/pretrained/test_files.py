"""A model that cannot be used says why, before any training."""

import os
import subprocess

import pytest

from rnnzoo.errors import UserError
from rnnzoo.pretrained.transformer import Transformer
from tests.corpora import written
from tests.support import COMMAND, MINILM, environment, needs_hub
from tests.tiny_transformer import changed, tiny_bert


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda f: changed(f, model_type="gpt2"),
            "family 'gpt2'.*BERT, RoBERTa, XLM-R, DistilBERT",
        ),
        (lambda f: changed(f, hidden_act="relu"), "hidden_act='relu'"),
        (lambda f: changed(f, vocab_size=9), "tokenizer does not fit"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "pickles"),
        (lambda f: os.truncate(f / "model.safetensors", 500), "damaged"),
        (lambda f: (f / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda f: (f / "tokenizer.json").write_text("{}"), "tokenizer is damaged"),
        (lambda f: (f / "config.json").write_text("{"), "not JSON"),
        (lambda f: (f / "config.json").write_text("[]"), "damaged"),
        (lambda f: (f / "config.json").unlink(), "no folder with a config.json"),
    ],
)
def test_a_folder(spoil, message, tmp_path):
    spoil(tiny_bert(tmp_path))
    with pytest.raises(UserError, match=message):
        Transformer(str(tmp_path))


@pytest.mark.parametrize("name", ["hf://", "hf:/a/b", "hf://a/b/c", "hf://a b"])
def test_a_malformed_name(name):
    with pytest.raises(UserError, match="Write hf://OWNER/NAME"):
        Transformer(name)


def test_no_network_gives_one_line_and_no_folder(tmp_path):
    data = written(tmp_path / "train.tsv", "classification")
    done = subprocess.run(
        [*COMMAND, "train", "gru", "--train", data, "--set", f"vectors={MINILM}"],
        env=environment(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty")),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "network" in done.stderr
    assert not (tmp_path / "runs").exists()


@needs_hub
def test_a_revision_that_does_not_exist():
    with pytest.raises(UserError, match="no such model or revision"):
        Transformer(f"{MINILM}@no-such-branch")
