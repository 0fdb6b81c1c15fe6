"""The demo runs outside the checkout, from a wheel and from a git URL."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments, "--no-deps"], check=True)


def shipped(folder):
    files = [path for path in folder.glob("rnnzoo/**/*") if path.is_file()]
    return {path.relative_to(folder) for path in files if path.suffix != ".pyc"}


@pytest.mark.skipif(not os.environ.get("RNNZOO_TEST_INSTALL"), reason="set RNNZOO_TEST_INSTALL=1")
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
