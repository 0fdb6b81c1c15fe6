"""`rnnzoo serve`."""

import socket
from pathlib import Path

import uvicorn

from rnnzoo.cli.arguments import text_model
from rnnzoo.errors import UserError, shown
from rnnzoo.serving.http import create_app
from rnnzoo.terminal import say


def serve(model: Path, /, *, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Answer `POST /predict`, with a page to try the model on at `/`, and the API's at `/docs`.

    Args:
        model: An exported `.onnx` file, or a `model.keras`.
        host: The address to listen on. There is no authentication, so it is this machine's own.
        port: The port, or 0 for any that is free.
    """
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
