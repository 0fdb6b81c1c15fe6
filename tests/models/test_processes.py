"""What must hold in a new process."""

import pickle

import pytest
from keras import tree

from tests.keras_support import array, tensors
from tests.models.toys import TOYS
from tests.support import run_python

pytestmark = pytest.mark.slow

RELOAD = """
import pathlib, pickle, sys
import keras, numpy as np
import rnnzoo
for path in pathlib.Path(sys.argv[1]).glob("*.keras"):
    x, y, wanted = pickle.loads(path.with_suffix(".pickle").read_bytes())
    model = keras.saving.load_model(path)
    found = keras.tree.flatten(model(keras.tree.map_structure(keras.ops.convert_to_tensor, x)))
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    model.run_eagerly = True
    losses = [model.train_on_batch(x, y, return_dict=True)["loss"] for _ in range(2)]
    assert losses[1] < losses[0] and model.optimizer.iterations == 2, path
    print(path.stem)
"""


def test_every_name_reloads_in_a_new_process_and_trains_on(tmp_path):
    for parameter in TOYS:
        (toy,) = parameter.values
        model, (x, y) = toy.build(learning_rate=0.002), toy.data(8)
        model.save(tmp_path / f"{parameter.id}.keras")
        wanted = tree.flatten(array(model(tensors(x))))
        (tmp_path / f"{parameter.id}.pickle").write_bytes(pickle.dumps((x, y, wanted)))
    assert sorted(run_python(RELOAD, tmp_path).split()) == sorted(toy.id for toy in TOYS)


def test_importing_changes_no_seed_thread_count_or_warning_filter():
    code = """
import os, random, warnings
import keras, numpy as np, tensorflow as tf

def state():
    threading = tf.config.threading
    threads = [threading.get_intra_op_parallelism_threads()]
    threads += [threading.get_inter_op_parallelism_threads()]
    seeds = random.getstate(), np.random.get_state()[1].tolist()
    return threads, seeds, list(warnings.filters), dict(os.environ)

before = state()
import rnnzoo
print(state() == before)
"""
    assert run_python(code).strip() == "True"
