import pytest

import rnnzoo
from tests.corpora import examples

QUICK = {"verbose": False, "tensorboard": "off", "characters": False, "refit": False}
LABELLED = examples("classification", 60)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("gru", {"epoch": 3}, "Did you mean 'epochs'"),
        ("gru", {"vocab_size": 3}, "follows from the data"),
        ("gru", {"beam_size": 3}, "only with task='seq2seq'"),
        ("gru", {"objective": "acuracy"}, "Did you mean 'accuracy'"),
        ("gru", {"data": "snips"}, "either `train`"),
        ("gru", {"dev": LABELLED, "dev_share": 0.2}, "no effect"),
        ("gru", {"train": [("a", "x"), ("b", "x"), ("c", "x")]}, "1 different label"),
        ("bilstm_crf", {"task": "classification"}, "does tagging"),
        ("mlp", {"sequence_length": 2}, "Raise sequence_length"),
    ],
)
def test_mistakes_stop_before_training_and_write_nothing(name, settings, message, tmp_path):
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.train(name, **{"train": LABELLED, "out": tmp_path / "run"} | settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("fake_step")
def test_the_model_may_be_given_by_keyword(tmp_path):
    settings = QUICK | {"train": LABELLED, "epochs": 1}
    assert rnnzoo.train(model="slp", **settings).metrics["model"] == "slp"
    assert rnnzoo.tune(model="slp", trials=1, **settings).metrics["model"] == "slp"
    (tmp_path / "c.yaml").write_text("model: gru")
    assert rnnzoo.train(tmp_path / "c.yaml", model="slp", **settings).metrics["model"] == "slp"
    with pytest.raises(rnnzoo.UserError, match="Name the model"):
        rnnzoo.train(**settings)
