"""`rnnzoo serve`, as a process on loopback, with a client and with a browser."""

import functools
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from urllib.parse import urljoin

import httpx
import pytest
from fastapi.testclient import TestClient

import rnnzoo
from rnnzoo.cli.main import run
from rnnzoo.serving import request_limits
from rnnzoo.serving.http import create_app
from tests.support import COMMAND, FORMAT_2, environment

pytestmark = pytest.mark.xdist_group("http")


def started(stack, *arguments, command=COMMAND):
    """A server's process, and a client of it."""
    command = [*command, "serve", *arguments, "--port", "0"]
    process = subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True)
    stack.enter_context(process)
    stack.callback(process.kill)
    address = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
    return process, stack.enter_context(httpx.Client(base_url=address, trust_env=False, timeout=60))


def connection_to(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), 30)


@pytest.fixture(scope="module")
def served():
    """`served(task, *options)` gives a client of a running server."""
    with ExitStack() as stack:

        @functools.cache
        def serve(task, *options):
            return started(stack, FORMAT_2 / f"{task}.onnx", *options)[1]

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
        (json.dumps({"texts": ["a"] * (request_limits.MAX_TEXTS + 1)}), 413, "at most 1,000 texts"),
        (json.dumps({"texts": ["a " * 50_000], "nbest": 1000}), 413, "too large"),
    ],
    ids=range(10),
)
def test_a_refusal_has_our_message(served, body, status, message):
    answer = served("tagging").post("/predict", content=body)
    assert answer.status_code == status and message in answer.json()["detail"]


