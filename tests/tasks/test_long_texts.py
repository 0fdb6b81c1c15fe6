"""A long text gets the answers that its sentences get one by one. No Keras: the tagger is ONNX."""

import itertools
import json
import textwrap
from dataclasses import replace

import numpy as np
import pytest

import rnnzoo
from rnnzoo.data.examples import Example
from rnnzoo.features.options import FeatureOptions
from rnnzoo.pipeline.saved import pipeline_from_json
from rnnzoo.tasks.base import FittedData
from rnnzoo.tasks.options import TaskOptions
from rnnzoo.tasks.tagging.long_texts import SentenceSplitting
from rnnzoo.tasks.tagging.passages import Passages
from rnnzoo.text.schemes import Span, repair
from rnnzoo.text.tokenizers import tokenizer_for_tokens
from tests.corpora import examples
from tests.support import FORMAT_2, assert_holds, read

ROWS = examples("tagging", 12, seed=5)
SENTENCES = [" ".join(tokens) for tokens, _ in ROWS]
TRAINING = [tokens for tokens, _ in examples("tagging")]


def fitted(rows, sentences):
    return FittedData(read(rows), None, sentences, FeatureOptions())


@pytest.fixture(scope="module")
def released():
    return rnnzoo.load(FORMAT_2 / "tagging.onnx")


@pytest.fixture(scope="module")
def tagger(released):
    """Those weights, with the task and the tokenizer that training gives now, saved and loaded."""
    task = released.task.fit(fitted(examples("tagging"), TRAINING), TaskOptions())
    task = task.model_copy(update={"temperature": released.task.temperature})
    text = replace(released.input, tokenizer=tokenizer_for_tokens("auto", TRAINING))
    new = replace(released, task=task, input=text)
    saved = json.loads(json.dumps(new.to_json())) | {"format_version": 3}
    return pipeline_from_json(saved, released.runner)


def entities_of(*results):
    return [[" ".join(e.text.split()), e.label, e.probability] for r in results for e in r.entities]


@pytest.mark.parametrize(
    "text",
    [
        " ".join(SENTENCES),
        "\r\n\r\n".join(SENTENCES),
        "\n".join(SENTENCES),
        textwrap.fill(" ".join(SENTENCES), 22),
        " ".join(SENTENCES).split(),
    ],
    ids=["spaces", "paragraphs", "lines", "wrapped", "tokens"],
)
def test_a_document_gets_the_answers_of_its_sentences(tagger, text):
    alone, (whole,) = tagger.predict(SENTENCES), tagger.predict([text])
    assert whole.tags == [tag for each in alone for tag in each.tags]
    assert_holds(entities_of(whole), entities_of(*alone))
    raw = text if isinstance(text, str) else " ".join(text)
    for entity in whole.entities:
        words = whole.tokens[entity.token_start : entity.token_end]
        assert raw[entity.start : entity.end].split() == words == entity.text.split()


def test_a_released_tagger_and_a_text_of_the_usual_length_are_not_split(released, tagger):
    long, short = " ".join(SENTENCES), "Ada left . Oslo left"
    assert entities_of(*released.predict([long])) != entities_of(*tagger.predict([long]))
    assert released.predict([short]) == tagger.predict([short])
    assert released.task.extended(fitted(ROWS, TRAINING), TaskOptions()).splitting is None
    assert (
        tagger.task.extended(fitted(ROWS, TRAINING[:3]), TaskOptions()).splitting
        == tagger.task.splitting
    )


def test_a_doubtful_cut_is_not_made_inside_an_entity(tagger):
    splitting = SentenceSplitting(longest=3, groups=False, openers=[])
    tokens = tagger.input.parse("We met a friend of ours there\nMarie\nCurie\nleft. The end", "")

    def marie_curie(excerpts):
        pairs = [list(itertools.pairwise(each)) for each in excerpts]
        name = ("Marie", "Curie")
        return [[Span(at, at + 2, "PER") for at, x in enumerate(p) if x == name] for p in pairs]

    cuts = splitting.cuts([tokens], marie_curie, False)[0]
    assert [tokens[at] for at in cuts] == ["Marie", "left", "The"]
    (result,) = tagger.predict([f"{' '.join(SENTENCES)} Marie\nCurie left New\nYork today ."])
    assert [each.text for each in result.entities[-2:]] == ["Marie\nCurie", "New\nYork"]


