"""Typed and long texts, probabilities, unknown classes, planted mistakes, and fine-tuning.

`RNNZOO_DATA` must also hold `few_labels/` and `goemotions/`, as docs/results.md describes them.
"""

import random
import textwrap
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

import rnnzoo
from benchmarks.baselines import fitted_svm
from benchmarks.corpora import examples_of, pairs, read, set_aside, written
from benchmarks.pretrained import files_of, folder_of, run_of
from benchmarks.reporting import print_markdown
from benchmarks.runs import Run, main, minutes, spread
from benchmarks.scores import CRF, DEFAULTS
from rnnzoo.data.examples import Example
from rnnzoo.data.named import fetch
from rnnzoo.text.schemes import encode, spans
from rnnzoo.text.spacing import token_offsets

TAGGED = ("tokens", "tags")
DOCUMENT_WORDS = 5000


def loaded(run: Run) -> Any:
    assert run.metrics
    return rnnzoo.load(run.folder)


def default_model(data: str) -> Any:
    return loaded(Run(DEFAULTS[data][0], data=data, seed=0))


def punctuation() -> None:
    """The share of test sentences whose entities stay the same."""
    tagger, rng = default_model("snips"), random.Random(0)
    sentences = [list(example.text) for example in examples_of("snips", "test", "tagging")]

    def entities(texts: list[str]) -> list[list[tuple[str, str]]]:
        found = tagger.predict(texts)
        return [[(e.text.replace(",", ""), e.label) for e in each.entities] for each in found]

    def with_comma(tokens: list[str]) -> str:
        at = rng.randrange(len(tokens))
        return " ".join(token + "," * (number == at) for number, token in enumerate(tokens))

    plain = entities(list(map(" ".join, sentences)))
    changed = {f"a final `{mark}`": [" ".join(s) + mark for s in sentences] for mark in ".?!"}
    changed["a comma after a random word"] = list(map(with_comma, sentences))
    rows = [
        (name, f"{np.mean([a == b for a, b in zip(plain, entities(texts), strict=True)]):.1%}")
        for name, texts in changed.items()
    ]
    print_markdown("Punctuation on snips", ("With", "Keep their entities"), rows)


def case() -> None:
    data, rows = "few_labels/uner_en", []
    test = read(files_of(data)["test"], "tagging").examples
    runs = {}
    for way in ("bare", "vectors"):
        runs[f"{way}, `recase: 0`"] = run_of(data, way, recase=0)
        runs[way] = run_of(data, way)
    for name, run in runs.items():
        tagger = loaded(run)
        scores = (
            tagger.score([replace(e, text=tuple(map(change, e.text))) for e in test])["f1"]
            for change in (str, str.lower, str.upper)
        )
        rows.append((name, *(f"{score:.1f}" for score in scores)))
    print_markdown(f"Letter case on {data}", ("Test F1", "As it is", "lower", "UPPER"), rows)


def _paragraphs(sentences: list[str]) -> list[str]:
    return [" ".join(sentences[first : first + 5]) for first in range(0, len(sentences), 5)]


def _wrapped(sentences: list[str]) -> str:
    options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return "\n\n".join(textwrap.fill(each, 72, **options) for each in _paragraphs(sentences))


def as_published() -> Callable[[list[str]], str]:
    """The paragraphs that `ud_en_ewt` marks in its test file, which has the same sentences."""
    blocks = Path(fetch("ud_en_ewt").test).read_text(encoding="utf-8").strip().split("\n\n")
    gaps = cycle("\n\n" if "# newpar" in block else " " for block in blocks)
    return lambda sentences: "".join(next(gaps) + sentence for sentence in sentences)


LAYOUTS: dict[str, Callable[[list[str]], str]] = {
    "joined by spaces": " ".join,
    "paragraphs of five sentences": lambda sentences: "\n\n".join(_paragraphs(sentences)),
    "those, wrapped at 72 characters": _wrapped,
    "a sentence a line": "\n".join,
}


