"""The tables of scores. Finished runs are used again; delete their folders to repeat them."""

import json
import os
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import rnnzoo
from benchmarks import baselines
from benchmarks.corpora import examples_of, pairs, set_aside, work_file, written
from benchmarks.reporting import RNNZOO, WORK, flags, print_markdown
from benchmarks.runs import Run, main, minutes, spread
from rnnzoo.config.yaml_files import read_config
from rnnzoo.data.named import fetch
from rnnzoo.registry import entry_of
from rnnzoo.tasks import tasks_for
from rnnzoo.text.schemes import spans

CRF = "stacked_bilstm_crf"
SEEDS = (0, 1, 2)
TAGGER_ALONE: dict[str, Any] = {"recase": 0}
CLASSIFIER_ALONE = {"ngrams": False}
"""For the tables that compare networks, without the parts of the recipe that they all share."""
DEFAULTS = {
    "ncbi_disease": (CRF, SEEDS),
    "snips": (CRF, SEEDS[:1]),
    "ud_en_ewt": (CRF, SEEDS[:1]),
    "uner_zh_gsdsimp": (CRF, SEEDS[:1]),
    "banking77": ("bilstm", SEEDS),
    "sigmorphon2021_g2p": ("attention_seq2seq", SEEDS[:1]),
}


def default_runs(data: str) -> list[Run]:
    model, seeds = DEFAULTS[data]
    return [Run(model, data=data, seed=seed) for seed in seeds]


def classical() -> None:
    rows = [
        (data, f"{(baselines.svm if model == 'bilstm' else baselines.crfsuite)(data):.2f}")
        for data, (model, _) in DEFAULTS.items()
        if "seq2seq" not in model
    ]
    print_markdown("CRFsuite and SVM", ("Data", "Test"), rows)


def defaults() -> None:
    runs = {data: default_runs(data) for data in DEFAULTS}
    rows = [
        (data, DEFAULTS[data][0], spread(each, "dev"), spread(each), minutes(each))
        for data, each in runs.items()
    ]
    print_markdown("Defaults", ("Data", "Name", "Dev", "Test", "Minutes"), rows)


def options() -> None:
    """Whether an option should be a default, by dev data. Classifiers run without n-grams."""
    changes: list[dict[str, Any]] = [{}, {"layer_norm": True}, {"recurrent_dropout": 0.25}]
    changes += [{"weight_decay": 0.05}, {"pooling": "attention"}]
    columns = {data: (CRF, {"data": data}) for data in ("ncbi_disease", "uner_zh_gsdsimp", "snips")}
    columns["banking77"] = ("bilstm", {"data": "banking77", **CLASSIFIER_ALONE})
    runs = [
        [
            [Run(model, **settings, seed=0, **change)]
            if entry_of(model).free.keys() >= change.keys()
            else []
            for model, settings in columns.values()
        ]
        for change in changes
    ]
    rows = [
        (" ".join(flags(change)[1::2]), *(spread(each, "dev") if each else "" for each in row))
        for change, row in zip(changes, runs, strict=True)
    ]
    print_markdown("Options, on dev data", ("Change", *columns), rows)


def formats() -> None:
    """`ncbi_disease` as character spans, and as Parquet with numbered tags."""
    import pyarrow.parquet

    names, files = ["O", "B-Disease", "I-Disease"], {"spans": {}, "Parquet": {}}
    stored = {"info": {"features": {"ner_tags": {"feature": {"names": names}}}}}
    for split in ("train", "dev", "test"):
        examples = examples_of("ncbi_disease", split, "tagging")
        rows = []
        for example in examples:
            starts = np.cumsum([0, *(len(token) + 1 for token in example.text)]).tolist()
            marks = [
                (starts[a], starts[b] - 1, kind) for a, b, kind in spans(example.answer, "IOB2")
            ]
            rows.append((" ".join(example.text), marks))
        files["spans"][split] = written(f"ncbi_spans_{split}", rows, ("text", "label"))
        numbers = [list(map(names.index, example.answer)) for example in examples]
        table = pyarrow.table({"tokens": [e.text for e in examples], "ner_tags": numbers})
        files["Parquet"][split] = path = work_file(f"ncbi_{split}.parquet")
        pyarrow.parquet.write_table(
            table.replace_schema_metadata({"huggingface": json.dumps(stored)}), path
        )
    runs = {"CoNLL": [Run(CRF, data="ncbi_disease", seed=0)]} | {
        k: [Run(CRF, **v)] for k, v in files.items()
    }
    rows = [(name, spread(each, "dev"), spread(each)) for name, each in runs.items()]
    print_markdown("ncbi_disease in three formats", ("Format", "Dev F1", "Test F1"), rows)


