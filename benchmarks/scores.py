"""The tables of scores. Finished runs are used again; delete their folders to repeat them."""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import rnnzoo
from benchmarks import baselines
from benchmarks.reporting import RNNZOO, WORK, flags, print_markdown, with_threads
from rnnzoo.data.examples import content
from rnnzoo.data.named import fetch
from rnnzoo.data.options import ReadOptions
from rnnzoo.data.reading import read
from rnnzoo.data.splitting import hold_out
from rnnzoo.registry import entry_of
from rnnzoo.text.schemes import spans
from rnnzoo.training.config_file import read_config

CRF = "stacked_bilstm_crf"
SEEDS = (0, 1, 2)
DEFAULTS = {
    "ncbi_disease": (CRF, SEEDS),
    "snips": (CRF, SEEDS[:1]),
    "ud_en_ewt": (CRF, SEEDS[:1]),
    "uner_zh_gsdsimp": (CRF, SEEDS[:1]),
    "banking77": ("bilstm", SEEDS),
    "sigmorphon2021_g2p": ("attention_seq2seq", SEEDS[:1]),
}
pool = ThreadPoolExecutor(1)


class Run:
    """`rnnzoo train` on one core. It starts at once, and `metrics` waits for it."""

    def __init__(self, model: str, **settings: Any) -> None:
        words = [Path(model).stem, *(f"{k}={Path(str(v)).stem}" for k, v in settings.items())]
        self.folder = WORK / "scores" / ",".join(words)
        command = [*RNNZOO, "train", model, "--out", str(self.folder), *flags(settings)]
        self._done = pool.submit(self._train, command)

    def _train(self, command: list[str]) -> None:
        if not (self.folder / "metrics.json").exists():
            subprocess.run(command, env=with_threads(1, 1), check=True, stdout=subprocess.DEVNULL)

    @property
    def metrics(self) -> dict[str, Any]:
        self._done.result()
        return json.loads((self.folder / "metrics.json").read_text(encoding="utf-8"))

    def score(self, split: str = "test") -> float:
        scores = self.metrics[split]
        if "exact_match" in scores:
            return 100 - scores["exact_match"]  # The word error of spelling to sounds.
        return scores[self.metrics["objective"]]


def spread(runs: Sequence[Run], split: str = "test") -> str:
    scores = [run.score(split) for run in runs]
    more = f" ± {statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.2f}{more}"


def minutes(runs: Sequence[Run]) -> str:
    return f"{max(run.metrics['seconds'] for run in runs) / 60:.1f}"


def default_runs(data: str) -> list[Run]:
    model, seeds = DEFAULTS[data]
    return [Run(model, data=data, seed=seed) for seed in seeds]


def examples_of(data: str, split: str, task: Any) -> list[Any]:
    return read(getattr(fetch(data), split), task, ReadOptions()).examples


def written(name: str, examples: Iterable[Any], keys: Sequence[str]) -> Path:
    path = WORK / "data" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (json.dumps(dict(zip(keys, content(e), strict=True))) + "\n" for e in examples)
    path.write_text("".join(rows), encoding="utf-8")
    return path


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
        few = hold_out(examples_of(data, "train", task), 200, seed=0)[1]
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
        runs[data] = Run(str(path), **({"vectors": vectors} if vectors else {}))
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
        title: [Run(name, data="ncbi_disease", seed=seed, **more) for seed in SEEDS]
        for title, (name, more) in variants.items()
    }
    rows = [
        (title, f"{each[0].metrics['parameters']:,}", spread(each, "dev"), spread(each))
        for title, each in runs.items()
    ]
    print_markdown("Stacking on ncbi_disease", ("Model", "Parameters", "Dev F1", "Test F1"), rows)


def lazy() -> None:
    dense = Run(CRF, data="ncbi_disease", seed=0, lazy_embeddings=False)
    both = {"lazy": default_runs("ncbi_disease"), "dense": [dense]}
    rows = [(name, spread(runs, "dev"), spread(runs)) for name, runs in both.items()]
    print_markdown("Embedding updates on ncbi_disease", ("Rule", "Dev F1", "Test F1"), rows)


