"""The five cells at equal size, in plain scripts. It needs `tiny_shakespeare/` in `RNNZOO_DATA`."""

import argparse
import json
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

import rnnzoo
from benchmarks.corpora import examples_of
from benchmarks.language_model import character_model, fit_for
from benchmarks.reporting import print_markdown
from benchmarks.workloads import padded, shuffled, words
from rnnzoo.hparams.cells import CELLS

RECALLED_AFTER = 100


def sized(cell: str, lstm_units: int, width: int) -> dict[str, Any]:
    """As many recurrent weights as an LSTM has. A minGRU needs two layers for gates with a past."""
    gates = {"rnn": 1, "gru": 3, "mingru": 2}.get(cell, 4)
    wanted, units = 4 * lstm_units * (width + lstm_units + 1), np.arange(8, 2048, 8)
    counts = gates * units * (width + units + 1 + (cell == "mingru"))
    best = int(units[np.abs(counts - wanted).argmin()])
    return {"cell": cell, "units": best, "num_layers": 1 + (cell == "mingru")}


def built(cell: str, units: int, width: int, both_ways: bool, **hparams: Any) -> keras.Model:
    sizes = sized(cell, units, width)
    name = "bi" * both_ways + cell if CELLS[cell].has_four_names else cell
    towers = {"stacking": "separate"} if both_ways and sizes["num_layers"] > 1 else {}
    keras.utils.set_random_seed(0)
    sizes |= {"embedding_dim": width, "bidirectional": both_ways}
    return rnnzoo.build(name, **sizes | towers | hparams)


def accuracy(model: keras.Model, x: Any, y: Any, trained: int, epochs: int) -> tuple[str, float]:
    """The score on the rows after the `trained` ones, and the tokens trained on in a second."""
    seconds = fit_for(model, x[:trained], y[:trained], epochs)
    score = model.evaluate(x[trained:], y[trained:], verbose=0)[1]
    return f"{100 * score:.1f}", epochs * np.count_nonzero(x[:trained]) / seconds


def tagger(cell: str, **more: Any) -> tuple[str, float]:
    train, dev = (examples_of("snips", split, "tagging") for split in ("train", "dev"))
    x, count = padded([example.text for example in train + dev])
    y, tags = padded([example.answer for example in train + dev], first=0)
    model = built(cell, 128, 100, True, vocab_size=count, num_tags=tags, **more)
    return accuracy(model, x, y, len(train), epochs=5)


def classifier(cell: str, **more: Any) -> tuple[str, float]:
    examples = shuffled(examples_of("banking77", "train", "classification"))
    x, count = padded([words(example.text) for example in examples])
    (y,), classes = padded([[example.answer for example in examples]], first=0)
    model = built(cell, 128, 100, True, vocab_size=count, num_classes=classes, **more)
    return accuracy(model, x, y, len(x) - 2000, epochs=8)


def language_model(cell: str, steps: int = 1500, **more: Any) -> tuple[str, float]:
    _, nats, seconds = character_model(steps, 64, embedding_dim=48, **sized(cell, 192, 48) | more)
    return f"{nats:.3f}", steps * 32 * 64 / seconds


def long_memory(cell: str, **more: Any) -> tuple[str, float]:
    """Name a row's first id, one of eight, after a long run of random ids of another eight."""
    x = np.random.default_rng(0).integers(9, 17, (33_000, RECALLED_AFTER))
    x[:, 0] -= 8
    sizes = {"vocab_size": 17, "num_classes": 8, "pooling": "last", "dropout": 0.0}
    return accuracy(built(cell, 48, 16, False, **sizes, **more), x, x[:, 0] - 1, 32_000, epochs=1)


TASKS: dict[str, Callable[..., tuple[str, float]]] = {
    task.__name__: task for task in (tagger, classifier, language_model, long_memory)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", nargs="+", default=list(CELLS), choices=CELLS)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), choices=TASKS)
    parser.add_argument("--hparams", type=json.loads, default={}, help="as a JSON object")
    options = parser.parse_args()
    rows = []
    for name in options.cells:
        warm_up = built(name, 8, 8, True, vocab_size=2, num_classes=2)  # It loads the kernels.
        warm_up.fit(*np.ones((2, 1, 1), int), verbose=0)
        found = (TASKS[task](name, **options.hparams) for task in options.tasks)
        rows.append([name, *(f"{score} at {rate / 1000:.0f}" for score, rate in found)])
    print_markdown("Dev score, at thousands of tokens a second", ["Cell", *options.tasks], rows)
