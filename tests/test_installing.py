"""Both distributions work outside the checkout."""

import configparser
import json
import os
import subprocess
import sys
import tomllib

import pytest

from tests.support import FORMAT_2, ROOT, assert_holds, saved_answers


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments, "--no-deps"], check=True)


def shipped(folder):
    files = [path for path in folder.glob("rnnzoo/**/*") if path.is_file()]
    return {path.relative_to(folder) for path in files if "__pycache__" not in path.parts}


@pytest.mark.skipif(not os.environ.get("RNNZOO_TEST_INSTALL"), reason="set RNNZOO_TEST_INSTALL=1")
@pytest.mark.slow
def test_the_demo(tmp_path):
    pip("wheel", ROOT, "--wheel-dir", tmp_path)
    pip("install", *tmp_path.glob("*.whl"), "--target", tmp_path / "wheel")
    pip("install", f"git+{ROOT.as_uri()}", "--target", tmp_path / "git")
    for source in ("wheel", "git"):  # The second finds the run of the first, and tags with it.
        assert shipped(tmp_path / source) == shipped(ROOT)
        done = subprocess.run(
            [tmp_path / source / "bin" / "rnnzoo", "demo"],
            env={**os.environ, "PYTHONPATH": str(tmp_path / source)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        rows = [line.split()[:2] for line in done.stdout.splitlines()]
        assert ["Ada", "PER"] in rows and ["Lisbon", "LOC"] in rows
        assert "tensorboard --logdir" in done.stdout


@pytest.mark.skipif(not os.environ.get("RNNZOO_TEST_INSTALL"), reason="set RNNZOO_TEST_INSTALL=1")
@pytest.mark.slow
def test_the_runtime_answers_from_onnx_in_an_environment_of_its_own(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    command = [
        sys.executable,
        "-m",
        "pip",
        "-q",
        "--python",
        tmp_path / "bin" / "python",
        "install",
    ]
    subprocess.run(
        [*command, "--no-compile", f"git+{ROOT.as_uri()}#subdirectory=runtime"], check=True
    )
    (packages,) = tmp_path.glob("lib/*/site-packages")
    assert shipped(packages) == shipped(ROOT)
    assert not {"tensorflow", "keras", "sklearn", "matplotlib", "scipy"} & {
        p.name for p in packages.iterdir()
    }

    def rnnzoo(*words, text=""):
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        options = {"cwd": tmp_path, "env": variables, "capture_output": True, "text": True}
        return subprocess.run([tmp_path / "bin" / "rnnzoo", *words], input=text, **options)

    for path in set(FORMAT_2.glob("*.onnx")) - {FORMAT_2 / "plain.onnx"}:
        wanted = saved_answers(path)
        lines = rnnzoo("predict", path, text="\n".join(wanted) + "\n").stdout.splitlines()
        assert_holds(list(map(json.loads, lines)), list(wanted.values()))
    assert "--port" in rnnzoo("serve", "--help").stdout
    for words in (
        ["demo"],
        ["train", "gru"],
        ["tune", "gru"],
        ["export", "a", "b.onnx"],
        ["predict", FORMAT_2 / "tagging.keras"],
    ):
        done = rnnzoo(*words)
        assert (done.returncode, done.stderr.count("\n")) == (
            2,
            1,
        ) and "full install" in done.stderr


def test_the_runtime_needs_nothing_that_the_full_install_lacks():
    full = configparser.ConfigParser()
    full.read(ROOT / "setup.cfg")
    runtime = tomllib.loads((ROOT / "runtime" / "pyproject.toml").read_text())["project"]
    assert set(runtime["dependencies"]) < set(full["options"]["install_requires"].split())
