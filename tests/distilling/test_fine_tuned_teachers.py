"""What a fine-tuned head's outputs mean, against `transformers`."""

from itertools import groupby

import numpy as np
import pytest

import rnnzoo
from rnnzoo.config.settings import Settings
from rnnzoo.distilling.teachers.fine_tuned import FineTunedTransformer
from rnnzoo.pretrained.transformer import Transformer
from tests.corpora import SMALL, examples
from tests.pretrained.peer import SENTENCES, saved, their_outputs
from tests.tiny_transformer import changed, tiny_bert

SEQUENCE, TOKEN = "AutoModelForSequenceClassification", "AutoModelForTokenClassification"
QUICK = SMALL | {"epochs": 1, "tensorboard": "off", "characters": False}
RAW = [" ".join(tokens) for tokens, _ in examples("tagging", 40)]


def teacher_of(folder, **options):
    return FineTunedTransformer(Transformer(str(folder)), Settings.of(options)).pipeline


def their_logits(model, folder):
    transformer = Transformer(str(folder))
    return np.array([their_outputs(model, transformer, each)[0].logits[0] for each in SENTENCES])


@pytest.mark.parametrize("config", [{}, {"problem_type": "regression"}])
@pytest.mark.slow
def test_one_output_is_a_regression(config, tmp_path):
    model = saved(tmp_path, "bert", SEQUENCE, num_labels=1, **config)
    found = [result.value for result in teacher_of(tmp_path).predict(SENTENCES)]
    np.testing.assert_allclose(found, their_logits(model, tmp_path)[:, 0], atol=1e-4)
    if config:
        assert (
            rnnzoo.train("gru", teacher=tmp_path, unlabelled=RAW, **QUICK).task.name == "regression"
        )


@pytest.mark.slow
def test_a_multi_label_head_with_names_from_the_settings(tmp_path):
    model = saved(
        tmp_path, "bert", SEQUENCE, num_labels=3, problem_type="multi_label_classification"
    )
    wanted = 1 / (1 + np.exp(-their_logits(model, tmp_path)))
    results = teacher_of(tmp_path, label_names="c,a,b").predict(SENTENCES)
    np.testing.assert_allclose(
        [[r.probabilities[x] for x in "cab"] for r in results], wanted, atol=1e-4
    )
    assert [set(r.labels) for r in results] == [
        set(np.array([*"cab"])[row > 0.5]) for row in wanted
    ]


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (["O", "PER", "LOC"], {}),
        (["O", "PER-I", "LOC-I"], {}),
        (["LABEL_0", "LABEL_1", "LABEL_2"], {"tag_names": ["O", "PER", "LOC"]}),
    ],
)
@pytest.mark.slow
def test_a_run_of_one_type_is_an_entity(names, options, tmp_path):
    model = saved(tmp_path, "bert", TOKEN, id2label=dict(enumerate(names)))
    model.classifier.bias.data[0] -= 3  # Or these random weights would always answer O.
    model.save_pretrained(tmp_path)
    transformer, wanted = Transformer(str(tmp_path)), []
    for tokens in SENTENCES:
        outputs, words = their_outputs(model, transformer, tokens)
        ids = [int(outputs.logits[0, word.start].argmax()) for word in words]
        wanted.append([(["O", "PER", "LOC"][n], len([*run])) for n, run in groupby(ids) if n])
    results = teacher_of(tmp_path, **options).predict(SENTENCES)
    found = [[(e.label, e.token_end - e.token_start) for e in r.entities] for r in results]
    assert found == wanted and any(wanted)


@pytest.mark.usefixtures("fake_step")
def test_the_student_of_bare_tags_is_scored_on_entities(tmp_path):
    settings = {"teacher": tiny_bert(tmp_path, ["O", "PER", "LOC"]), "unlabelled": RAW}
    student = rnnzoo.train("gru", **settings, dev=examples("tagging", 5, seed=1), **QUICK)
    assert student.task.scheme == "IOB2" and student.metrics["objective"] == "f1"
    assert {"B-PER", "B-LOC"} & set(student.labels)
    assert not any("never saw" in note for note in student.metrics["notes"])


@pytest.mark.parametrize(
    ("names", "options"),
    [(["NOUN", "VERB"], {}), (["O", "N", "V"], {}), (["O", "PER"], {"scheme": "plain"})],
)
def test_plain_tags_stay_plain(names, options, tmp_path):
    teacher = teacher_of(tiny_bert(tmp_path, names), **options)
    assert (teacher.labels, teacher.task.scheme) == (names, "plain")


CLASSIFIER = {"architectures": ["BertForSequenceClassification"]}


@pytest.mark.parametrize(
    ("names", "config", "message"),
    [
        (["LABEL_0", "LABEL_1"], {}, "no names for its 2 tags.*tag_names"),
        (["O", "B-PER", "X"], {}, r"but also \['X'\]"),
        (["O", "B-PER"], {"id2label": {0: "O", 1: "B-A", 2: "B-B"}}, "has 2 output.*3 label"),
        (["a", "b"], CLASSIFIER | {"problem_type": "regression"}, "2 output.* for regression"),
        (["a"], CLASSIFIER | {"problem_type": "multi_label_classification"}, "1 output"),
        (["O", "B-person"], {}, r"labels \['LOC', 'PER'\], but .* answers \['person'\]"),
    ],
)
def test_a_head_that_would_be_misread_is_refused(names, config, message, tmp_path):
    changed(tiny_bert(tmp_path, names), **config)
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.train("gru", teacher=tmp_path, unlabelled=RAW, dev=examples("tagging", 5), **QUICK)
