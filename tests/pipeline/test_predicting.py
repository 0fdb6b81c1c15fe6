import itertools
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import rnnzoo
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.text.schemes import repair, spans
from tests.corpora import NAMES, SMALL, examples
from tests.support import FORMAT_2, assert_holds, contents, in_forked_child, network_score, read
from tests.text.typed_forms import FORMS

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
    assert [(e.token_start, e.token_end) for e in raw.entities] == [(0, 2), (4, 6)]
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


def without_spelling(result):
    """What a result says, apart from the input's own words and their offsets."""
    if "entities" not in result:
        echo = "source" if "source" in result else "text"
        return {key: value for key, value in result.items() if key not in (echo, "unknown")}
    return [result.tags, [[e.token_start, e.token_end, e.probability] for e in result.entities]]


@pytest.mark.parametrize("task", NAMES)
def test_the_way_in_which_a_text_was_typed_changes_no_answer(runs, task):
    text = 'Marie Curie flew to Oslo, "a good spy film" she didn\'t see: two 4 one, naïve'
    texts = [text, *(typed(text) for typed in FORMS.values())]
    plain, *others = results = runs(task)[0].predict(texts)
    for result in others:
        assert_holds(without_spelling(result), without_spelling(plain))
    for text, result in zip(texts, results, strict=True) if task == "tagging" else ():
        assert result.entities and all(text[e.start : e.end] == e.text for e in result.entities)
        assert all(token in text for token in result.tokens)


@pytest.mark.usefixtures("fake_step")
def test_a_released_model_reads_text_as_it_did_also_when_it_is_fine_tuned(tmp_path):
    old = FORMAT_2 / "tagging.keras"
    settings = {"epochs": 1, "refit": False, "verbose": False, "tensorboard": "off"}
    rnnzoo.train(old, train=examples("tagging", 30), out=tmp_path, **settings)
    for tagger in map(rnnzoo.load, (old, tmp_path)):
        assert tagger.encode(["Oslo", "Ｏｓｌｏ"])["tokens"][1, 0] == 1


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
        assert_holds(alone, together)


@pytest.mark.parametrize("task", NAMES)
def test_evaluate_repeats_the_runs_test_scores(runs, task):
    pipeline, folder = runs(task)
    scores = rnnzoo.load(folder / "model.keras").evaluate(folder.parent / "test.tsv")
    del scores["notes"]
    assert scores == pipeline.metrics["test"]
    for score in (scores[pipeline.metrics["objective"]], network_score(pipeline)):
        assert score < 400 if task == "regression" else score > 85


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
        ({"text": "a"}, {}, "list of texts"),
        (["a"], {"treshold": 1}, "'threshold'"),
        (["a"], {"nbest": 1.5}, "whole number"),
        (["a"], {"allowed": [None, None]}, "one entry for each text"),
        (["a", "b"], {"allowed": [None]}, "one entry for each text"),
        (iter(["a"]), {"allowed": [None, None]}, "one entry for each text"),
        (["a"], {"allowed": [{1: "O"}]}, "position 1 of 1"),
        (["a"], {"allowed": [{0: 3}]}, "a tag or a list"),
    ],
)
def test_mistakes_in_predict(runs, texts, options, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        runs("tagging")[0].predict(texts, **options)


@pytest.mark.parametrize("task", NAMES)
def test_results_read_back_as_training_data(runs, task, tmp_path):
    pipeline = runs(task)[0]
    results = pipeline.predict([text for text, _ in examples(task, 12, seed=3)])
    lines = map(json.dumps, [*results, {"error": "texts.txt:13: too long"}])
    (tmp_path / "answers.jsonl").write_text("\n".join(lines))
    fields = {
        "tagging": ("tokens", "tags"),
        "multi_label": ("text", "labels"),
        "regression": ("text", "value"),
        "seq2seq": ("source", "text"),
    }.get(task, ("text", "label"))
    wanted = [tuple(result[field] for field in fields) for result in results]
    for source in (results, tmp_path / "answers.jsonl"):
        found = json.loads(json.dumps(contents(read(source, task))))
        assert found == [[a, sorted(b) if task == "multi_label" else b] for a, b in wanted]


@pytest.mark.parametrize("task", NAMES)
def test_a_keras_pipeline_pickles_and_takes_its_first_calls_from_many_threads(runs, task):
    pipeline, texts = runs(task)[0], [text for text, _ in examples(task, 3, seed=4)]
    wanted, copy = pipeline.predict(texts), pickle.loads(pickle.dumps(runs(task)[0]))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(copy.predict, [texts] * 6)) == [wanted] * 6


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_keras_pipeline_says_at_once_that_it_cannot_run_after_a_fork(runs):
    pipeline, folder = runs("classification")
    for job in (lambda: pipeline.predict(["a"]), lambda: rnnzoo.load(folder)):
        assert "forked" in in_forked_child(job)


def test_a_character_tagger_sees_the_spaces_that_it_was_trained_with():
    rows = [(list(f"{a} x{b}"), ["B-N", "I-N", "I-N", "O"]) for a in "abc" for b in "yz"] * 8
    settings = SMALL | {"epochs": 6, "refit": False, "characters": False}
    (result,) = rnnzoo.train("gru", train=rows, **settings).predict(["b \t xz"])
    assert result.tokens == list("b xz")
    assert [(each.text, each.token_end) for each in result.entities] == [("b \t x", 3)]
