import json
import signal
import subprocess
from pathlib import Path

import pytest

import rnnzoo
from rnnzoo.cli.main import run
from rnnzoo.data.limits import MAX_LINE_LENGTH, MAX_TOKENS
from tests.corpora import examples, written
from tests.support import COMMAND, FORMAT_1, FORMAT_2, environment

SAVED = FORMAT_1
TAGGER = str(SAVED / "tagging.keras")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_list_and_show(capsys):
    assert run(["list"]) == 0
    assert set(rnnzoo.list_models()) <= set(capsys.readouterr().out.split())
    assert run(["show", "stacked_birnn"]) == run(["show", "settings"]) == 0
    words = capsys.readouterr().out.split()
    assert words[words.index("learn_initial_state") + 1] == "False"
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
        (["export", TAGGER, "x.tflite"], "no '.tflite' files"),
        (["inspect", "absent.csv"], "absent.csv"),
        (["inspect", __file__, "--set", "epochs=3"], "no setting for reading"),
        (["serve", TAGGER, "--port", "70000"], "Cannot listen"),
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
    settings += ["--set", "ngrams=false"]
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


def test_a_faulty_line_costs_only_its_own_answer(capsys):
    lines = [
        b"Ada left",
        b"caf\xe9",
        b"x" * (MAX_LINE_LENGTH + 1),
        b"a\rb",
        b"a " * (MAX_TOKENS + 1),
        b"Oslo",
    ]
    Path("texts.txt").write_bytes(b"\n".join(lines))
    assert run(["predict", str(FORMAT_2 / "tagging.onnx"), "texts.txt"]) == 2
    out, err = capsys.readouterr()
    results = [json.loads(line) for line in out.splitlines()]
    assert [r.get("tokens") or r["error"][:11] for r in results] == [
        ["Ada", "left"],
        "texts.txt:2",
        "texts.txt:3",
        ["a", "b"],
        "texts.txt:5",
        ["Oslo"],
    ]
    assert "answer: 3. texts.txt:2" in err


def test_ctrl_c_while_predict_waits_on_a_pipe():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*COMMAND, "predict", FORMAT_2 / "tagging.onnx"], env=environment(), **pipes
    ) as process:
        process.stdin.write(b"Ada\n")
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"\nStopped.\n")


def test_inspect(capsys):
    rows = [
        "text,label",
        "Card lost,Billing",
        "card  LOST,refund",
        "a\x1b[2J b,biling",
        "No cash,Billing",
    ]
    Path("a.csv").write_text("\n".join(rows))
    Path("b.csv").write_text("label,text\nrefund,no cash\nnew,Hello\n")
    assert run(["inspect", "a.csv", "--dev", "b.csv"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    for part in (
        "Task: classification",
        "train 4 11 2 2 2 5 dev 2 3 1 1 1 2",
        "Billing 2 0 refund 1 1 biling 1 0 new 0 1",
        "Nearly the same labels: 'Billing', 'biling'",
        "Repeats: 1 of 4 examples (the first at a.csv:3)",
        "'Card lost': 'Billing' at a.csv:2; 'refund' at a.csv:3",
        "Overlap with dev: 1 of 2 examples (the first at b.csv:2)",
        "a.csv:2 reads as: ['Card', 'lost'] -> 'Billing'",
    ):
        assert part in out
    assert "\x1b" not in out


@pytest.mark.usefixtures("fake_step")
def test_a_run_starts_by_showing_what_it_read(capsys):
    case = Path(__file__).parent.parent / "data" / "cases" / "glued_label.txt"
    assert (
        run(["train", "slp", "--train", str(case), "--set", "epochs=1", "--set", "tensorboard=off"])
        == 0
    )
    task, labels, tokenizer, example = capsys.readouterr().err.splitlines()[:4]
    assert task.startswith("Task: classification. Examples: ") and "'sport,today' 3" in labels
    assert tokenizer == "Tokenizer: word." and example.endswith("'cup'] -> 'sport,today'")


@pytest.mark.usefixtures("fake_step")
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


@pytest.mark.usefixtures("fake_step")
def test_columns_of_flags_serve_every_command(capsys):
    case = str(Path(__file__).parent.parent / "data" / "cases" / "exports" / "one_hot_columns.csv")
    settings = ["--set", "epochs=1", "--set", "tensorboard=off", "--set", "refit=false"]
    assert run(["train", "slp", "--train", case, *settings]) == 0
    capsys.readouterr()
    assert run(["evaluate", "runs/slp", case, "--json"]) == 0
    labels = json.loads(capsys.readouterr().out)["labels"]
    assert {name: labels[name]["support"] for name in labels} == {"app": 6, "card": 6, "fee": 6}
    assert run(["review", "runs/slp", case]) == 0
    assert run(["predict", "runs/slp", case, "--out", "answers.csv"]) == 0
    assert "took `text_column` 1 ('message_text')" in capsys.readouterr().err
    assert Path("answers.csv").read_text().startswith("message_text,card,fee,app,labels")
