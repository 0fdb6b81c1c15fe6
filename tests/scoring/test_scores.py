import json
from functools import cache
from itertools import product

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from sklearn import metrics as sklearn

from rnnzoo.scoring.entities import entity_scores
from rnnzoo.scoring.labels import label_scores, label_set_scores
from rnnzoo.scoring.sequences import edit_distance, sequence_scores
from rnnzoo.text.schemes import is_partial, repair

seeded = settings(derandomize=True, deadline=None)
tags = st.sampled_from(["O", *map("-".join, product("BIES", ["x", "y-z"]))])


@seeded
@given(st.lists(st.lists(st.tuples(tags, tags), min_size=1), min_size=1, max_size=5))
def test_entity_scores_equal_seqeval(sentences):
    gold, predicted = ([[pair[side] for pair in s] for s in sentences] for side in (0, 1))
    scores = json.loads(json.dumps(entity_scores(gold, predicted, "BIOES")))
    assert scores["accuracy"] == pytest.approx(100 * seqeval.accuracy_score(gold, predicted))
    if not scores["types"]:
        assert {tag for sentence in gold + predicted for tag in sentence} == {"O"}
        return
    report = seqeval.classification_report(gold, predicted, output_dict=True, zero_division=0)
    assert set(scores["types"]) == {name for name in report if not name.endswith(" avg")}
    for name, ours in [("micro avg", scores), *scores["types"].items()]:
        theirs = [100 * report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(theirs)
    assert all(ours["support"] == report[name]["support"] for name, ours in scores["types"].items())


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "BIOES"])
@seeded
@given(st.lists(st.tuples(tags, st.sampled_from(["{}", "{}", "?", "{}|B-x"]))))
def test_a_prediction_that_fits_partial_gold_loses_nothing(scheme, tokens):
    full, _ = repair([tag for tag, _ in tokens], scheme)
    gold = [mask.format(tag) for tag, (_, mask) in zip(full, tokens, strict=True)]
    scores = entity_scores([gold], [full], scheme, partial=True)
    assert all(row["f1"] == 100 for row in scores["types"].values())
    assert scores["accuracy"] == (0 if all(map(is_partial, gold)) else 100)


def test_partial_gold_counts_only_settled_entities():
    gold = ["?", "B-x", "O", "B-y", "?", "O", "O"]
    scores = entity_scores([gold], [["B-y", "B-x", "O", "O", "O", "O", "B-x"]], "IOB2", True)
    assert (scores["precision"], scores["recall"], scores["accuracy"]) == (50, 100, 60)


@seeded
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcdf")), min_size=1))
def test_label_scores_equal_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    scores = label_scores(gold, predicted)
    macro_f1 = sklearn.f1_score(gold, predicted, average="macro", zero_division=0)
    assert scores["accuracy"] == pytest.approx(100 * sklearn.accuracy_score(gold, predicted))
    assert scores["macro_f1"] == pytest.approx(100 * macro_f1)
    counts = sorted((pairs.count(pair) for pair in set(pairs) if pair[0] != pair[1]), reverse=True)
    assert [row["count"] for row in scores["confusions"]] == counts[:10]
    assert all(pairs.count((r["gold"], r["predicted"])) == r["count"] for r in scores["confusions"])


@seeded
@given(st.text("abc", max_size=8), st.text("abc", max_size=8))
def test_edit_distance_equals_its_definition(left, right):
    @cache
    def distance(a, b):
        if not a or not b:
            return len(a + b)
        swap = distance(a[1:], b[1:]) + (a[0] != b[0])
        return min(swap, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)

    assert edit_distance(list(left), list(right)) == distance(left, right)


def test_each_output_is_scored_against_its_nearest_reference():
    references = [["no", "the cat sat on the mat"], ["a dog ran in the park"]]
    outputs = ["the cat sat on  the mat", "a dog ran in a park"]
    streams = [["no", "a dog ran in the park"], ["the cat sat on the mat", None]]
    assert sequence_scores(references, outputs, str.split) == pytest.approx(
        {
            "bleu": sacrebleu.corpus_bleu(outputs, streams).score,
            "chrf": sacrebleu.corpus_chrf(outputs, streams).score,
            "bleu_tokenizer": "13a",
            "exact_match": 50,
            "token_error_rate": 100 / 12,
        }
    )


def test_chinese_bleu_counts_characters():
    references, outputs = [["我今天去北京了。"]], ["我今天去上海了。"]
    expected = sacrebleu.corpus_bleu(outputs, references, tokenize="zh").score
    assert sequence_scores(references, outputs, list)["bleu"] == pytest.approx(expected)
    assert expected > 0


@pytest.mark.parametrize(
    ("right", "near", "tokenizer"),
    [
        ("ฉันชอบกินข้าวผัดมาก", "ฉันชอบกินข้าวมาก", "char"),
        ("わたしは毎朝コーヒーを飲みます。", "わたしは毎晩コーヒーを飲みます。", "char"),
        ("我每天早上都要喝一杯咖啡。", "我每天晚上都要喝一杯咖啡。", "zh"),
    ],
)
def test_bleu_suits_scripts_without_spaces(right, near, tokenizer):
    assert sequence_scores([[right]], [right], list)["bleu"] == pytest.approx(100)
    scores = sequence_scores([[right]], [near], list)
    wanted = sacrebleu.corpus_bleu([near], [[right]], tokenize=tokenizer).score
    assert scores["bleu"] == pytest.approx(wanted) and wanted > 60
    assert scores["bleu_tokenizer"] == tokenizer


@seeded
@given(st.lists(st.tuples(*[st.sets(st.sampled_from("abc"))] * 2), min_size=1))
def test_label_set_scores_equal_scikit_learn(pairs):
    gold, predicted = zip(*pairs, ({"a", "b"}, {"c"}), strict=True)
    hot = [[[label in each for label in "abc"] for each in side] for side in (gold, predicted)]
    scores = label_set_scores(gold, predicted)
    for average in ("macro", "micro"):
        wanted = 100 * sklearn.f1_score(*hot, average=average, zero_division=0)
        assert scores[f"{average}_f1"] == pytest.approx(wanted)
    assert scores["exact_match"] == pytest.approx(100 * sklearn.accuracy_score(*hot))


def test_nothing_to_score_gives_zeros():
    assert set(sequence_scores([], [], str.split).values()) == {0}
    assert sequence_scores([["a b"]], [""], str.split)["token_error_rate"] == 100
    assert label_scores([], [])["macro_f1"] == entity_scores([], [], "IOB2")["f1"] == 0
