"""A toy task for every name and head in the registry."""

from dataclasses import dataclass

import numpy as np
import pytest
from keras import tree

import rnnzoo
from rnnzoo.registry import entry_of
from rnnzoo.tasks import tasks_for

VOCAB, LENGTH = 10, 5
FAMILIES = {
    "mlp",
    "bigru-classification",
    "gru-tagging",
    "stacked_bilstm_crf",
    "attention_seq2seq",
}


@dataclass(frozen=True)
class Toy:
    name: str
    task: str

    def build(self, **more):
        free = entry_of(self.name).free
        head = {"classification": {"num_classes": 2}, "tagging": {"num_tags": 3}}
        small = {"units": 24, "embedding_dim": 12, "dropout": 0.0, "learning_rate": 0.02}
        small |= {"sequence_length": LENGTH}
        hparams = {key: value for key, value in small.items() if key in free}
        hparams |= head.get(self.task, {"target_vocab_size": VOCAB, "num_layers": 1})
        return rnnzoo.build(self.name, vocab_size=VOCAB, **hparams | more)

    def data(self, count, seed=0, lengths=None):
        """Rows padded on the right. Find a token, tag each token, or copy the first two."""
        rng = np.random.default_rng(seed)
        lengths = rng.integers(1, LENGTH + 1, count) if lengths is None else np.array(lengths)
        x = rng.integers(4, VOCAB, (count, LENGTH)) * (np.arange(LENGTH) < lengths[:, None])
        x = x.astype("int32")
        if self.task == "classification":
            return x, (x == 4).any(1).astype("int32")
        if self.task == "tagging":
            return x, x % 3
        wanted = np.pad(x[:, :2], ((0, 0), (0, 1)))
        given = np.insert(x[:, :2], 0, 2, axis=1)
        wanted[np.arange(count), np.minimum(lengths, 2)] = 3
        return (x, given), wanted

    def trimmed(self, x, y):
        """The same batch without its columns of nothing but padding."""
        ids = tree.flatten(x)[0]
        width = np.count_nonzero(ids, axis=1).max()
        if self.task == "seq2seq":
            return (ids[:, :width], x[1]), y
        return ids[:, :width], y[:, :width] if self.task == "tagging" else y


def tasks_of(name):
    """The heads with ids for labels. `test_heads.py` has the others."""
    tasks = tasks_for(entry_of(name).declared.model_fields)
    return [task for task in ("classification", "tagging", "seq2seq") if task in tasks]


def _parameter(name, task, several):
    label = f"{name}-{task}" if several else name
    marks = [pytest.mark.xdist_group(label)] + [pytest.mark.all_backends] * (label in FAMILIES)
    return pytest.param(Toy(name, task), id=label, marks=marks)


TOYS = [
    _parameter(name, task, len(tasks_of(name)) > 1)
    for name in rnnzoo.list_models()
    for task in tasks_of(name)
]
