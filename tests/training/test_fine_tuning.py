"""Fine-tuning a saved model."""

import shutil

import numpy as np
import pytest

import rnnzoo
from rnnzoo.nn.optimizer import Adam
from rnnzoo.training.finishing import linear_models
from tests.corpora import examples
from tests.support import FORMAT_1, FORMAT_2

QUIET = {"verbose": False, "tensorboard": "off"}
NEW = {
    "tagging": (["Acme", "left", "Žilina", "."], ["B-ORG", "O", "B-LOC", "O"]),
    "classification": ("a žany comedy", "funny"),
    "regression": ("a žany car", "700"),
    "seq2seq": ("živé one", "五一"),
}


@pytest.mark.parametrize(
    "path",
    [
        *(FORMAT_2 / f"{name}.keras" for name in ("regression", "seq2seq", "vectors", "encoder")),
        FORMAT_1 / "tagging.keras",
    ],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
@pytest.mark.usefixtures("fake_step")
def test_the_grown_model_starts_with_the_old_ones_answers(path, monkeypatch):
    monkeypatch.setattr(linear_models._Adagrad, "step", lambda *_: None)
    old = rnnzoo.load(path)
    task = old.task.name
    dev, train = (
        examples(task, 20, seed=4),
        [NEW[task], (NEW[task][0][:-1], NEW[task][1][: 3 if task == "tagging" else None])],
    )
    settings = QUIET | {"epochs": 1, "learning_rate": 1e-12, "forget": True}
    new = rnnzoo.train(path, train=train, dev=dev, **settings)
    assert new.labels[: len(old.labels)] == old.labels
    assert len(new.labels) == len(old.labels) + (task not in ("regression", "seq2seq"))
    assert len(new.input.features[0].vocabulary) > len(old.input.features[0].vocabulary)
    texts = [text for text, _ in dev]
    if task == "seq2seq":
        assert "五" in new.task.words
        assert [r.text for r in new.predict(texts)] == [r.text for r in old.predict(texts)]
        return
    key = {"tagging": "emissions", "regression": "outputs"}.get(task, "probabilities")
    before, after = (
        next(p.network.outputs([p.input.parse(text, "") for text in texts]))[1][key]
        for p in (old, new)
    )
    if task == "tagging":
        np.testing.assert_allclose(after[..., : len(old.labels)], before, atol=0.02)
    elif task == "classification":
        assert (after[:, : len(old.labels)].argmax(1) == before.argmax(1)).all()
    else:  # The shares are chosen anew.
        assert np.corrcoef(after[:, : before.shape[1]].ravel(), before.ravel())[0, 1] > 0.95


def test_a_new_type_is_learned_and_the_config_repeats_the_run(tmp_path):
    source = shutil.copy(FORMAT_2 / "tagging.keras", tmp_path / "model.keras")
    rows = [NEW["tagging"]] * 30 + examples("tagging", 60)
    data = tmp_path / "new.conll"
    data.write_text("\n".join("".join(f"{a} {b}\n" for a, b in zip(*r, strict=True)) for r in rows))
    new = rnnzoo.train(source, train=data, dev=data, epochs=12, out=tmp_path / "run", **QUIET)
    assert new.metrics["dev"]["types"]["ORG"]["f1"] == 100 == new.metrics["dev"]["f1"]
    assert source.read_bytes() == (FORMAT_2 / "tagging.keras").read_bytes()
    again = rnnzoo.train(tmp_path / "run" / "config.yaml", verbose=False)
    assert again.metrics["history"][-1]["loss"] == new.metrics["history"][-1]["loss"]
    for mistake, message in (
        ({"units": 9}, "settled units"),
        ({"tokenizer": "char"}, "settled tokenizer"),
        ({"out": tmp_path, "overwrite": True}, "in the way"),
    ):
        with pytest.raises(rnnzoo.UserError, match=message):
            rnnzoo.train(source, train=data, **mistake)
    with pytest.raises(rnnzoo.UserError, match="only from the model.keras"):
        rnnzoo.train(FORMAT_2 / "tagging.onnx", train=data)


def test_a_loaded_model_has_its_own_optimizer():
    optimizer = rnnzoo.load(FORMAT_2 / "tagging.keras").model.optimizer
    assert isinstance(optimizer, Adam) and float(optimizer.learning_rate) == pytest.approx(0.03)
