"""`rnnzoo serve`, as a process on loopback, with a client and with a browser."""

import functools
import json
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from fastapi.testclient import TestClient

import rnnzoo
from rnnzoo.serving import http
from tests.support import COMMAND, FORMAT_2, environment

pytestmark = pytest.mark.xdist_group("http")


@pytest.fixture(scope="module")
def served():
    """`served(task)` gives a client of a running server."""
    with ExitStack() as stack:

        @functools.cache
        def serve(task):
            command = [*COMMAND, "serve", FORMAT_2 / f"{task}.onnx", "--port", "0"]
            process = subprocess.Popen(
                command, env=environment(), stderr=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            return stack.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=60))

        yield serve


def test_it_answers_as_the_pipeline_does(served):
    texts = ["Ada left Oslo.", "", ["Grace", "left"], "half \ud83d"]
    options = {"nbest": 2, "allowed": [None, None, {"0": "O"}, None]}
    found = served("tagging").post("/predict", content=json.dumps({"texts": texts, **options}))
    wanted = rnnzoo.load(FORMAT_2 / "tagging.onnx").predict(texts, **options)
    assert found.json() == {"results": wanted} and wanted[2].tags[0] == "O"
    assert served("tagging").get("/health").json()["status"] == "ok"
    body = served("tagging").get("/openapi.json").json()["paths"]["/predict"]["post"]["requestBody"]
    assert {"texts", "nbest"} <= body["content"]["application/json"]["schema"]["properties"].keys()
    assert served("tagging").get("/docs").status_code == 200


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("{", 422, "not JSON"),
        ("[" * 100_000, 422, "not JSON"),
        ('{"texts": "a"}', 422, "list of `texts`"),
        ('{"texts": [3]}', 422, "input 1"),
        ('{"texts": ["a"], "nbset": 2}', 422, "Did you mean 'nbest'"),
        ('{"texts": ["a"], "self": 2}', 422, "no option"),
        ('{"texts": ["a"], "threshold": NaN}', 422, "threshold must be"),
        ('{"texts": ["a"], "allowed": [{"0": "\\ud83d"}]}', 422, "Unknown tag"),
        (json.dumps({"texts": ["a"] * (http.MAX_TEXTS + 1)}), 413, "at most 1,000 texts"),
        (json.dumps({"texts": ["a " * 50_000], "nbest": 1000}), 413, "too large"),
    ],
    ids=range(10),
)
def test_a_refusal_has_our_message(served, body, status, message):
    answer = served("tagging").post("/predict", content=body)
    assert answer.status_code == status and message in answer.json()["detail"]


def test_a_large_body_is_refused_before_it_is_read(served):
    client = served("tagging")
    with socket.create_connection((client.base_url.host, client.base_url.port), 30) as connection:
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    unannounced = (b" " * 100_000 for _ in range(http.MAX_BODY_BYTES // 100_000 + 1))
    assert client.post("/predict", content=unannounced).status_code == 413


def test_slow_requests_do_not_block_health(monkeypatch):
    pipeline = rnnzoo.load(FORMAT_2 / "tagging.onnx")
    app, began, may_end = http.create_app(pipeline), threading.Event(), threading.Event()
    monkeypatch.setattr(pipeline, "predict", lambda texts: [began.set(), may_end.wait(30)])
    with TestClient(app) as client, ThreadPoolExecutor(8) as pool:
        slow = [pool.submit(client.post, "/predict", json={"texts": []}) for _ in range(8)]
        assert began.wait(30) and client.get("/health").status_code == 200
        may_end.set()
        assert [each.result().json()["results"][1] for each in slow] == [True] * 8


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_shows_answers_and_users_text_stays_text(served):
    from playwright.sync_api import expect, sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=quiet
        ).new_page()
        asked = []
        page.on("request", lambda request: asked.append(request.url))

        def type_in(task, text):
            page.goto(str(served(task).base_url))
            page.fill("textarea", text)
            return page.locator("#answer")

        text = "🙂 <img src=x> Marie Curie flew to Oslo ."
        answer = type_in("tagging", text)
        expect(answer).to_contain_text("Oslo")
        entities = rnnzoo.load(FORMAT_2 / "tagging.onnx").predict([text])[0].entities
        marks = answer.locator("mark").evaluate_all("all => all.map(m => m.firstChild.data)")
        assert marks == [entity.text for entity in entities] != []
        assert (
            answer.evaluate(
                "a => (a.querySelectorAll('small').forEach(s => s.remove()), a.textContent)"
            )
            == text
        )
        answer = type_in("classification", "a good film")
        expect(answer.locator(".chosen")).to_contain_text("<b>好</b>")
        assert answer.locator("meter").count() == 3 and not page.locator("b, img").count()
        assert all(url.startswith("http://127.0.0.1:") for url in asked)