@pytest.mark.parametrize("count", [1, 2, 7, 60])
def test_the_best_paths_are_the_best_combinations_of_the_sentences_paths(tagger, count):
    parts = [each.paths for each in tagger.predict(SENTENCES[:3], nbest=count)]
    combined = sorted(
        (-sum(path.log_probability for path in paths), sum((path.tags for path in paths), []))
        for paths in itertools.product(*parts)
    )
    (result,) = tagger.predict([" ".join(SENTENCES[:3])], nbest=count)
    assert [path.tags for path in result.paths] == [tags for _, tags in combined[:count]]
    wanted = [np.exp(-loss) for loss, _ in combined[:count]]
    assert [path.probability for path in result.paths] == pytest.approx(wanted, rel=1e-4)


def test_forced_tags_count_in_the_whole_text_and_may_join_two_sentences(tagger):
    text, second = " ".join(SENTENCES), len(ROWS[0][0])
    forced = [None, {second + 1: "B-LOC"}, {second: "I-LOC"}]
    free, within, across = tagger.predict([text] * 3, allowed=forced)
    (alone,) = tagger.predict(SENTENCES[1:2], allowed=[{1: "B-LOC"}])
    after = second + len(alone.tags)
    assert within.tags == free.tags[:second] + alone.tags + free.tags[after:] != free.tags
    assert across.tags[second] == "I-LOC" and repair(across.tags, "IOB2")[1] == 0


def test_scores_and_reviews_of_a_long_example_are_those_of_its_sentences(tagger):
    rows = [*ROWS, (["Ada", "left", "Oslo", "."], ["O"] * 4)]
    document = [tuple(sum(side, []) for side in zip(*rows, strict=True))]
    assert tagger.evaluate(document)["types"] == tagger.evaluate(rows)["types"]
    (whole,), (surest, *_) = tagger.review(document), tagger.review(rows)
    assert whole.probability == pytest.approx(surest.probability, abs=1e-4)
    examples_ = [[Example(tuple(a), tuple(b), "") for a, b in each] for each in (document, rows)]
    whole, parts = (
        tagger.task.calibrated(tagger.network, each, tagger.input.parse_all(each))
        for each in examples_
    )
    assert whole.temperature == parts.temperature


def test_a_tagger_splits_as_its_training_examples_were_split():
    def joined(count):
        return [sum(TRAINING[first : first + count], []) for first in range(0, 160, count)]

    assert SentenceSplitting.fit(joined(40)) is None
    assert SentenceSplitting.fit(TRAINING).extended(joined(40)) is None
    splitting, (document,) = SentenceSplitting.fit(joined(4)), joined(160)
    cuts = splitting.cuts([document], lambda excerpts: [[] for _ in excerpts], False)[0]
    sizes = np.diff([0, *cuts])
    assert splitting.longest - max(map(len, TRAINING)) < sizes.min() <= sizes.max()
    assert sizes.max() <= splitting.longest and {document[cut - 1] for cut in cuts} <= set(".!")


@pytest.mark.parametrize(
    ("scheme", "found", "wanted"),
    [
        ("BIOES", [["S-A", "O"], ["B-A", "E-A"]], "B-A E-A O B-A I-A E-A"),
        ("IOB1", [["O", "I-A"], ["I-A", "O"]], "O O I-A B-A O O"),
    ],
)
def test_tags_come_back_legal_over_cuts_hidden_marks_and_shared_pieces(scheme, found, wanted):
    def covered(tokens):
        return {at for at, token in enumerate(tokens) if token == "京"}

    passages = Passages([list("北京好a,b")], scheme, {0: [3]}, {0: {4}}, covered)
    assert passages.tokens == [["北京", "好"], ["a", "b"]]
    assert passages.all_tags(found) == [wanted.split()]


def test_an_example_with_character_spans_keeps_its_paragraphs(tagger):
    text = "\n\n".join(["Ada flew to New", "York", "Marie", "Curie loves Kyoto"] * 3)
    found = tagger.predict([text])[0].entities
    record = {"text": text, "spans": [[each.start, each.end, each.label] for each in found]}
    assert tagger.evaluate([record])["f1"] == 100
