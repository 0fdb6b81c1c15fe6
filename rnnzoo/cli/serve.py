"""`rnnzoo serve`."""

import socket

import click
import uvicorn

from rnnzoo.cli.arguments import text_model
from rnnzoo.errors import UserError, shown
from rnnzoo.serving.http import create_app
from rnnzoo.terminal import say


@click.command()
@click.argument("model")
@click.option("--host", default="127.0.0.1", show_default=True, help="There is no authentication.")
@click.option("--port", default=8000, show_default=True, help="0 takes any that is free.")
def serve(model: str, host: str, port: int) -> None:
    """Answer POST /predict with MODEL. A page to try it on is at /, and the API's at /docs."""
    app = create_app(text_model(model))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, TypeError) as error:
        raise UserError(f"Cannot listen on {shown(host)}, port {port}: {error}.") from None
    # Else each answer's second packet would wait for the first one's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"[{host}]" if ":" in host else host
    say(f"Serving {model} at http://{address}:{listener.getsockname()[1]}/")
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
