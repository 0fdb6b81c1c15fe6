import pytest

import rnnzoo
from rnnzoo.config.yaml_files import read_config
from tests.corpora import written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: gru\ndropout: 1.5", r"c.yaml: dropout must be .* got 1.5"),
        ("model: gru\nunits: 1\nunits: 2", "c.yaml:3: .*duplicate key"),
        ("model: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [1]\nb: [*a, *a]", "c.yaml:2: write plain values"),
        ("a: " + "[" * 5000, "deep nesting"),
        ("#" * 200_000, "at most 100,000 bytes"),
        ("units: 3", "name the model"),
        ("", "key: value"),
        ("model:\xa0gru\nunits: 3", "no-break spaces"),
    ],
    ids=range(9),
)
def test_a_faulty_config(text, message, tmp_path):
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(rnnzoo.UserError, match=message):
        rnnzoo.train(tmp_path / "c.yaml")


def test_a_config_is_yaml_1_2_and_its_paths_start_from_its_folder(tmp_path):
    written(tmp_path / "a.tsv", "tagging")
    text = "\ufefflearning_rate: 1e-3\r\nlabel_column: no\r\ntrain: a.tsv\r\n"
    (tmp_path / "c.yaml").write_bytes(text.encode())
    wanted = {"learning_rate": 0.001, "label_column": "no", "train": str(tmp_path / "a.tsv")}
    assert read_config(tmp_path / "c.yaml") == wanted
