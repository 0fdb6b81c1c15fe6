"""A character model of `tiny_shakespeare/` in `RNNZOO_DATA`, and classifiers on a word model."""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np

import rnnzoo
from benchmarks.corpora import examples_of
from benchmarks.reporting import print_markdown
from benchmarks.workloads import padded, words

CONTEXT = 256
"""The length of nanoGPT's windows."""
CHOSEN = {"embedding_dim": 48, "learning_rate": 0.008, "weight_decay": 0.1}


def shakespeare() -> tuple[np.ndarray, np.ndarray, int]:
    """The ids of the first nine tenths and of the last, and how many ids there are."""
    text = Path(os.environ["RNNZOO_DATA"], "tiny_shakespeare", "input.txt").read_text("utf-8")
    (ids,), count = padded([text])
    return *np.split(ids, [len(ids) * 9 // 10]), count


def one_cycle(peak: float, steps: int) -> Any:
    warm_up = steps // 20
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, 0.01, warmup_target=peak, warmup_steps=warm_up
    )


def fit_for(model: keras.Model, x: Any, y: Any, epochs: int = 1) -> float:
    """Train in batches of 32 under one cycle of the rate, and return the seconds that it took."""
    recipe = model.recipe.hparams
    rate = one_cycle(recipe["learning_rate"], epochs * -(-len(y) // 32))
    config = model.optimizer.get_config() | {"learning_rate": rate}
    model.compile(type(model.optimizer)(**config))
    began = time.perf_counter()
    model.fit(x, y, epochs=epochs, verbose=0)
    return time.perf_counter() - began


def character_model(steps: int, length: int = 128, **hparams: Any) -> tuple[Any, float, float]:
    """The model, its nats a dev character in windows of `CONTEXT`, and its training seconds."""
    train, dev, count = shakespeare()
    keras.utils.set_random_seed(0)
    starts = np.random.default_rng(0).integers(len(train) - length, size=(32 * steps, 1))
    windows = train[starts + np.arange(length + 1)]
    model = rnnzoo.build("language_model", vocab_size=count, **hparams)
    seconds = fit_for(model, windows[:, :-1], windows[:, 1:])
    windows = np.lib.stride_tricks.sliding_window_view(dev, CONTEXT + 1)[::CONTEXT].copy()
    scores = model.evaluate(windows[:, :-1], windows[:, 1:], verbose=0, return_dict=True)
    return model, float(np.log(scores["perplexity"])), seconds


def characters(steps: int, **hparams: Any) -> None:
    model, nats, seconds = character_model(steps, **CHOSEN | hparams)
    rates = []
    for length in (1, 1000, 10_000, 100_000):  # The first is to trace it.
        began = time.perf_counter()
        model.generate([[1]], length, temperature=0.8, seed=0)
        rates.append(f"{length / (time.perf_counter() - began):,.0f}")
    header = ("Parameters", "Minutes", "Dev nats", "Ids/s, writing 1,000", "10,000", "100,000")
    row = (f"{model.count_params():,}", f"{seconds / 60:.1f}", f"{nats:.3f}", *rates[1:])
    print_markdown("tiny_shakespeare", header, [row])


def few_labels(steps: int, **hparams: Any) -> None:
    """A word model of `banking77`'s training texts, as the base of an `lstm` on a few of them."""
    parts = [examples_of("banking77", split, "classification") for split in ("train", "test")]
    x, count = padded([words(example.text) for part in parts for example in part])
    (y,), classes = padded([[example.answer for part in parts for example in part]], first=0)
    (x, test_x), (y, test_y) = (np.split(each, [len(parts[0])]) for each in (x, y))
    keras.utils.set_random_seed(0)
    sizes = {"vocab_size": count, "units": 256}
    base = rnnzoo.build("language_model", **sizes, tie_embeddings=True, dropout=0.3, **hparams)
    fit_for(base, x[:, :-1], x[:, 1:], steps * 32 // len(x))
    starts = {"From scratch": sizes, "`base`": {"base": base}}
    starts["`base`, frozen"] = {"base": base, "freeze_base": True}
    rows = []
    for each_class in (2, 5, 10, 20):
        scores = np.zeros(len(starts))
        for seed in range(3):
            order = np.random.default_rng(seed).permutation(len(y))
            few = np.concatenate([order[y[order] == c][:each_class] for c in range(classes)])
            for number, start in enumerate(starts.values()):
                keras.utils.set_random_seed(seed)
                model = rnnzoo.build("lstm", num_classes=classes, **start)
                fit_for(model, x[few], y[few], epochs=max(600 * 32 // len(few), 20))
                scores[number] += 100 * model.evaluate(test_x, test_y, verbose=0)[1] / 3
        rows.append((each_class, *(f"{score:.1f}" for score in scores)))
    print_markdown("banking77, test accuracy", ("Labels a class", *starts), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    tables = {"characters": characters, "few_labels": few_labels}
    parser.add_argument("table", choices=tables)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--hparams", type=json.loads, default={}, help="as a JSON object")
    options = parser.parse_args()
    tables[options.table](options.steps, **options.hparams)
