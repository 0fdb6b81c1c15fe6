import numpy as np
import pytest

from rnnzoo.data.vectors import read_vectors
from rnnzoo.errors import UserError

WORDS = ["the", "\u00a0", ". . .", "2010", "café", "the", "rare"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 3)).astype(np.float32)


@pytest.mark.parametrize("header", ["", "7 3\n", "6 3\n"])
@pytest.mark.parametrize("ending", ["\n", " \r\n"])
def test_keeps_the_first_words_and_the_wanted_ones(tmp_path, header, ending):
    rows = (" ".join([word, *map(str, row)]) for word, row in zip(WORDS, TABLE, strict=True))
    (tmp_path / "v").write_bytes((header + ending.join(rows)).encode())
    vectors = read_vectors(tmp_path / "v", wanted={"the", "rare", "absent"}, limit=4)
    assert vectors.words == [*WORDS[:4], "rare"]
    np.testing.assert_array_equal(vectors.table, TABLE[[0, 1, 2, 3, 6]], strict=True)
    assert "left out 1 words" in vectors.notes[1]
    assert "repeated" in vectors.notes[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a 0.1 0.2\nb 0.1\n", "v:2: expected a word and 2 numbers"),
        ("a 0.1 0.2\nb 0.1 0.2 0.3\n", "v:2: expected a word and 2 numbers"),
        ("a 0.1 0.2\nb nan 0.2\n", "v:2: .*finite"),
        ("a 0.1 1e99\n", "v:1: .*finite"),
        ("a 0,1 0,2\n", "v:1: .*decimal points"),
        ("a 0.1\ncaf\udce9 0.2\n", "v:2: .*whatever the data's encoding is"),
        ("3 2\na 0.1 0.2\n", "v:1: the header promises 3"),
    ],
)
def test_faults(tmp_path, text, message):
    (tmp_path / "v").write_text(text, errors="surrogateescape")
    with pytest.raises(UserError, match=message):
        read_vectors(tmp_path / "v", wanted=(), limit=10)