def classifiers() -> None:
    """Six epochs each."""
    names = [name for name in rnnzoo.list_models() if "classification" in entry_of(name).tasks]
    runs = {name: Run(name, data="banking77", epochs=6) for name in names}
    scores = {
        name: (spread([run]), f"{run.metrics['parameters']:,}", minutes([run]))
        for name, run in runs.items()
    }
    texts = [example.text for example in examples_of("banking77", "test", "classification")]
    rows = []
    for name, run in runs.items():
        pipeline = rnnzoo.load(run.folder)
        pipeline.predict(texts[:64])
        began = time.process_time()
        pipeline.predict(texts)
        rows.append((name, *scores[name], f"{len(texts) / (time.process_time() - began):,.0f}"))
    print_markdown(
        "Classifiers on banking77", ("Name", "Accuracy", "Parameters", "Minutes", "Texts/s"), rows
    )


def translation() -> None:
    """1,000 pairs are set aside for the test, with all the translations of a source on one side."""
    rest, test = hold_out(examples_of("tatoeba_cmn", "train", "seq2seq"), 1000, seed=0)
    parts = {"train": rest, "test": test}
    files = {
        split: written(f"tatoeba_{split}", pairs, ("source", "target"))
        for split, pairs in parts.items()
    }
    runs = {name: Run(name, **files, epochs=7) for name in ("seq2seq", "attention_seq2seq")}
    rows = [
        (name, *(f"{run.metrics['test'][key]:.1f}" for key in ("bleu", "chrf")), minutes([run]))
        for name, run in runs.items()
    ]
    print_markdown("English to Chinese", ("Name", "BLEU", "chrF", "Minutes"), rows)
    samples = test[100::200]
    outputs = [
        rnnzoo.load(run.folder).predict([pair.source for pair in samples]) for run in runs.values()
    ]
    rows = [
        (pair.source, pair.target, *(o.text for o in found))
        for pair, *found in zip(samples, *outputs, strict=True)
    ]
    print_markdown("Samples", ("Source", "Reference", *runs), rows)


def calibration() -> None:
    edges = [0, 0.5, 0.7, 0.9, 0.99, 1.001]
    columns = {}
    for data in ("ncbi_disease", "snips", "uner_zh_gsdsimp"):
        run, test = default_runs(data)[0], examples_of(data, "test", "tagging")
        assert run.metrics
        found = [
            (entity.probability, span in spans(example.tags, "IOB2"))
            for example, result in zip(
                test, rnnzoo.load(run.folder).predict([e.tokens for e in test]), strict=True
            )
            for entity, span in zip(result.entities, spans(result.tags, "IOB2"), strict=True)
        ]
        chances, right = np.array(found).T
        bands = [right[np.digitize(chances, edges) == band] for band in range(1, len(edges))]
        columns[data] = [
            f"{band.mean():.0%} of {len(band):,}" if len(band) else "none" for band in bands
        ]
    titles = [f"{low} to {min(high, 1)}" for low, high in zip(edges, edges[1:], strict=False)]
    print_markdown(
        "Right entities", ("Probability", *columns), zip(titles, *columns.values(), strict=True)
    )


def int8() -> None:
    rows = []
    for data in ("ncbi_disease", "snips", "ud_en_ewt", "uner_zh_gsdsimp", "banking77"):
        run = default_runs(data)[0]
        objective, path = run.metrics["objective"], run.folder / "int8.onnx"
        rnnzoo.export(run.folder, path, int8=True, overwrite=True)
        score = rnnzoo.load(path).evaluate(fetch(data).test)[objective]
        rows.append((data, f"{run.score():.2f}", f"{score:.2f}"))
    print_markdown("int8", ("Data", "float32", "int8"), rows)


def main() -> None:
    global pool
    every: Sequence[Callable[[], None]] = (
        defaults,
        classical,
        small,
        recipes,
        stacking,
        lazy,
        classifiers,
        translation,
        calibration,
        int8,
    )
    tables = {table.__name__: table for table in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--jobs", type=int, default=1, help="how many runs go side by side")
    options = parser.parse_args()
    pool = ThreadPoolExecutor(options.jobs)
    for name in options.tables:
        tables[name]()


if __name__ == "__main__":
    main()
