"""`rnnzoo serve`."""

import re
import socket
from collections.abc import Sequence

import click
import uvicorn

from rnnzoo.cli.arguments import text_model
from rnnzoo.errors import UserError, shown
from rnnzoo.serving.hosts import HostCheck, host_name, is_local
from rnnzoo.serving.http import create_app
from rnnzoo.serving.request_queue import SHUTDOWN_GRACE, TIME_LIMIT, RequestQueue
from rnnzoo.terminal import say


@click.command()
@click.argument("model")
@click.option("--host", default="127.0.0.1", show_default=True, help="There is no authentication.")
@click.option("--port", default=8000, show_default=True, help="0 takes any that is free.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A name to answer to beside the local ones, such as a proxy's. It may be repeated.",
)
@click.option("--root-path", default="", metavar="/PREFIX", help="A prefix that a proxy passes on.")
@click.option(
    "--time-limit",
    default=TIME_LIMIT,
    show_default=True,
    metavar="SECONDS",
    help="Stop a request after this long.",
)
def serve(
    model: str,
    host: str,
    port: int,
    allowed_hosts: Sequence[str],
    root_path: str,
    time_limit: float,
) -> None:
    """Serve MODEL for inference at POST /predict. Try it at /, and see the API at /docs."""
    names, root_path = list(map(_checked_name, allowed_hosts)), _checked_prefix(root_path)
    if not 0 < time_limit < float("inf"):
        raise UserError(f"--time-limit must be a number of seconds above 0, got {time_limit:g}.")
    queue = RequestQueue(time_limit)
    app = create_app(text_model(model), queue, root_path)
    listener = _listener(host, port)
    address, port = listener.getsockname()[:2]
    shown_host = f"[{host}]" if ":" in host else host
    if names or is_local(address):
        app.add_middleware(HostCheck, [*names, *filter(None, [host_name(shown_host)])])
    say(f"Serving {model} at http://{shown_host}:{port}{root_path}/")
    # The queue ends its requests in time. uvicorn's own limit is for a client that reads no answer.
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=int(SHUTDOWN_GRACE) + 2,
    )
    _Server(config, queue).run([listener])


class _Server(uvicorn.Server):
    """uvicorn tells an application of a shutdown only after all its requests have ended."""

    def __init__(self, config: uvicorn.Config, queue: RequestQueue) -> None:
        super().__init__(config)
        self._queue = queue

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._queue.close()
        await super().shutdown(sockets)


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, TypeError) as error:
        raise UserError(f"Cannot listen on {shown(host)}, port {port}: {error}.") from None
    # Otherwise Nagle's algorithm holds each response's second packet until the first one's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _checked_name(given: str) -> str:
    if not re.fullmatch(r"[\w.:-]+", name := host_name(given), re.ASCII):
        raise UserError(
            f"--allow-host takes one name, such as ner.example.org, got {shown(given)}."
        )
    return name


def _checked_prefix(given: str) -> str:
    if not re.fullmatch(r"(/[\w.~-]+)*/?", given, re.ASCII):
        raise UserError(f"--root-path takes a path, such as /models/ner, got {shown(given)}.")
    return given.removesuffix("/")