def test_a_large_body_is_refused_before_it_is_read(served):
    client = served("tagging")
    with connection_to(client) as connection:
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    unannounced = (b" " * 100_000 for _ in range(request_limits.MAX_BODY_BYTES // 100_000 + 1))
    assert client.post("/predict", content=unannounced).status_code == 413


@pytest.mark.parametrize(
    ("task", "texts", "options", "message"),
    [
        ("classification", ["a " * 60_000] * 17, {}, "first 17 texts take 1,020,000 units"),
        ("tagging", ["a"] * 1000, {"nbest": 1000}, "limit is 1,000,000.*lower `nbest`"),
        ("tagging", ["a", "a " * 5000], {"nbest": 100}, "input 2.*for a text is 100,000"),
        ("seq2seq", ["a"], {"beam_size": 100, "max_length": 5000}, "input 1.*`max_length`"),
        ("seq2seq", ["a"], {"nbest": 100, "max_length": 5000}, "input 1"),
        ("seq2seq", ["a"] * 1000, {"temperature": 1, "max_length": 5000}, "Send fewer texts"),
        ("seq2seq", ["a " * 20_000], {}, "input 1.*Split it"),
        ("encoder", ["a " * 30_000], {}, "input 1.*Split it"),
        ("encoder", ["a " * 300] * 1000, {}, "Send fewer texts"),
    ],
    ids=range(9),
)
def test_too_much_work_is_refused_before_the_model_runs(task, texts, options, message, monkeypatch):
    pipeline = rnnzoo.load(FORMAT_2 / f"{task}.onnx")
    client = TestClient(create_app(pipeline))
    assert client.post("/predict", json={"texts": ["a b " * 5] * 1000}).status_code == 200
    monkeypatch.setattr(pipeline.runner, "run", None)
    answer = client.post("/predict", json={"texts": texts, **options})
    assert answer.status_code == 413 and re.search(message, answer.json()["detail"])


def test_a_keras_model_has_a_lower_limit_for_a_text(monkeypatch):
    pipeline = rnnzoo.load(FORMAT_2 / "seq2seq.onnx")
    client = TestClient(create_app(pipeline))
    body = {"texts": ["a"], "beam_size": 10, "max_length": 5000}
    assert client.post("/predict", json=body).status_code == 200
    monkeypatch.setattr(pipeline.runner, "model", "a Keras model", raising=False)
    assert "ONNX export" in client.post("/predict", json=body).json()["detail"]


def test_a_stalled_upload_does_not_block_sigterm():
    code = """from rnnzoo.serving import request_queue
from rnnzoo.cli.launcher import main
request_queue.SHUTDOWN_GRACE, request_queue.UPLOAD_PAUSE = 0.1, 600
main()"""
    with ExitStack() as stack:
        model, command = FORMAT_2 / "tagging.onnx", [sys.executable, "-c", code]
        process, client = started(stack, model, command=command)
        upload = stack.enter_context(connection_to(client))
        head = "POST /predict HTTP/1.1|Host: localhost|Expect: 100-continue|Content-Length: 9||"
        upload.sendall(head.replace("|", "\r\n").encode())
        assert upload.recv(100).startswith(b"HTTP/1.1 100")
        process.terminate()
        assert upload.recv(100).startswith(b"HTTP/1.1 503")
        assert process.wait(30) == -signal.SIGTERM and process.stderr.read() == ""


PROXIED = ("tagging", "--allow-host", "NER.example.org", "--root-path", "/models/ner/")


@pytest.mark.parametrize(
    ("headers", "plain", "proxied"),
    [
        ({"Host": "localhost:80", "Origin": "http://localhost:3000"}, 200, 200),
        ({"Host": "[::1]:80", "Origin": "https://app.localhost"}, 200, 200),
        ({"Host": "ner.example.org", "Origin": "https://ner.example.org"}, 403, 200),
        ({"Host": "ner.example.org.:8443"}, 403, 200),
        ({"Origin": "https://ner.example.org"}, 403, 200),
        ({"Host": "other.example", "X-Forwarded-Host": "localhost"}, 403, 403),
        ({"Host": "localhost.other.example"}, 403, 403),
        ({"Origin": "http://127.0.0.1.other.example"}, 403, 403),
        ({"Origin": "null"}, 403, 403),
        ({"Origin": "http://["}, 403, 403),
    ],
)
def test_on_loopback_it_answers_only_to_local_and_allowed_names(served, headers, plain, proxied):
    for client, status in ((served("tagging"), plain), (served(*PROXIED), proxied)):
        answer = client.post("/predict", headers=headers, json={"texts": ["a"]})
        assert answer.status_code == client.get("/", headers=headers).status_code == status
        assert status == 200 or "--allow-host" in answer.json()["detail"]


@pytest.mark.parametrize("is_stripped", [True, False])
def test_the_api_page_leads_to_the_api_behind_a_prefix(served, is_stripped):
    prefix, client = "/models/ner", served("tagging") if is_stripped else served(*PROXIED)

    def through_proxy(path):
        assert path.startswith(prefix)
        return path.removeprefix(prefix * is_stripped)

    docs = client.get(through_proxy(f"{prefix}/docs")).text
    schema = urljoin(f"{prefix}/docs", re.search(r"url: '(.*)'", docs)[1])
    (server,) = client.get(through_proxy(schema)).json()["servers"]
    predict = f"{urljoin(schema, server['url']).rstrip('/')}/predict"
    assert client.post(through_proxy(predict), json={"texts": []}).json() == {"results": []}


@pytest.mark.parametrize(
    "option", [("--allow-host", "*"), ("--root-path", "a b"), ("--time-limit", "0")], ids=str
)
def test_a_bad_option_is_refused(option, capsys):
    assert run(["serve", "absent.onnx", *option]) == 2 and option[0] in capsys.readouterr().err


@pytest.fixture(scope="module")
def page():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield browser.new_page()


def results_on(page, address, text):
    page.goto(str(address))
    page.fill("textarea", text)
    page.wait_for_selector(".result")
    return page.locator(".result").all()


@pytest.mark.slow
def test_the_page_marks_each_lines_entities_and_users_text_stays_text(served, page):
    asked, lines = [], ["🙂 <img src=x> Marie Curie flew to Oslo .", "Ada left Oslo ."]
    page.on("request", lambda request: asked.append(request.url))
    address = served(*PROXIED).base_url.join("/models/ner")
    results = results_on(page, address, "\n\n".join(lines) + "\n")
    wanted = rnnzoo.load(FORMAT_2 / "tagging.onnx").predict(lines)
    for line, result, answer in zip(lines, results, wanted, strict=True):
        marks = result.locator("mark").evaluate_all("all => all.map(m => m.firstChild.data)")
        assert marks == [entity.text for entity in answer.entities] != []
        result.locator("small").evaluate_all("all => all.forEach(note => note.remove())")
        assert result.text_content() == line
    assert not page.locator("img").count()
    assert all(url.startswith(str(address)) for url in asked)


@pytest.mark.parametrize(("task", "field"), [("classification", "label"), ("seq2seq", "text")])
@pytest.mark.slow
def test_the_page_shows_each_line_with_its_answer(served, page, task, field):
    lines = ["a good film", "<b>a spy film</b>"]
    results = results_on(page, served(task).base_url, "\n".join(lines))
    wanted = rnnzoo.load(FORMAT_2 / f"{task}.onnx").predict(lines)
    for line, result, answer in zip(lines, results, wanted, strict=True):
        assert result.locator(".input").text_content() == line
        assert result.locator(".output").text_content().startswith(answer[field])
    assert not page.locator("b").count()
