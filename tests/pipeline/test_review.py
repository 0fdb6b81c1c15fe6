import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

import rnnzoo
from rnnzoo.cli.main import run
from tests.corpora import examples, written
from tests.support import FORMAT_2

HOSTILE = '<img src=x onerror="alert(1)">'


def tags_and_text(html):
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(html)
    return tags, "".join(texts)


@pytest.mark.parametrize(
    ("task", "right", "wrong"),
    [
        ("tagging", "B-LOC", "B-PER"),
        ("classification", "\t007", "\tNA"),
        ("multi_label", "\tspy", "\tgood"),
        ("regression", "\t9000", "\t100"),
    ],
)
def test_a_planted_mistake_comes_first_with_its_line(task, right, wrong, save, capsys):
    text = written(Path("dev.tsv"), task, 30, seed=3).read_text(encoding="utf-8")
    before, _, after = text.rpartition(f"{right}\n")
    save("dev.tsv", f"{before}{wrong}\n{after}")
    line = (before.rpartition("\n\n")[0] + "\n\n" if task == "tagging" else before).count("\n") + 1
    assert run(["review", str(FORMAT_2 / f"{task}.onnx"), "dev.tsv", "--json"]) == 0
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert first["place"] == f"dev.tsv:{line}" and first["gold"] != first["predicted"]
    assert first.get("probability", 1) > 0.8


def test_a_taggers_probability_is_that_of_all_paths_with_its_tag():
    tagger, tokens = rnnzoo.load(FORMAT_2 / "tagging.onnx"), ["Zoë", "xx", "Oslo"]
    (result,) = tagger.predict([tokens], nbest=200)
    gold = [*result.tags[:2], "B-PER" if result.tags[2] != "B-PER" else "O"]
    (found,) = tagger.review([(tokens, gold)])
    wanted = sum(path.probability for path in result.paths if path.tags[2] == result.tags[2])
    assert found.probability == pytest.approx(wanted) and found.predicted_tags == result.tags


def test_the_page_shows_entities_and_users_text_stays_text(save, capsys):
    rows = [*examples("tagging", 5), ([HOSTILE, "left", "Oslo"], [f"B-{HOSTILE}", "O", "O"])]
    save("a.jsonl", "".join(json.dumps({"tokens": a, "tags": b}) + "\n" for a, b in rows))
    words = ["review", str(FORMAT_2 / "tagging.onnx"), "a.jsonl", "--html", "r.html"]
    assert run(words) == 0 and "a.jsonl:6" in capsys.readouterr().out
    tags, text = tags_and_text(Path("r.html").read_text(encoding="utf-8"))
    assert "mark" in tags and not {"img", "script", "link"} & tags
    assert HOSTILE in text and "recall" in text and "Commonest confusions" in text
    assert run(words) == 2


@pytest.mark.parametrize("task", ["tagging", "classification", "multi_label", "regression"])
def test_a_notebook_shows_results_as_a_table(task):
    results = rnnzoo.load(FORMAT_2 / f"{task}.onnx").predict(["Ada <script> Oslo ."] * 60)
    for shown in (results, results[0]):
        tags, text = tags_and_text(shown._repr_html_())
        assert "table" in tags and "script" not in tags and "script" in text
    assert "10 more" in results._repr_html_() and ("mark" in tags) == (task == "tagging")
