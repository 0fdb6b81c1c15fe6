import gzip

import pytest

from rnnzoo.data.files import lines, lines_or_errors, raw_lines
from rnnzoo.data.limits import MAX_LINE_LENGTH
from rnnzoo.errors import UserError

LINES = ["café\u2028au\x85lait", "", "北京"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(("name", "pack"), [("a.txt", bytes), ("a.txt.GZ", gzip.compress)])
def test_lines_come_back_however_they_were_saved(tmp_path, ending, encoding, mark, name, pack):
    (tmp_path / name).write_bytes(pack((mark + ending.join(LINES)).encode(encoding)))
    assert list(lines(tmp_path / name, encoding)) == LINES


def test_standard_input_is_decoded_as_told_and_stays_open(tmp_path, monkeypatch):
    (tmp_path / "in").write_bytes("café\r\n\r\n".encode("cp1252"))
    with (tmp_path / "in").open(encoding="ascii") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert list(lines("-", "cp1252")) == ["café", ""]
        assert stdin.read() == ""


def test_only_lf_and_crlf_end_an_aligned_line(tmp_path):
    (tmp_path / "a").write_bytes(b"a\rb\r\nc\x0bd\x0c\n\re")
    assert list(lines(tmp_path / "a", aligned=True)) == ["a\rb", "c\x0bd\x0c", "\re"]
    (tmp_path / "a").write_bytes(b"a\rb\rc\rd\r")
    with pytest.raises(UserError, match="end in CR alone"):
        list(lines(tmp_path / "a", aligned=True))


@pytest.mark.parametrize("extra", [1, 2, 3, MAX_LINE_LENGTH + 4])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_faulty_line_takes_exactly_its_own_place(tmp_path, extra, ending):
    parts = [b"a", b"\xff", b"x" * (MAX_LINE_LENGTH + extra), b"b", b"y" * MAX_LINE_LENGTH, b"c"]
    (tmp_path / "a").write_bytes(ending.join(parts))
    found = list(lines_or_errors(raw_lines(tmp_path / "a", "utf-8", aligned=True), "a", "utf-8"))
    assert [str(line)[:4] for line in found] == ["a", "a:2:", "a:3:", "b", "yyyy", "c"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"fine\n" * 5000 + b"caf\xe9\n", "a.txt:5001: .*`encoding`"),
        ("a.txt", "fine".encode("utf-16-le"), "a.txt:1: .*`encoding`"),
        ("a.xlsx", b"PK\x03\x04\x00", "not a text file"),
        ("a.gz", b"plain", "gzip"),
        ("a.gz", gzip.compress(b"fine\n" * 100)[:-9], "cut short"),
        ("a.gz", gzip.compress(b"a\n" + b"a" * (MAX_LINE_LENGTH + 1)), "a.gz:2: .*limit"),
    ],
    ids=["cp1252", "utf-16", "spreadsheet", "not gzip", "cut short", "long line"],
)
def test_faulty_files(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=message):
        list(lines(tmp_path / name))


@pytest.mark.parametrize(
    ("encoding", "message"), [("utf-8", "No such file"), ("utf-9", "Unknown"), ("hex", "Unknown")]
)
def test_wrong_path_or_encoding(tmp_path, encoding, message):
    with pytest.raises(UserError, match=message):
        list(lines(tmp_path / "missing.txt", encoding))