def document_f1(
    tagger: Any, examples: list[Example], layout: Callable[[list[str]], str], words: int
) -> float:
    """Entity F1 by character offsets, on raw texts that end once they have so many words."""
    documents: list[list[Example]] = [[]]
    for example in examples:
        if sum(len(each.text) for each in documents[-1]) >= words:
            documents.append([])
        documents[-1].append(example)
    texts = [layout([" ".join(each.text) for each in document]) for document in documents]
    gold, found = set(), set()
    for number, (text, result) in enumerate(zip(texts, tagger.predict(texts), strict=True)):
        offsets = token_offsets(text, [token for each in documents[number] for token in each.text])
        tags = [tag for each in documents[number] for tag in each.answer]
        gold |= {(number, offsets[a][0], offsets[b - 1][1], x) for a, b, x in spans(tags, "IOB2")}
        found |= {(number, each.start, each.end, each.label) for each in result.entities}
    return 200 * len(gold & found) / (len(gold) + len(found))


def long_texts() -> None:
    """Taggers that learned from sentences read documents, as they do and without splitting."""
    data, rows = "few_labels/uner_en", []
    splits = [read(files_of(data)[split], "tagging").examples for split in ("dev", "test")]
    taggers = [loaded(Run(CRF, **files_of(data), seed=seed)) for seed in range(3)]
    whole = [replace(t, task=t.task.model_copy(update={"splitting": None})) for t in taggers]

    def mean_f1(models: list[Any], examples: list[Example], *how: Any) -> str:
        return f"{np.mean([document_f1(model, examples, *how) for model in models]):.1f}"

    ways = {name: (layout, DOCUMENT_WORDS) for name, layout in LAYOUTS.items()}
    for name, how in ({"sentence by sentence": (" ".join, 1)} | ways).items():
        scores = [mean_f1(taggers, examples, *how) for examples in splits]
        rows.append((name, *scores, mean_f1(whole, splits[1], *how)))
    own = [
        mean_f1(models, splits[1], as_published(), DOCUMENT_WORDS) for models in (taggers, whole)
    ]
    rows.insert(1, ("in their own paragraphs", "", *own))
    header = ("Text", "Dev F1", "Test F1", "Test F1, not split")
    print_markdown(f"Documents of {DOCUMENT_WORDS:,} words from {data}", header, rows)


def _chances_and_hits(model: Any, test: list[Example]) -> Any:
    both = zip(test, model.predict([example.text for example in test]), strict=True)
    if model.task.name == "classification":
        return np.array([(r.probability, r.label == e.answer) for e, r in both]).T
    return np.array(
        [
            (x.probability, (x.token_start, x.token_end, x.label) in spans(e.answer, "IOB2"))
            for e, result in both
            for x in result.entities
        ]
    ).T


def calibration() -> None:
    """The expected calibration error of returned entities or labels, over ten equal bands."""
    rows = []
    for data in ("ncbi_disease", "snips", "uner_zh_gsdsimp", "banking77"):
        model, errors = default_model(data), []
        test = examples_of(data, "test", model.task.name)
        raw = replace(model, task=model.task.model_copy(update={"temperature": 1.0}))
        for each in (raw, model):
            chances, hits = _chances_and_hits(each, test)
            gaps = np.bincount(np.minimum(chances * 10, 9).astype(int), chances - hits)
            errors.append(f"{np.abs(gaps).sum() / len(hits):.3f}")
        rows.append((data, model.task.temperature, *errors))
    print_markdown("Calibration", ("Data", "Temperature", "Error without", "Error with"), rows)


def unknown_classes() -> None:
    """Train on 60 classes. The threshold keeps 95% of their test texts."""
    train, test = (examples_of("banking77", split, "classification") for split in ("train", "test"))
    known = set(random.Random(0).sample(sorted({example.answer for example in train}), 60))
    train = [example for example in train if example.answer in known]
    model = loaded(Run("bilstm", train=written("banking_60", pairs(train), ("text", "label"))))
    texts, is_known = [e.text for e in test], np.array([e.answer in known for e in test])
    severity = {
        "rnnzoo": np.array([result.probability for result in model.predict(texts)]),
        "SVM": fitted_svm(train).decision_function(texts).max(axis=1),
    }
    rows = [
        (name, f"{np.mean(each[~is_known] < np.quantile(each[is_known], 0.05)):.1%}")
        for name, each in severity.items()
    ]
    print_markdown("The other 17 classes of banking77", ("Model", "Rejected"), rows)


