"""Clients that leave, stall or crowd in. The application is called directly, without sockets."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import onnx.parser
import pytest

import rnnzoo
from rnnzoo.pipeline.onnx_runner import OnnxRunner
from rnnzoo.serving import request_queue
from rnnzoo.serving.http import create_app
from rnnzoo.serving.request_queue import MAX_RUNNING, RequestQueue
from rnnzoo.serving.stopping import StoppableRunner, StoppedError
from tests.support import FORMAT_2

MANY_BATCHES = json.dumps({"texts": ["a film " * 100] * 50}).encode()


class GatedRunner:
    """Like a Keras runner, it cannot be stopped within a call. Each call waits for `gate`."""

    threads = 1

    def __init__(self, runner):
        self.runner, self.gate, self.calls = runner, threading.Event(), []

    def run(self, arrays):
        self.calls.append(arrays)
        assert self.gate.wait(30)
        return self.runner.run(arrays)


class Call:
    """A request in flight."""

    def __init__(self, app, method, path, body=b"", is_whole=True):
        self.to_app, self.sent = asyncio.Queue(), []
        self.to_app.put_nowait({"type": "http.request", "body": body, "more_body": not is_whole})
        scope = {"type": "http", "method": method, "path": path, "headers": [], "query_string": b""}
        self.task = asyncio.create_task(app(scope, self.to_app.get, self.keep))

    async def keep(self, message):
        self.sent.append(message)

    async def answer(self):
        await asyncio.wait_for(self.task, 30)
        return self.sent[0]["status"], json.loads(self.sent[1]["body"])

    async def leave(self):
        self.to_app.put_nowait({"type": "http.disconnect"})
        await self.answer()


class Server:
    def __init__(self, **options):
        pipeline = rnnzoo.load(FORMAT_2 / "classification.onnx")
        self.queue = RequestQueue(**options)
        self.app = create_app(pipeline, self.queue)
        self.runner = pipeline.runner = GatedRunner(pipeline.runner)

    def post(self, body=MANY_BATCHES, is_whole=True):
        return Call(self.app, "POST", "/predict", body, is_whole)

    async def reaches(self, status, running, waiting=0, calls=None):
        """Wait until `/health` says so, and return its HTTP status."""
        wanted = {"status": status, "running": running, "waiting": waiting}
        for _ in range(3000):
            code, health = await Call(self.app, "GET", "/health").answer()
            if wanted.items() <= health.items() and calls in (None, len(self.runner.calls)):
                return code
            await asyncio.sleep(0.01)
        pytest.fail(f"/health says {health}, after {len(self.runner.calls)} calls")


def run(scenario):
    """On a thread of its own, since a browser test's event loop may be open on this one."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, scenario()).result()


def test_work_stops_when_its_client_leaves_and_health_tells_the_truth():
    async def scenario():
        server = Server()
        calls = [server.post() for _ in range(MAX_RUNNING + 3)]
        assert await server.reaches("busy", MAX_RUNNING, 3, calls=MAX_RUNNING) == 200
        for call in calls:
            await call.leave()
        await server.reaches("busy", MAX_RUNNING, 0)
        server.runner.gate.set()
        await server.reaches("ok", 0)
        assert len(server.runner.calls) == MAX_RUNNING  # No second batch, and no waiting request.
        assert (await server.post().answer())[0] == 200
        assert len(server.runner.calls) > MAX_RUNNING + 1

    run(scenario)


def test_a_full_queue_refuses_at_once_and_answers_those_in_it(monkeypatch):
    monkeypatch.setattr(request_queue, "MAX_WAITING", 2)

    async def scenario():
        server = Server()
        calls = [server.post(b'{"texts": ["a"]}') for _ in range(MAX_RUNNING + 2)]
        assert await server.reaches("overloaded", MAX_RUNNING, 2) == 503
        assert (await server.post().answer())[0] == 503
        server.runner.gate.set()
        assert {(await call.answer())[0] for call in calls} == {200}
        await server.reaches("ok", 0)

    run(scenario)


def test_uploads_take_no_thread_and_their_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(request_queue, "MAX_HELD_BYTES", 12_000_000)

    async def scenario():
        server = Server()
        server.runner.gate.set()
        stalled = [server.post(b"{", is_whole=False) for _ in range(2 * MAX_RUNNING)]
        assert (await server.post().answer())[0] == 200
        stalled += [server.post(b" " * 4_000_000, is_whole=False) for _ in range(2)]
        await server.reaches("overloaded", 0)
        assert (await server.post().answer())[0] == 503
        for call in stalled:
            await call.leave()
        await server.reaches("ok", 0)

    run(scenario)


def test_a_stalled_upload_and_a_long_request_are_ended(monkeypatch):
    async def scenario():
        server = Server(time_limit=0.05)
        assert (await server.post().answer())[0] == 504
        server.runner.gate.set()
        await server.reaches("ok", 0)
        assert len(server.runner.calls) <= 1
        monkeypatch.setattr(request_queue, "UPLOAD_PAUSE", 0.01)
        assert (await Server().post(b"{", is_whole=False).answer())[0] == 408

    run(scenario)


def test_a_shutdown_refuses_new_requests_and_answers_those_that_end_in_time(monkeypatch):
    monkeypatch.setattr(request_queue, "SHUTDOWN_GRACE", 60)

    async def scenario():
        server = Server()
        running = server.post()
        await server.reaches("ok", 1)
        server.queue.close()
        assert await server.reaches("stopping", 1) == (await server.post().answer())[0] == 503
        server.runner.gate.set()
        assert (await running.answer())[0] == 200

    run(scenario)


def test_one_long_onnx_call_is_stopped():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        minutes_of_work (float x) => (float y) <int64 steps = {300000000}, bool yes = {1}> {
            y = Loop <body = step (int64 n, bool on, float old) => (bool still, float new) {
                still = Identity(on)
                new = Sin(old)
            }> (steps, yes, x)
        }""")
    onnx.helper.set_model_props(model, {"rnnzoo": '{"format_version": 2}'})
    runner = StoppableRunner(OnnxRunner(model.SerializeToString()))
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(runner.run, {"x": 1.0})
        with pytest.raises(TimeoutError):
            call.result(0.05)
        runner.stop()
        with pytest.raises(StoppedError):
            call.result(30)


@pytest.mark.parametrize("options", [{"nbest": 3}, {"temperature": 1.0, "seed": 0}])
def test_a_search_that_cannot_be_stopped_takes_few_rows_at_a_time(options):
    pipeline = rnnzoo.load(FORMAT_2 / "seq2seq.onnx")
    texts = ["abc" * (number % 4) for number in range(20)]
    wanted, gated = (
        pipeline.predict(texts, max_length=4000, **options),
        GatedRunner(pipeline.runner),
    )
    gated.gate.set()
    found = StoppableRunner(gated).within(pipeline).predict(texts, max_length=4000, **options)
    assert [result.text for result in found] == [result.text for result in wanted]
    assert [r.score for r in found] == pytest.approx([r.score for r in wanted], abs=1e-5)
    assert max(len(call["tokens"]) for call in gated.calls) < 8
