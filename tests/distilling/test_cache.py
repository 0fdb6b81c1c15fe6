"""A run with a teacher writes none of its raw texts, at any time."""

import numpy as np
import pytest

import rnnzoo
from rnnzoo.distilling import cache
from rnnzoo.training.loop import Loop
from tests.corpora import NAMES, SMALL, examples
from tests.support import FORMAT_2, files_in

RAW = ["Ada Quuxley loves two spy films", "one Xyzzyx left Oslo"]


@pytest.mark.parametrize("task", ["tagging", "regression", "seq2seq"])
@pytest.mark.usefixtures("fake_step")
def test_the_cache_holds_no_text_and_resuming_gives_the_same_student(task, tmp_path, monkeypatch):
    settings = SMALL | {"epochs": 1, "tensorboard": "off", "teacher": FORMAT_2 / f"{task}.onnx"}
    settings |= {"task": task}
    settings |= {"unlabelled": RAW, "train": examples(task, 20), "dev": examples(task, 4, seed=1)}
    whole = rnnzoo.train(NAMES[task], **settings)
    teacher_task, real, seen = type(whole.task), type(whole.task).pseudo_labelled, []

    def taught(self, network, raw, sentences):
        seen.append(raw[0].text)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return real(self, network, raw, sentences)

    def interrupt(_):
        raise KeyboardInterrupt

    def assert_no_text():
        saved = b"".join(files_in(tmp_path).values())
        assert b"Quuxley" not in saved and b"Xyzzyx" not in saved

    monkeypatch.setattr(cache, "CHUNK_TEXTS", 1)
    with monkeypatch.context() as patch:
        patch.setattr(teacher_task, "pseudo_labelled", taught)
        patch.setattr(Loop, "run", interrupt)
        for _ in ("while labelling", "before the student"):
            with pytest.raises(KeyboardInterrupt):
                rnnzoo.train(NAMES[task], **settings, out=tmp_path)
            assert_no_text()
            # A translator's answers are texts themselves.
            assert bool(files_in(tmp_path / "teacher")) == (task != "seq2seq")
    assert seen.count(RAW[0]) == 1 + (task == "seq2seq")
    resumed = rnnzoo.train(NAMES[task], **settings, out=tmp_path)
    assert all(map(np.array_equal, resumed.model.get_weights(), whole.model.get_weights()))
    assert_no_text()
    assert not files_in(tmp_path / "teacher")