def multi_label() -> None:
    folder = folder_of("goemotions")
    files = {split: folder / f"{split}.tsv" for split in ("train", "dev", "test")}
    columns = {"text_column": 1, "label_column": 2, "label_names": folder / "labels.txt"}
    run = Run("bilstm", **files, **columns, multi_label=True)
    row = (spread([run], "dev"), spread([run]), minutes([run]))
    print_markdown("goemotions, macro F1", ("Dev", "Test", "Minutes"), [row])


def planted() -> None:
    """Thirty sentences each lose an entity, gain a false one, or have one's first word cut off."""
    dev, rng = examples_of("ncbi_disease", "dev", "tagging"), random.Random(0)
    rows = rng.sample([n for n, e in enumerate(dev) if spans(e.answer, "IOB2")], 30)
    for number, row in enumerate(rows):
        example = dev[row]
        found = spans(example.answer, "IOB2")
        if number % 3 == 0:
            at = rng.choice([n for n, tag in enumerate(example.answer) if tag == "O"])
            found.append(found[0]._replace(start=at, end=at + 1))
        elif (
            span := found.pop(rng.randrange(len(found)))
        ).end - span.start > 1 and number % 3 == 1:
            found.append(span._replace(start=span.start + 1))
        dev[row] = replace(example, answer=encode(sorted(found), len(example.text), "IOB2"))
    path = written("ncbi_planted", pairs(dev), TAGGED)
    top = {each.place for each in default_model("ncbi_disease").review(path)[:50]}
    count = sum(f"{path}:{row + 1}" in top for row in rows)
    print_markdown("Mistakes planted in ncbi_disease", ("Planted", "In the top 50"), [(30, count)])


def going_on() -> None:
    """First from four fifths of `ncbi_disease` to all of it, and then to a new entity type."""
    files = fetch("ncbi_disease")
    held = {"dev": files.dev, "test": files.test}
    examples = examples_of("ncbi_disease", "train", "tagging")
    most = set_aside(examples, "tagging", len(examples) // 5)[0]
    first = Run(CRF, train=written("ncbi_most", pairs(most), TAGGED), **held)
    assert first.metrics
    runs = {
        "four fifths": first,
        "going on, with all": Run(str(first.folder / "model.keras"), train=files.train, **held),
        "afresh, with all": Run(CRF, data="ncbi_disease", seed=0),
    }
    rows = [(k, spread([run], "dev"), spread([run]), minutes([run])) for k, run in runs.items()]
    print_markdown("Going on, on ncbi_disease", ("Run", "Dev F1", "Test F1", "Minutes"), rows)


def new_type() -> None:
    files = files_of("few_labels/uner_en")

    def only(*kinds: str) -> dict[str, Any]:
        """The files, with no other types labelled in the training and dev data."""
        changed = {}
        for split in ("train", "dev"):
            examples = read(files[split], "tagging").examples
            rows = ((e.text, [x if x[2:] in kinds else "O" for x in e.answer]) for e in examples)
            changed[split] = written(f"uner_{split}_{'_'.join(kinds)}", rows, TAGGED)
        return files | changed

    first = Run(CRF, **only("PER", "LOC"))
    assert first.metrics
    saved = str(first.folder / "model.keras")
    runs = {
        "without ORG": first,
        "going on, with all three": Run(saved, **files),
        "going on, with ORG alone": Run(saved, **only("ORG")),
        "the same, with `forget`": Run(saved, **only("ORG"), forget=True),
    }
    kinds = ("PER", "LOC", "ORG")
    rows = [
        (name, *(f"{run.metrics['test']['types'][kind]['f1']:.1f}" for kind in kinds))
        for name, run in runs.items()
    ]
    print_markdown("A new type on few_labels/uner_en", ("Test F1", *kinds), rows)


if __name__ == "__main__":
    main(
        __doc__,
        [
            punctuation,
            case,
            long_texts,
            calibration,
            unknown_classes,
            multi_label,
            planted,
            going_on,
            new_type,
        ],
    )
