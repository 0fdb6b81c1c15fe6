"""Two replicas take the same steps as one, with unequal padding and a short last batch."""

import json
import shlex
import shutil
import subprocess

import numpy as np
import pytest

import rnnzoo
from tests.corpora import written
from tests.support import COMMAND, environment, run_python

SETTINGS = {"epochs": 2, "batch_size": 8, "units": 6, "embedding_dim": 6, "dropout": 0.0}


@pytest.fixture
def command(tmp_path):
    """25 examples: the last batch has one row, so one replica gets none of its own."""
    files = {"train": written(tmp_path / "train.tsv", "tagging", 25)}
    files["dev"] = written(tmp_path / "dev.tsv", "tagging", 9, seed=1)
    rnnzoo.train(
        "bilstm_crf", **files, **SETTINGS, out=tmp_path / "one", tensorboard="off", verbose=False
    )
    return [
        *COMMAND,
        "train",
        str(tmp_path / "one" / "config.yaml"),
        "--set",
        "tensorboard=default",
    ]


def assert_same_steps(one, other):
    for pair in zip(*(rnnzoo.load(run).model.get_weights() for run in (one, other)), strict=True):
        np.testing.assert_allclose(*pair, atol=2e-5)
    histories = [json.loads((run / "metrics.json").read_text())["history"] for run in (one, other)]
    assert [e["loss"] for e in histories[0]] == pytest.approx(
        [e["loss"] for e in histories[1]], rel=1e-5
    )


@pytest.mark.slow
def test_two_devices(command, tmp_path):
    subprocess.run(
        [*command, "--set", "devices=2", "--out", tmp_path / "two"], env=environment(), check=True
    )
    assert_same_steps(tmp_path / "one", tmp_path / "two")


@pytest.mark.slow
def test_two_processes_of_which_only_the_chief_writes(command, tmp_path):
    # TensorFlow's workers listen on every interface, so they get a network of their own.
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "ip link set lo up"]).returncode:
        pytest.skip("needs unshare, ip and network namespaces")
    lines = ["set -e", "ip link set lo up"]
    for index in (0, 1):
        ports = {"master": 23450, "worker": 23451, "evaluator": 23452}
        cluster = {job: [f"127.0.0.1:{port}"] for job, port in ports.items()}
        config = json.dumps({"cluster": cluster, "task": {"type": list(ports)[index], "index": 0}})
        words = ["timeout", "400", *command, "--out", str(tmp_path / f"host{index}")]
        lines.append(f"TF_CONFIG={shlex.quote(config)} {shlex.join(words)} & host{index}=$!")
    script = "\n".join([*lines, "wait $host0", "wait $host1"])
    subprocess.run([*isolated, script], env=environment(), check=True)
    assert_same_steps(tmp_path / "one", tmp_path / "host0")
    assert not (tmp_path / "host1").exists()


@pytest.mark.slow
def test_plain_fit_under_a_mirrored_strategy():
    code = """
import keras, numpy as np, tensorflow as tf, rnnzoo
parts = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices()[0], parts)
ids = np.random.default_rng(0).integers(1, 9, (11, 6)) * np.tri(11, 6, dtype=int)
found = []
for strategy in (tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])):
    keras.utils.set_random_seed(0)
    with strategy.scope():
        model = rnnzoo.build("lstm", vocab_size=9, num_tags=3, units=4, dropout=0.0)
        model.compile(keras.optimizers.SGD(0.1))
    for size in (4, 10):  # The last batch has three rows, and then one.
        history = model.fit(ids, ids % 3, batch_size=size, shuffle=False, verbose=0).history
    found.append(np.concatenate([*map(np.ravel, model.get_weights()), *history.values()]))
print(np.abs(found[0] - found[1]).max())
"""
    assert float(run_python(code)) < 1e-5
