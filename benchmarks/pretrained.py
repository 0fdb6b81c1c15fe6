"""Scores with few labels, bare and with a transformer, and the plot of score against speed.

`RNNZOO_DATA` must also hold `few_labels/`, as docs/results.md describes it.
"""

import os
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import rnnzoo
from benchmarks.baselines import crfsuite_tagger
from benchmarks.corpora import read
from benchmarks.reporting import print_markdown
from benchmarks.runs import Run, main, minutes
from rnnzoo.data.named import fetch
from rnnzoo.scoring.entities import entity_scores

CRF = "stacked_bilstm_crf"
ROBERTA = "hf://FacebookAI/roberta-base"
MINILM = "hf://sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "hf://google-bert/bert-base-multilingual-cased"
WAYS = ("bare", "vectors", "encoder", "teacher")
TABLE = {
    "few_labels/uner_en": (CRF, ROBERTA, WAYS),
    "few_labels/ncbi": (CRF, ROBERTA, WAYS),
    "few_labels/banking77": ("bilstm", MINILM, WAYS),
    "wnut17": (CRF, ROBERTA, WAYS[:3]),
    "banking77": ("bilstm", MINILM, ("bare", "encoder")),
    "uner_zh_gsdsimp": (CRF, MULTILINGUAL, WAYS[:2]),
}


def folder_of(data: str) -> Path:
    return Path(os.environ["RNNZOO_DATA"], data)


def files_of(data: str) -> dict[str, Any]:
    if data == "few_labels/banking77":
        return {"train": folder_of(data) / "train.csv", "test": fetch("banking77").test}
    if data.startswith("few_labels/"):
        return {split: folder_of(data) / f"{split}.conll" for split in ("train", "dev", "test")}
    return {"data": data, "seed": 0}


def run_of(data: str, way: str, **settings: Any) -> Run:
    model, transformer, _ = TABLE[data]
    if way == "encoder" and "dev" in files_of(data):  # The teacher is that very model.
        return run_of(data, "teacher").stage("teacher")
    more: dict[str, Any] = {} if way == "bare" else {way: transformer}
    if way == "teacher":
        more["unlabelled"] = folder_of(data) / "unlabelled.txt"
    return Run(model, **files_of(data), **more, **settings)


def scores() -> None:
    runs = {data: {way: run_of(data, way) for way in ways} for data, (*_, ways) in TABLE.items()}
    rows = [
        (
            data,
            *(f"{each[way].score():.1f}" if way in each else "" for way in WAYS),
            minutes(list(each.values())),
        )
        for data, each in runs.items()
    ]
    print_markdown("Test scores", ("Data", *WAYS, "Most minutes on one core"), rows)


def soft_targets() -> None:
    rows = []
    for data in ("few_labels/ncbi", "few_labels/banking77"):
        runs = run_of(data, "teacher"), run_of(data, "teacher", soft_targets=True)
        rows.append((data, *(f"{run.score('dev'):.1f}" for run in runs)))
    print_markdown("Students' dev scores", ("Data", "Best answers", "`soft_targets`"), rows)


def no_labels() -> None:
    """The teacher has a type, MISC, that the test data lacks. So scores are by type."""
    folder = folder_of("few_labels/uner_en")
    teacher = {"teacher": "hf://dslim/bert-base-NER", "unlabelled": folder / "unlabelled.txt"}
    metrics = Run(CRF, **teacher, test=folder / "test.conll").metrics
    kinds = ("PER", "LOC", "ORG")
    rows = [
        (name, *(f"{each['test']['types'][kind]['f1']:.1f}" for kind in kinds))
        for name, each in (("teacher", metrics["teacher"]), ("student", metrics))
    ]
    print_markdown("A student of dslim/bert-base-NER", ("F1", *kinds), rows)


def _words_a_second(taggers: dict[str, Any], sentences: list[Any]) -> dict[str, float]:
    """Medians of alternating passes. The transformer reads a twentieth of the sentences."""
    rates = defaultdict(list)
    for _ in range(7):
        for name, tag in taggers.items():
            part, began = sentences[:: 20 if "encoder" in name else 1], time.process_time()
            tag(part)
            rates[name].append(sum(map(len, part)) / (time.process_time() - began))
    return {name: statistics.median(each) for name, each in rates.items()}


def plot() -> None:
    """Speed is from ONNX, for a second of processor time, on the test sentences."""
    data = "few_labels/uner_en"
    train, test = (read(files_of(data)[split], "tagging") for split in ("train", "test"))
    sentences, gold = zip(*((e.text, e.answer) for e in test.examples), strict=True)
    classical = crfsuite_tagger(train)
    taggers = {"CRFsuite": lambda each: list(map(classical, each))}
    f1 = {"CRFsuite": entity_scores(gold, list(map(classical, sentences)), "IOB2")["f1"]}
    for way in WAYS:
        name = "encoder: roberta-base itself" if way == "encoder" else way
        f1[name], path = (run := run_of(data, way)).score(), run.folder / "model.onnx"
        rnnzoo.export(run.folder, path, overwrite=True)
        taggers[name] = rnnzoo.load(path).predict
    points = {k: (rate, f1[k]) for k, rate in _words_a_second(taggers, list(sentences)).items()}
    rows = [(name, f"{speed:,.0f}", f"{score:.1f}") for name, (speed, score) in points.items()]
    print_markdown(data, ("Model", "Words/s", "Test F1"), rows)
    figure = Figure((6.4, 3.6), layout="tight")
    axes = figure.subplots()
    for name, point in points.items():
        axes.scatter(*point, color="tab:gray" if name == "CRFsuite" else "tab:blue")
        axes.annotate(name, point, (6, -3), textcoords="offset points")
    axes.set(xscale="log", xlabel="Words a second on one core", ylabel="Entity F1")
    axes.set(title="English names, from 1,500 labelled sentences", xmargin=0.2, ymargin=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig("docs/score_and_speed.png", dpi=110)


if __name__ == "__main__":
    main(__doc__, [scores, soft_targets, no_labels, plot])
