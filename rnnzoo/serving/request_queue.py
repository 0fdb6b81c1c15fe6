"""The server's request queue: uploads, waiting for a thread, time limits and shutdown."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from rnnzoo.serving.request_limits import MAX_BODY_BYTES

MAX_RUNNING = 4
"""Requests that run concurrently. The others wait, which bounds the memory."""
MAX_WAITING = 256
MAX_HELD_BYTES = 200_000_000
"""The total size of all pending request bodies."""
TIME_LIMIT = 300.0
UPLOAD_PAUSE = 10.0
SHUTDOWN_GRACE = 5.0
"""In seconds: for a whole request, between two parts of its body, and after a signal to stop."""


@dataclass(eq=False)
class _Pending:
    deadline: asyncio.Timeout
    body: bytearray = field(default_factory=bytearray)


class RequestQueue:
    """Runs each request on a thread, until its client disconnects or its time limit passes.

    An upload takes no place in the queue until it is complete, so a stalled one delays nobody.
    """

    def __init__(self, time_limit: float = TIME_LIMIT) -> None:
        self._time_limit = time_limit
        self._threads = ThreadPoolExecutor(MAX_RUNNING, "rnnzoo-request")
        self._pending: set[_Pending] = set()
        self._pending_bytes = 0
        self._jobs: set[Future[str]] = set()
        self._is_closing = False

    def state(self) -> dict[str, str | int]:
        """A job counts as running until its thread is free, even if its client has left."""
        jobs = len(self._jobs)
        running, waiting = min(jobs, MAX_RUNNING), max(jobs - MAX_RUNNING, 0)
        if self._is_closing:
            status = "stopping"
        elif self._is_full or self._pending_bytes + MAX_BODY_BYTES > MAX_HELD_BYTES:
            status = "overloaded"
        else:
            status = "busy" if running == MAX_RUNNING else "ok"
        return {"status": status, "running": running, "waiting": waiting}

    @property
    def _is_full(self) -> bool:
        return len(self._jobs) >= MAX_RUNNING + MAX_WAITING

    def close(self) -> None:
        """Refuse new requests, and give the pending ones `SHUTDOWN_GRACE` seconds to finish."""
        self._is_closing = True
        end = asyncio.get_running_loop().time() + SHUTDOWN_GRACE
        for pending in self._pending:
            if not pending.deadline.expired():
                pending.deadline.reschedule(min(pending.deadline.when() or end, end))

    async def answer(self, request: Request, job: Callable[[bytearray], str]) -> str:
        """Run `job` on the request's body. If this raises, the job may still be running."""
        async with self._admitted() as pending:
            await self._receive(request, pending)
            if self._is_full:
                raise _unavailable("is overloaded")
            self._jobs.add(future := self._threads.submit(job, pending.body))
            future.add_done_callback(self._jobs.discard)
            answered = asyncio.wrap_future(future)
            disconnected = asyncio.ensure_future(_disconnection(request))
            either: list[asyncio.Future[Any]] = [answered, disconnected]
            try:
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                if not answered.done():
                    raise ClientDisconnect
                return answered.result()
            finally:
                disconnected.cancel()
                answered.cancel()
                if future.cancel():  # The pool keeps a cancelled job until its turn.
                    self._release_body(pending)

    @asynccontextmanager
    async def _admitted(self) -> AsyncIterator[_Pending]:
        self._require_open()
        if self.state()["status"] == "overloaded":
            raise _unavailable("is overloaded")
        self._pending.add(pending := _Pending(asyncio.timeout(self._time_limit)))
        try:
            async with pending.deadline:
                yield pending
        except ClientDisconnect:
            raise HTTPException(400, "The request was cut short.") from None
        except TimeoutError:
            self._require_open()
            seconds = f"{self._time_limit:g}"
            reason = f"The request was stopped after {seconds} seconds. Send less at once."
            raise HTTPException(504, reason, {"Connection": "close"}) from None
        finally:
            self._pending.remove(pending)
            self._pending_bytes -= len(pending.body)

    def _release_body(self, pending: _Pending) -> None:
        self._pending_bytes -= len(pending.body)
        pending.body.clear()

    async def _receive(self, request: Request, pending: _Pending) -> None:
        """Read the body up to the size limit, whatever `Content-Length` says."""
        too_large = HTTPException(413, f"A request may have at most {MAX_BODY_BYTES:,} bytes.")
        stated = request.headers.get("content-length", "")
        if stated.isdecimal() and int(stated) > MAX_BODY_BYTES:
            raise too_large
        try:
            async with asyncio.timeout(UPLOAD_PAUSE) as pause:
                async for part in request.stream():
                    pending.body += part
                    self._pending_bytes += len(part)
                    if len(pending.body) > MAX_BODY_BYTES:
                        raise too_large
                    if self._pending_bytes > MAX_HELD_BYTES:
                        raise _unavailable("is overloaded")
                    pause.reschedule(asyncio.get_running_loop().time() + UPLOAD_PAUSE)
        except TimeoutError:
            reason = f"Nothing more of the body came for {UPLOAD_PAUSE:g} seconds."
            raise HTTPException(408, reason, {"Connection": "close"}) from None

    def _require_open(self) -> None:
        if self._is_closing:
            raise _unavailable("is shutting down")


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _unavailable(reason: str) -> HTTPException:
    return HTTPException(503, f"The server {reason}. Try again later.", {"Retry-After": "1"})
