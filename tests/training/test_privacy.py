"""A number or an address that one example holds is in no file of a run, spelled out or hashed."""

import base64
import html
import json
import zipfile
from itertools import pairwise
from zlib import crc32

import numpy as np
import onnx
import pytest

import rnnzoo
from rnnzoo.features.vocabulary import hashed
from tests.corpora import examples
from tests.support import files_in
from tests.training.events import events

PRIVATE = "card 4929173055618842 or 5310-7764-2290 of zed.quux@wibble.org told xylophonist"
IN_DEV = "card 6011887734509921 of kim.blorp@frobnitz.org told"
PARTS = ["4929173055618842", "5310", "7764", "2290", "quux", "wibble", "5310-7764-2290"]
DEV_PARTS = ["6011887734509921", "blorp", "frobnitz"]
SECRETS = ["4111111111111111", "zed.quux@example.org", "xylophonist"]


def example_of(task, text):
    if task == "tagging":
        return text.split(), ["B-PER"] * len(text.split())
    return text, text if task == "seq2seq" else "NA"


def metadata_of(folder):
    with zipfile.ZipFile(folder / "model.keras") as archive:
        yield archive.read("rnnzoo.json").decode()
    yield from (entry.value for entry in onnx.load(folder / "m.onnx").metadata_props)


def logged_text(folder):
    values = (value for steps in events(folder / "logs").values() for _, value in steps)
    texts = [value.item() for value in values if value.dtype == object and not value.shape]
    return html.unescape(b"\n".join(texts).decode(errors="replace"))


def ngram_hashes(folder):
    with zipfile.ZipFile(folder / "model.keras") as archive:
        saved = json.loads(archive.read("rnnzoo.json"))["features"]["ngrams"]["hashes"]
    return set(np.frombuffer(base64.b64decode(saved), "<u4").tolist())


def pair_hash(left, right):
    return (crc32(left.encode()) * 1_000_003 + crc32(right.encode()) * 31 + 7) % 2**31


@pytest.mark.parametrize(
    ("task", "tokenizer"),
    [("tagging", "auto"), ("classification", "auto"), ("seq2seq", "word"), ("seq2seq", "subword")],
)
@pytest.mark.usefixtures("fake_step")
def test_no_file_holds_them(task, tokenizer, tmp_path):
    run, dev = tmp_path / "run", example_of(task, IN_DEV)
    train = [example_of(task, PRIVATE), *examples(task, 40), example_of(task, PRIVATE)]
    settings = {"train": train, "epochs": 1, "units": 4, "out": run, "verbose": False}
    if task == "seq2seq":
        settings |= {"tokenizer": tokenizer, "target_tokenizer": tokenizer}
        settings["dev"] = [dev, example_of(task, "two 6011887734509921")]
    else:
        rows = "".join(f"{word} 1 {n}\n" for n, word in enumerate(["the", *PARTS]))
        (tmp_path / "v.txt").write_text(rows)
        settings |= {"vectors": tmp_path / "v.txt", "max_vectors": 1}
        settings["dev"] = [dev, (dev[0], "007")] if task == "classification" else [dev]
    pipeline = rnnzoo.train("attention_seq2seq" if task == "seq2seq" else "gru", **settings)
    rnnzoo.export(pipeline, run / "m.onnx")

    metadata, logs = "\n".join(metadata_of(run)), logged_text(run)
    readable = "\n".join([metadata, logs, (run / "logs" / "words.tsv").read_text("utf-8")])
    for part in [*PARTS, *DEV_PARTS, "zed.quux@wibble.org"]:
        assert str(hashed(part)) not in metadata
        assert f'"{part}"' not in metadata and (part.isdigit() or part not in readable)
    assert "card •••••••••••••••• of •••.•••••@••••••••.••• told" in logs
    assert DEV_PARTS[0] not in logs.replace(" | ", "")
    if tokenizer != "subword":  # The search does find the hash of a rare word.
        assert str(hashed("xylophonist")) in metadata
    if task == "classification":
        hashes, tokens = ngram_hashes(run), pipeline.input.parse(PRIVATE, "")
        assert {pair_hash("spy", "the"), crc32(b"xylophonist") % 2**31} <= hashes
        assert not hashes & {pair_hash(*pair) for pair in pairwise(tokens)}
        assert not hashes & {crc32(part.encode()) % 2**31 for part in PARTS}
        runs = (part[at : at + 4] for part in PARTS for at in range(len(part) - 3))
        assert not hashes & {crc32(each.encode()) | 2**31 for each in runs}


@pytest.mark.parametrize(
    ("task", "tokenizer"),
    [("tagging", "auto"), ("classification", "auto"), ("seq2seq", "word"), ("seq2seq", "subword")],
)
def test_no_file_spells_out_a_word_that_one_example_holds(task, tokenizer, tmp_path):
    words = [*SECRETS, SECRETS[0]]
    answer = {"tagging": ["O"] * 4, "classification": "NA", "seq2seq": " ".join(words)}[task]
    private = (words if task == "tagging" else " ".join(words), answer)
    settings = {
        "train": [private, *examples(task, 40), private],
        "dev": examples(task, 5),
        "epochs": 1,
    }
    if task == "seq2seq":
        settings |= {"tokenizer": tokenizer, "target_tokenizer": tokenizer, "num_layers": 1}
    else:
        (tmp_path / "v.txt").write_text("the 1 0\nxylophonist 0 1\n")
        settings |= {"vectors": tmp_path / "v.txt", "max_vectors": 1}
    name = "seq2seq" if task == "seq2seq" else "gru"
    pipeline = rnnzoo.train(name, **settings, units=4, out=tmp_path / "run", verbose=False)
    rnnzoo.export(pipeline, tmp_path / "run" / "m.onnx")
    with zipfile.ZipFile(tmp_path / "run" / "model.keras") as archive:
        saved = [*files_in(tmp_path / "run").values(), *map(archive.read, archive.namelist())]
    assert [word for word in (*SECRETS, "quux") if word.encode() in b"".join(saved)] == []
    loaded = rnnzoo.load(tmp_path / "run")
    if task == "seq2seq":
        assert loaded.task._decoded(loaded.task._encoded(answer, ()), ()) == answer
        return
    ids = loaded.encode([["xylophonist", "pianist"]])
    for row in (ids["tokens"][0], ids["vectors"][0]):
        assert row[0] > 1 == row[1]  # It still knows the word.
