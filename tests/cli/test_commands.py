import json
import subprocess
from pathlib import Path

import pytest

import rnnzoo
from rnnzoo.cli.main import run
from tests.corpora import examples, written
from tests.support import COMMAND, ROOT, environment

SAVED = ROOT / "tests" / "pipelines" / "format_1"
TAGGER = str(SAVED / "tagging.keras")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_list_and_show(capsys):
    assert run(["list"]) == 0
    assert set(rnnzoo.list_models()) <= set(capsys.readouterr().out.split())
    assert run(["show", "stacked_birnn"]) == run(["show", "settings"]) == 0
    words = capsys.readouterr().out.split()
    assert {"stacking", "transition_layers", "epochs", "trials"} <= set(
        words
    ) and "reset_after" not in words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "bilstm-crf"], "Did you mean 'bilstm_crf'"),
        (["trian"], "trian"),
        (["train", "gru", "--trian", "x"], "--trian"),
        (["train", "gru"], "--train FILE"),
        (["train", "gru", "--train", "absent.tsv"], "absent.tsv"),
        (["train", "gru", "--set", "epochs"], "key=value"),
        (["train", "gru", "--set", "units=[1"], "not valid YAML"),
        (["train", "absent.yaml"], "absent.yaml"),
        (["tune", "gru", "--trials", "many"], "many"),
        (["predict", "absent.keras"], "no such file"),
        (["predict", str(SAVED / "plain.keras")], "takes ids"),
        (["predict", TAGGER, "absent.txt"], "absent.txt"),
        (["predict", TAGGER, __file__, "--beam-size", "2"], "no option for tagging"),
        (["list", "--import", "absent"], "No module named"),
        (["export", TAGGER, "served", "--int8"], "int8 is for ONNX"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(arguments, message, capsys):
    assert run(arguments) == 2
    out, err = capsys.readouterr()
    assert not out and message in err and err.count("\n") == 1


def test_train_evaluate_export_and_predict_keep_users_text_inert(capsys):
    label = "\x1b[2J[red]x\x9b"
    rows = [f"{text}\t{name.replace('NA', label)}" for text, name in examples("classification")]
    Path("data.tsv").write_text("\n".join([*rows, f"a spy\t{label}"]), encoding="utf-8")
    settings = ["--set", "epochs=4", "--set", "learning_rate=1e-1", "--set", "tensorboard=off"]
    assert run(["train", "slp", "--train", "data.tsv", "--test", "data.tsv", *settings]) == 0
    out, err = capsys.readouterr()
    assert "\\x1b[2J[red]x" in out and "\x1b" not in out + err and "runs/slp/model.keras" in err
    assert run(["export", "runs/slp/model.keras", "m.onnx"]) == 0
    assert run(["evaluate", "m.onnx", "data.tsv", "--json"]) == 0
    wanted = json.loads(Path("runs/slp/metrics.json").read_text())["test"]["accuracy"]
    assert json.loads(capsys.readouterr().out)["accuracy"] == wanted
    Path("texts.txt").write_text("missing\n\nspy\u2028film\r\n", encoding="utf-8")
    assert run(["predict", "m.onnx", "texts.txt"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [json.loads(line)["label"] for line in lines][::2] == [label, "007"] and len(lines) == 3
    assert "\x9b" not in lines[0]


def test_predict_answers_a_pipe_line_by_line_and_is_otherwise_quiet():
    variables = {key: value for key, value in environment().items() if not key.startswith("TF_")}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "predict", TAGGER, "-"], env=variables, **pipes) as process:
        for text, count in ((b"Ada left Oslo.\n", 4), (b"\n", 0)):
            process.stdin.write(text)
            process.stdin.flush()
            assert len(json.loads(process.stdout.readline())["tags"]) == count
        assert process.communicate() == (b"", b"") and process.returncode == 0


def test_a_users_module_joins_the_command_line(monkeypatch, capsys):
    monkeypatch.setattr("rnnzoo.registry._ENTRIES", dict(rnnzoo.registry._ENTRIES))
    monkeypatch.syspath_prepend(".")
    Path("my_zoo.py").write_text(
        "import rnnzoo\n"
        "@rnnzoo.register('mine')\n"
        "def mine(vocab_size: int, num_tags: int, constraints=None, size: int = 4):\n"
        "    head = {'num_tags': num_tags, 'constraints': constraints}\n"
        "    return rnnzoo.build('gru', vocab_size=vocab_size, units=size, **head)\n"
    )
    written(Path("a.tsv"), "tagging", 40)
    Path("c.yaml").write_text("model: mine\nsize: 3\nepochs: 1\ntrain: a.tsv\ntensorboard: off\n")
    assert run(["train", "c.yaml", "--import", "my_zoo"]) == 0
    assert rnnzoo.load("runs/c").model.get_layer("encoder").units == 3
    assert "size: 3" in Path("runs/c/config.yaml").read_text()
