import keras_tuner
import numpy as np
import pytest

import rnnzoo
from rnnzoo.tasks import TASKS
from rnnzoo.tuning.space import Space
from tests.models.toys import TOYS
from tests.training.events import hparams_records

TUNERS = {
    keras_tuner.RandomSearch: {"max_trials": 3},
    keras_tuner.BayesianOptimization: {"max_trials": 3, "num_initial_points": 2},
    keras_tuner.Hyperband: {"max_epochs": 2, "factor": 3},
}
READINGS = np.random.default_rng(0).normal(size=(16, 3))


def draws(space, count):
    """The defaults, and then random points, as an oracle makes them."""
    declared = keras_tuner.HyperParameters()
    yield space.draw(declared)
    oracle = keras_tuner.oracles.RandomSearchOracle("loss", hyperparameters=declared, seed=1)
    for number in range(count):
        hp = declared.copy()
        hp.values = oracle.populate_space(str(number))["values"] or {}
        hp.ensure_active_values()
        yield space.draw(hp)


@pytest.mark.parametrize("toy", TOYS)
def test_every_point_of_every_names_space_is_legal_and_the_first_is_its_defaults(toy):
    fixed = {"vocab_size": 9, TASKS[toy.task].head_hparam: 5}
    fixed |= {"sequence_length": 4} if toy.name in ("slp", "mlp") else {}
    models = rnnzoo.HyperModel(toy.name, **fixed)
    (entry, first), *others = draws(models.space, 30)
    assert entry.validate(first).model_dump() == entry.validate(fixed).model_dump()
    assert len({str(entry.validate(values)) for _, values in others}) > 20
    assert models.build(keras_tuner.HyperParameters()).recipe.name == toy.name


def test_pins_ranges_conditions_and_several_names():
    given = {
        "vocab_size": 9,
        "target_vocab_size": 9,
        "dropout": 0.125,
        "units": rnnzoo.Search(3, 6),
    }
    given |= {"cell": ["rnn", "gru"], "attention": "bahdanau"}
    points = list(draws(Space(["seq2seq", "attention_seq2seq"], given), 80))
    assert {values["units"] for _, values in points} == {3, 4, 5, 6}
    for entry, values in points:
        assert values["dropout"] == 0.125
        assert ("attention" in values) == (entry.name == "attention_seq2seq")
        assert ("activation" in values) == (values["cell"] == "rnn")
        assert ("stacking" in values) == (values["num_layers"] > 1)


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ({"dropout": rnnzoo.Search(0.5, 1.5)}, "below 1, got 1.5"),
        ({"units": rnnzoo.Search(9, 3)}, "min below its max"),
        ({"units": []}, "needs a list"),
        ({"units": (8, 64)}, "two choices or a span"),
        ({"dropout": {"min": 0, "max": 0.5, "log": True}}, "positive min"),
        ({"unit": 3}, "Did you mean 'units'"),
        ({"activation": ["relu"]}, "no effect"),
        ({"cell": ["gru", "lstm"]}, "fixes cell"),
    ],
)
def test_a_wrong_range_fails_at_once(fixed, message):
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.HyperModel("lstm", vocab_size=9, num_classes=2, **fixed)


@pytest.mark.parametrize("kind", TUNERS)
def test_stock_tuners_give_each_trial_one_folder_and_one_record(kind, tmp_path):
    models = rnnzoo.HyperModel(["slp", "mlp"], input_dim=3, num_classes=2)
    tuner = kind(models, objective="val_accuracy", directory=tmp_path, seed=1, **TUNERS[kind])
    data = (READINGS, READINGS[:, 0] > 0)
    tuner.search(
        *data, validation_data=data, verbose=0, callbacks=[rnnzoo.tensorboard(tmp_path / "logs")]
    )
    assert all(trial.status == "COMPLETED" for trial in tuner.oracle.trials.values())
    folders = list((tmp_path / "logs").iterdir())
    trials = tuner.oracle.trials.values()
    named = {f"{each.hyperparameters['model']}_{each.trial_id}": each for each in trials}
    assert {folder.name for folder in folders} == named.keys()
    for folder in folders:
        (record,), hp = hparams_records(folder), named[folder.name].hyperparameters
        assert record["model"] == hp["model"] and not any(key[:4] == "mlp/" for key in record)
        assert record["dropout"] == pytest.approx(hp[f"{hp['model']}/dropout"])
    assert tuner.get_best_models()[0].predict(READINGS, verbose=0).shape == (16, 2)


def test_build_inside_a_users_own_function(tmp_path):
    def build(hp):
        return rnnzoo.build("mlp", input_dim=3, num_outputs=1, units=hp.Int("units", 2, 9))

    tuner = keras_tuner.RandomSearch(build, "loss", max_trials=2, directory=tmp_path)
    tuner.search(READINGS, READINGS[:, 0], verbose=0)
    assert (
        tuner.get_best_models()[0].recipe.hparams["units"]
        == tuner.get_best_hyperparameters()[0]["units"]
    )