def small() -> None:
    """200 training examples, from which the dev data is held out."""
    keys = {
        "tagging": ("tokens", "tags"),
        "classification": ("text", "label"),
        "seq2seq": ("source", "target"),
    }
    runs = {}
    for data, task in (
        ("snips", "tagging"),
        ("snips", "classification"),
        ("sigmorphon2021_g2p", "seq2seq"),
    ):
        few = pairs(set_aside(examples_of(data, "train", task), task, 200)[1])
        files = {"train": written(f"{data}_{task}_200", few, keys[task]), "test": fetch(data).test}
        name = {"tagging": CRF, "classification": "bilstm", "seq2seq": "attention_seq2seq"}[task]
        runs[data, name] = Run(name, **files, task=task)
    rows = [(*names, spread([run])) for names, run in runs.items()]
    print_markdown("200 examples", ("Data", "Name", "Test"), rows)


def recipes() -> None:
    """`RNNZOO_VECTORS` names the GloVe file, if it does not stand beside the recipes."""
    runs = {}
    for data in DEFAULTS:
        path = Path(f"zoo_configs/recipes/{data}.yaml")
        vectors = "vectors" in read_config(path) and os.environ.get("RNNZOO_VECTORS")
        alone = {CRF: TAGGER_ALONE, "bilstm": CLASSIFIER_ALONE}.get(DEFAULTS[data][0], {})
        runs[data] = Run(str(path), **alone, **({"vectors": vectors} if vectors else {}))
    rows = [
        (data, spread([run], "dev"), spread([run]), minutes([run])) for data, run in runs.items()
    ]
    print_markdown("Recipes", ("Data", "Dev", "Test", "Minutes"), rows)


def stacking() -> None:
    """The widths give each recurrent stack about the same number of weights."""
    variants: dict[str, tuple[str, dict[str, Any]]] = {
        "2 separate layers, CRF": (CRF, {}),
        "2 interleaved layers, CRF": (CRF, {"stacking": "interleaved", "units": 116}),
        "1 layer, CRF": ("bilstm_crf", {"units": 190}),
        "2 separate layers, softmax": ("stacked_bilstm", dict(entry_of(CRF).overrides)),
    }
    runs = {
        title: [Run(name, data="ncbi_disease", seed=seed, **TAGGER_ALONE, **more) for seed in SEEDS]
        for title, (name, more) in variants.items()
    }
    rows = [
        (title, f"{each[0].metrics['parameters']:,}", spread(each, "dev"), spread(each))
        for title, each in runs.items()
    ]
    print_markdown("Stacking on ncbi_disease", ("Model", "Parameters", "Dev F1", "Test F1"), rows)


def lazy() -> None:
    lazy = [Run(CRF, data="ncbi_disease", seed=seed, **TAGGER_ALONE) for seed in SEEDS]
    dense = Run(CRF, data="ncbi_disease", seed=0, **TAGGER_ALONE, lazy_embeddings=False)
    both = {"lazy": lazy, "dense": [dense]}
    rows = [(name, spread(runs, "dev"), spread(runs)) for name, runs in both.items()]
    print_markdown("Embedding updates on ncbi_disease", ("Rule", "Dev F1", "Test F1"), rows)


