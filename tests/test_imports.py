"""Imports point one way, and Keras loads only when it is needed."""

import ast
import json

import pytest

from tests.support import DEMO, FORMAT_1, FORMAT_2, ROOT, run_python

BASE = {
    "errors",
    "atomic",
    "cores",
    "declarations",
    "draws",
    "quieting",
    "format_version",
    "target_lengths",
    "terminal",
    "text.schemes",
}
# Within a wing, a part imports only those before it.
TEXT_WING = ["text", "scoring", "data", "pretrained", "features", "tasks", "pipeline", "serving"]
KERAS_WING = ["hparams", "nn", "search", "crf", "layers", "models", "registry"]
BOTH_WINGS = [
    "loading",
    "config",
    "training",
    "distilling",
    "dispatch",
    "tuning",
    "exporting",
    "cli",
]
FRAMEWORKS = {"keras", "keras_tuner", "tensorflow", "jax", "torch"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def may_import(part):
    if part in BASE:
        return BASE
    if part in BOTH_WINGS:
        return {*BASE, *TEXT_WING, *KERAS_WING, *BOTH_WINGS[: BOTH_WINGS.index(part) + 1]}
    wing = TEXT_WING if part in TEXT_WING else KERAS_WING
    return {*BASE, *wing[: wing.index(part) + 1]}


def test_imports_point_one_way():
    wrong = []
    for path in (ROOT / "rnnzoo").rglob("*.py"):
        part = path.relative_to(ROOT / "rnnzoo").with_suffix("").parts[0]
        for name in imports_of(path) if not part.startswith("__") else ():
            ours = any(f"{name}.".startswith(f"rnnzoo.{each}.") for each in may_import(part))
            is_framework = name.partition(".")[0] in FRAMEWORKS
            if (
                name.startswith("rnnzoo.")
                and not ours
                or is_framework
                and part in (*BASE, *TEXT_WING, "hparams")
            ):
                wrong.append((str(path.relative_to(ROOT)), name))
    assert wrong == []


def test_quick_commands_and_mistakes_load_no_keras(tmp_path):
    (tmp_path / "c.yaml").write_text("model: gru\ndropout: 2\n")
    commands = [
        ["list"],
        ["show", "settings"],
        ["inspect", str(DEMO / "dev.conll")],
        ["predict", str(FORMAT_2 / "tagging.onnx"), str(DEMO / "README.md")],
        ["train", "c.yaml"],
        ["tune", "c.yaml"],
        ["train", "gru", "--train", "absent.csv"],
        ["train", "gru", "--train", str(DEMO / "dev.conll"), "--set", "pooling=mean"],
    ]
    code = """
import json, sys
from rnnzoo.cli.main import run
statuses = [run(command) for command in json.loads(sys.argv[1])]
print(statuses, {"keras", "tensorflow", "sklearn", "matplotlib", "scipy"} & set(sys.modules))
"""
    assert run_python(code, json.dumps(commands), cwd=tmp_path).endswith(
        "[0, 0, 0, 0, 2, 2, 2, 2] set()\n"
    )


@pytest.mark.parametrize(
    "imports",
    [
        "import rnnzoo, tensorflow, keras",
        "from rnnzoo.layers import CRF; import keras",
        "from rnnzoo.search import beam_search; import keras",
    ],
)
def test_keras_opens_our_models_in_any_order_of_imports(imports):
    """`tests/models/test_processes.py` imports Keras first."""
    code = f"""import sys; {imports}
print(*(type(keras.saving.load_model(path)).__name__ for path in sys.argv[1:]))"""
    assert (
        run_python(code, FORMAT_1 / "plain.keras", FORMAT_1 / "seq2seq.keras") == "Tagger Seq2Seq\n"
    )
