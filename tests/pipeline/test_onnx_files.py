"""Pipelines from the committed ONNX files, with no Keras."""

import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rnnzoo
from rnnzoo.tasks.classification.task import ClassificationTask
from tests.support import FORMAT_1, FORMAT_2, FORMATS, assert_holds, in_forked_child, saved_answers

FILES = [path for folder in FORMATS for path in sorted(folder.glob("*.onnx"))]
MANY = [f"Ada left Oslo {'again ' * (n % 9)}." for n in range(900)]  # Several batches.


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_gives_the_answers_of_its_keras_model(path):
    loaded, wanted = rnnzoo.load(path), saved_answers(path)
    if path.stem == "plain":
        assert loaded.predict([[3, 0, 5]])[0, ::2].tolist() == np.argmax(wanted, 2)[0, ::2].tolist()
    else:
        assert_holds(loaded.predict(list(wanted)), list(wanted.values()))


def test_format_1_keeps_its_columns_whatever_else_is_set(save):
    classifier = rnnzoo.load(FORMAT_1 / "vectors.onnx")
    save("a.csv", "label,words,kind\nno,a spy film,007\n")
    assert classifier.evaluate("a.csv", encoding="cp1252")["accuracy"] == 100
    assert classifier.evaluate([("a spy film", "007")])["accuracy"] == 100


def test_swapped_columns_in_a_later_file_are_refused(save):
    with pytest.raises(rnnzoo.UserError, match="labels stand where"):
        rnnzoo.load(FORMAT_2 / "classification.onnx").evaluate(save("a.tsv", "007\ta spy film\n"))


def test_a_data_frame_gives_a_result_for_each_row():
    tagger, texts = rnnzoo.load(FORMAT_2 / "tagging.onnx"), ["Ada left Oslo.", None, "Grace"]
    wanted = tagger.predict([text or "" for text in texts])
    assert tagger.predict(pd.DataFrame({"id": [1, 2, 3], "Text": texts})) == wanted
    assert tagger.predict(pd.DataFrame({"anything": texts})) == wanted
    with pytest.raises(rnnzoo.UserError, match="cannot tell which columns"):
        tagger.predict(pd.DataFrame({"a": texts, "b": texts}))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_pickles_forks_and_takes_its_first_calls_from_many_threads():
    tagger = rnnzoo.load(FORMAT_2 / "tagging.onnx")
    unused = pickle.dumps(tagger)
    with ThreadPoolExecutor(8) as pool:
        wanted, *others = pool.map(tagger.predict, [MANY] * 8)
    assert others == [wanted] * 7
    for copy in (pickle.loads(unused), pickle.loads(pickle.dumps(tagger))):
        assert copy.predict(MANY) == wanted
    assert in_forked_child(lambda: tagger.predict(MANY)) == wanted


class ManyClasses:
    threads = 1

    def run(self, arrays):
        return {"probabilities": np.full((len(arrays["tokens"]), 20_000), 1 / 20_000, "float32")}


def test_many_classes_stream_in_bounded_memory():
    task = ClassificationTask(labels=list(map(str, range(20_000))))
    pipeline = replace(
        rnnzoo.load(FORMAT_1 / "classification.onnx"), task=task, runner=ManyClasses()
    )
    tracemalloc.start()
    first = next(pipeline.stream(["a film"] * 4096))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(first.probabilities) == 20_000 and peak < 150e6
    assert len(json.dumps(pipeline.predict(["a film"], top_k=3))) < 300
