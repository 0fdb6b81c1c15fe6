"""Tiny generated corpora, and one trained run for each task."""

import random

import rnnzoo

PEOPLE = ["Ada", "Marie Curie", "Linus", "Grace", "Alan Turing"]
PLACES = ["Lisbon", "New York", "Oslo", "Kyoto"]
DIGITS = dict(zip(["one", "two", "three", "four"], "一二三四", strict=True))
SMALL = {"units": 16, "embedding_dim": 12, "dropout": 0.1, "learning_rate": 0.03, "verbose": False}
NAMES = {
    "tagging": "bilstm_crf",
    "classification": "bigru",
    "multi_label": "bilstm",
    "regression": "mlp",
    "seq2seq": "attention_seq2seq",
}


def examples(task, count=160, seed=0):
    rng = random.Random(seed)
    return [_EXAMPLE[task](rng) for _ in range(count)]


def _tagged(rng):
    tokens, tags = [], []
    parts = [("PER", PEOPLE), ("", ["flew to", "left", "loves"]), ("LOC", PLACES)]
    for kind, choices in [*parts, ("", ["today .", ".", "again !", "in May ."])]:
        words = rng.choice(choices).split()
        tokens += words
        tags += [f"{'I' if n else 'B'}-{kind}" if kind else "O" for n in range(len(words))]
    return tokens, tags


def _labelled(rng):
    label, word = rng.choice([("007", "spy"), ("NA", "missing"), ("<b>好</b>", "good")])
    words = [word, *rng.choices(["a", "the", "film", "story", "of", "it"], k=3)]
    return " ".join(rng.sample(words, 4)), label


def _multi_labelled(rng):
    words = rng.sample(["spy", "missing", "good", "a", "the", "film"], 3)
    return " ".join(words), ",".join(sorted({"spy", "missing", "good"} & set(words)))


def _scored(rng):
    word, value = rng.choice([("cheap", 1000), ("fair", 5000), ("dear", 9000)])
    return f"{rng.choice(['a', 'the', 'one'])} {word} {rng.choice(['car', 'van'])}", str(value)


def _pair(rng):
    words = rng.choices(list(DIGITS), k=rng.randint(2, 4))
    return " ".join(words), "".join(DIGITS[word] for word in words)


_EXAMPLE = {
    "tagging": _tagged,
    "classification": _labelled,
    "multi_label": _multi_labelled,
    "regression": _scored,
    "seq2seq": _pair,
}


def written(path, task, count=160, seed=0):
    rows = examples(task, count, seed)
    if task == "tagging":
        lines = ["".join(f"{a}\t{b}\n" for a, b in zip(*row, strict=True)) for row in rows]
    else:
        lines = ["\t".join(row) for row in rows]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def trained(task, folder, **more):
    files = {
        split: written(folder / f"{split}.tsv", task, count, seed)
        for seed, (split, count) in enumerate({"train": 320, "dev": 40, "test": 40}.items())
    }
    settings = SMALL | {"epochs": 25 if task == "seq2seq" else 6, "out": folder / "run"}
    if task != "seq2seq":
        settings |= {"char_dim": 4, "char_filters": 6}
    if task in ("multi_label", "regression"):
        settings |= {"task": task, "header": False}
    return rnnzoo.train(NAMES[task], **files, **settings | more)


def splits(task):
    """The settings that give a run its data."""
    rows = {"train": examples(task, 120), "dev": examples(task, 30, seed=1)}
    return rows | {"task": task}
