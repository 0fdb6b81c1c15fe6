import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rnnzoo.data import named
from rnnzoo.data.vectors import read_vectors
from rnnzoo.errors import UserError
from tests.support import DATA, read

BODY = "Hi.\t嗨。\n".encode()
SIZES = {
    "banking77": [10_003, 3_080],
    "ncbi_disease": [5_432, 923, 940],
    "sigmorphon2021_g2p": [8_000, 1_000, 1_000],
    "snips": [13_084, 700, 700],
    "tatoeba_cmn": [29_155],
    "ud_en_ewt": [12_544, 2_001, 2_077],
    "uner_zh_gsdsimp": [3_997, 500, 500],
    "wnut17": [3_394, 1_009, 1_287],
}
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(
            503 if self.server.requests <= self.server.failures else self.server.status
        )
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, BODY
        server.failures = 0
        monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
        source = {
            "file": "tatoeba_cmn/cmn.txt",
            "sha256": hashlib.sha256(BODY).hexdigest(),
            "url": f"http://127.0.0.1:{server.server_port}/cmn.txt",
        }
        monkeypatch.setattr(named, "_sources", lambda: [source])
        monkeypatch.setenv("RNNZOO_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_downloads_once_and_again_when_damaged(server):
    path = named.fetch("tatoeba_cmn").train
    named.fetch("tatoeba_cmn")
    assert (path.read_bytes(), server.requests) == (BODY, 1)
    path.write_bytes(b"damaged")
    named.fetch("tatoeba_cmn")
    assert (path.read_bytes(), server.requests) == (BODY, 2)


def test_a_download_is_retried_and_lands_as_readable_as_any_other_file(server, tmp_path):
    server.failures = named.RETRIES
    path = named.fetch("tatoeba_cmn").train
    path.with_name("other").touch()
    assert path.read_bytes() == BODY
    assert path.stat().st_mode == path.with_name("other").stat().st_mode


@pytest.mark.parametrize(("status", "message"), [(200, "SHA-256"), (404, "RNNZOO_DATA")])
def test_a_failed_download_leaves_no_file(server, tmp_path, status, message):
    server.status, server.body = status, b"something else"
    with pytest.raises(UserError, match=message):
        named.fetch("tatoeba_cmn")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_unknown_name():
    with pytest.raises(UserError, match="Did you mean 'snips'"):
        named.fetch("snip")


@needs_data
@pytest.mark.parametrize("name", named.NAMES)
def test_public_data_loads_without_options(name, monkeypatch):
    monkeypatch.setenv("RNNZOO_DATA", str(DATA))
    monkeypatch.setattr("pooch.Pooch", lambda *_, **__: pytest.fail("The cache is incomplete."))
    data = named.fetch(name)
    paths = [path for path in (data.train, data.dev, data.test) if path]
    for task in data.tasks:
        assert [len(read(path, task).examples) for path in paths] == SIZES[name]


@needs_data
def test_glove_loads():
    path = DATA / "glove" / "glove.6B.50d.top40k.txt.gz"
    vectors = read_vectors(path, wanted={"lisbon"}, limit=100)
    assert (vectors.words[0], vectors.words[-1], vectors.table.shape) == (
        "the",
        "lisbon",
        (101, 50),
    )
