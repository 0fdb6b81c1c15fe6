import itertools

import numpy as np
import pytest

import rnnzoo
from rnnzoo.data.batching import length_batches
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.text.schemes import repair, spans
from tests.corpora import NAMES, examples

pytestmark = pytest.mark.xdist_group("runs")


def test_entities_have_offsets_into_the_raw_text(runs):
    text = "  Marie  Curie flew to\tNew York."
    raw, split, empty = runs("tagging")[0].predict([text, ["Ada", "left", "Oslo"], ""])
    assert [(e.text, e.label) for e in raw.entities] == [
        ("Marie  Curie", "PER"),
        ("New York", "LOC"),
    ]
    assert all(text[e.start : e.end] == e.text and 0.5 < e.probability <= 1 for e in raw.entities)
    assert split.tags == ["B-PER", "O", "B-LOC"] and split.entities[1].start == 9
    assert empty == {"tokens": [], "tags": [], "entities": []}


def test_probabilities_nbest_thresholds_and_forced_tags_agree(runs):
    tagger, text = runs("tagging")[0], "Zed Oslo qq"
    (result,) = tagger.predict([text], nbest=200)
    assert result.paths[0].tags == result.tags
    assert sum(path.probability for path in result.paths) == pytest.approx(1, abs=1e-4)
    assert all(repair(path.tags, "IOB2")[1] == 0 for path in result.paths)
    for span, entity in zip(spans(result.tags, "IOB2"), result.entities, strict=True):
        wanted = sum(p.probability for p in result.paths if span in spans(p.tags, "IOB2"))
        assert entity.probability == pytest.approx(wanted, abs=1e-4)
    cut = min(entity.probability for entity in result.entities) + 1e-4
    assert len(tagger.predict([text], threshold=cut)[0].entities) == len(result.entities) - 1
    free, forced = tagger.predict([text, text], allowed=[None, {2: "I-LOC"}])
    assert free.tags == result.tags
    assert forced.tags == next(path.tags for path in result.paths if path.tags[2] == "I-LOC")
    with pytest.raises(rnnzoo.UserError, match="no legal tags"):
        tagger.predict([text], allowed=[{0: "I-LOC"}])


def test_labels_stay_text(runs):
    spy, missing, empty = runs("classification")[0].predict(["a spy film", "it missing", ""])
    assert (spy.label, missing["label"]) == ("007", "NA")
    assert spy.probability == max(spy.probabilities.values())
    assert sum(empty.probabilities.values()) == pytest.approx(1)


def test_translation_into_chinese(runs):
    translator = runs("seq2seq")[0]
    text, empty = translator.predict(["two four one", ""])
    assert (text.text, text.truncated, empty.text) == ("二四一", False, "") and text.score < 0
    assert translator.predict(["two four one"], max_length=2)[0].truncated


@pytest.mark.parametrize("task", NAMES)
def test_order_and_neighbours_change_nothing(runs, task):
    pipeline = runs(task)[0]
    texts = [text for text, _ in examples(task, 6, seed=9)] + ["", "Unseen wörds " * 9, "x" * 99]
    for text, together in zip(texts, pipeline.predict(texts), strict=True):
        (alone,) = pipeline.predict([text])
        for key in alone.keys() & {"tags", "label", "text", "score", "probability"}:
            assert alone[key] == pytest.approx(together[key], abs=1e-4)


@pytest.mark.parametrize("task", NAMES)
def test_evaluate_repeats_the_runs_test_scores(runs, task):
    pipeline, folder = runs(task)
    scores = rnnzoo.load(folder / "model.keras").evaluate(folder.parent / "test.tsv")
    del scores["notes"]
    assert scores == pipeline.metrics["test"] and scores[pipeline.score_names[0]] > 85


def test_a_label_that_training_never_saw_is_a_reported_miss(runs):
    scores = runs("classification")[0].evaluate([("a spy film", "007"), ("a spy film", "new")])
    assert scores["accuracy"] == 50 and "'new' (1)" in scores["notes"][-1]
    scores = runs("tagging")[0].evaluate([(["Ada", "left", "Oslo"], ["B-PER", "B-ACT", "B-LOC"])])
    assert scores["types"]["ACT"]["recall"] == 0 and "'B-ACT'" in scores["notes"][-1]


def test_stream_reads_no_more_than_a_chunk_ahead(runs):
    endless = (f"good {number}" for number in itertools.count())
    assert next(runs("classification")[0].stream(endless)).label == "<b>好</b>"


def test_a_long_document_is_tagged_whole_and_a_longer_one_refused(runs):
    tagger = runs("tagging")[0]
    (result,) = tagger.predict(["Ada left Oslo today . " * 10_000])
    assert len(result.tags) == 50_000 and len(result.entities) > 10_000
    with pytest.raises(rnnzoo.UserError, match="input 2: 100,001 tokens"):
        tagger.predict(["ok", "a " * (MAX_TOKENS + 1)])


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("text", {}, "list of texts"),
        ([None], {}, "input 1"),
        (["a"], {"treshold": 1}, "'threshold'"),
    ],
)
def test_mistakes_in_predict(runs, texts, options, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        runs("tagging")[0].predict(texts, **options)


@pytest.mark.parametrize("seed", range(5))
def test_batches_hold_each_row_once_within_both_caps(seed):
    rng = np.random.default_rng(seed)
    lengths = np.append(rng.integers(0, 60, 300), 5000)
    batches = length_batches(lengths, 32, 800, rng if seed else None)
    assert sorted(np.concatenate(batches)) == list(range(301))
    assert all(len(b) == 1 or len(b) <= 32 and len(b) * lengths[b].max() <= 800 for b in batches)