def classifiers() -> None:
    """Six epochs each."""
    names = [
        name for name in rnnzoo.list_models() if "classification" in tasks_for(entry_of(name).free)
    ]
    runs = {name: Run(name, data="banking77", epochs=6, **CLASSIFIER_ALONE) for name in names}
    scores = {
        name: (spread([run]), f"{run.metrics['parameters']:,}", minutes([run]))
        for name, run in runs.items()
    }
    texts = [example.text for example in examples_of("banking77", "test", "classification")]
    rows = []
    for name, run in runs.items():
        predict = partial(rnnzoo.load(run.folder).predict, texts)
        seconds = np.median(timeit.repeat(predict, timer=time.process_time, repeat=7, number=1))
        rows.append((name, *scores[name], f"{len(texts) / seconds:,.0f}"))
    print_markdown(
        "Classifiers on banking77", ("Name", "Accuracy", "Parameters", "Minutes", "Texts/s"), rows
    )


def translation() -> None:
    """1,000 pairs are set aside for the test, with all the translations of a source on one side."""
    rest, test = set_aside(examples_of("tatoeba_cmn", "train", "seq2seq"), "seq2seq", 1000)
    parts = {"train": rest, "test": test}
    files = {
        split: written(f"tatoeba_{split}", pairs(part), ("source", "target"))
        for split, part in parts.items()
    }
    runs = {name: Run(name, **files) for name in ("seq2seq", "attention_seq2seq")}
    rows = [
        (name, *(f"{run.metrics['test'][key]:.1f}" for key in ("bleu", "chrf")), minutes([run]))
        for name, run in runs.items()
    ]
    print_markdown("English to Chinese", ("Name", "BLEU", "chrF", "Minutes"), rows)
    samples = test[100::200]
    outputs = [
        rnnzoo.load(run.folder).predict([pair.text for pair in samples]) for run in runs.values()
    ]
    rows = [
        (pair.text, pair.answer, *(o.text for o in found))
        for pair, *found in zip(samples, *outputs, strict=True)
    ]
    print_markdown("Samples", ("Source", "Reference", *runs), rows)


def tuning() -> None:
    """The defaults against a search of 20 minutes, with a worker on each core.

    The search has seed 0. Its winner is trained again with the others, which it cannot have fitted.
    """
    folder = WORK / "tuning"
    if not (folder / "metrics.json").exists():
        command = [*RNNZOO, "tune", CRF, "--out", str(folder), "--minutes", "20", "--workers", "2"]
        settings = {"data": "wnut17", "word_dropout": "{min: 0.0, max: 0.5}"}
        subprocess.run([*command, *flags(settings)], check=True, stdout=sys.stderr)
    trials = json.loads((folder / "trials.json").read_text(encoding="utf-8"))
    done = sum(trial["status"] == "done" for trial in trials)
    runs = {
        name: [Run(CRF, data="wnut17", seed=seed, **values) for seed in SEEDS]
        for name, values in (("Defaults", {}), (f"Best of {done} trials", trials[0]["values"]))
    }
    rows = [
        (name, spread(each[:1], "dev"), spread(each[:1]), spread(each, "dev"), spread(each))
        for name, each in runs.items()
    ]
    header = ("Run", "Dev F1, seed 0", "Test F1, seed 0", "Dev F1", "Test F1")
    print_markdown("Tuning on wnut17", header, rows)


def int8() -> None:
    rows = []
    for data in ("ncbi_disease", "snips", "ud_en_ewt", "uner_zh_gsdsimp", "banking77"):
        run = default_runs(data)[0]
        objective, path = run.metrics["objective"], run.folder / "int8.onnx"
        rnnzoo.export(run.folder, path, int8=True, overwrite=True)
        score = rnnzoo.load(path).evaluate(fetch(data).test)[objective]
        rows.append((data, f"{run.score():.2f}", f"{score:.2f}"))
    print_markdown("int8", ("Data", "float32", "int8"), rows)


if __name__ == "__main__":
    main(
        __doc__,
        [
            defaults,
            options,
            classical,
            formats,
            small,
            recipes,
            stacking,
            lazy,
            classifiers,
            translation,
            tuning,
            int8,
        ],
    )
