import functools
import gc
import os
import signal
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from rnnzoo.cli.launcher import choose_threads

# Tests run side by side, so each process keeps to one core.
for name in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(name, "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# JAX would spend most of its time on compiling tiny programs, many of them more than once.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parent.parent / ".jax_cache"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
choose_threads()  # The rest as on the command line, so that both round alike.

import pytest  # noqa: E402

from tests import corpora  # noqa: E402

DEV_MODULES = {"torch", "jax", "jaxlib", "transformers", "nbclient", "nbformat", "playwright"}
DEV_MODULES |= {"mingru_keras", "pycrfsuite", "torchcrf", "xlstm"}


class FinderWithoutDev(PathFinder):
    """Libraries look for these in `sys.modules`, so a None there would not pass for absence."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in DEV_MODULES else super().find_spec(name, path, target)


def pytest_addoption(parser):
    parser.addoption("--without-keras", action="store_true", help="make importing Keras an error")
    parser.addoption("--without-dev", action="store_true", help="hide what only `.[dev]` installs")


def pytest_configure(config):
    if config.getoption("--without-keras"):
        assert "keras" not in sys.modules
        sys.modules.update(keras=None, tensorflow=None)
    if config.getoption("--without-dev"):
        assert not DEV_MODULES & sys.modules.keys()
        sys.meta_path[sys.meta_path.index(PathFinder)] = FinderWithoutDev


def pytest_runtest_setup():
    """Freeze what outlives a test, so that no later collection walks all of TensorFlow again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def seeded():
    if keras := sys.modules.get("keras"):
        keras.utils.set_random_seed(0)


@pytest.fixture
def mixed_precision():
    import keras

    yield keras.config.set_dtype_policy
    keras.config.set_dtype_policy("float32")


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Work in an empty folder. `save(name, text)` writes a file there, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """`runs(task)` gives a pipeline and its run folder. Mark users `xdist_group("runs")`."""

    @functools.cache
    def run(task):
        folder = tmp_path_factory.mktemp(task)
        return corpora.trained(task, folder), folder / "run"

    return run


@pytest.fixture
def bert(tmp_path):
    """The folder of a tiny transformer."""
    from tests.tiny_transformer import tiny_bert

    return tiny_bert(tmp_path / "bert")


@pytest.fixture
def fake_step(monkeypatch):
    """Runs take a `FakeStep` in place of training."""
    from tests.fake_step import FakeStep

    fake = FakeStep()
    monkeypatch.setattr(
        "rnnzoo.nn.steps.TrainStep.__call__", lambda step, *batch: fake.take(step._model, *batch)
    )
    return fake
