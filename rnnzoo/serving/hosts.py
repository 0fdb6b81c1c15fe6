"""Checking `Host` and `Origin`, so that other sites' pages cannot use a server on localhost.

A browser lets any page send requests to loopback. It names that page in `Origin` or, if the page's
own name was made to resolve to loopback (DNS rebinding), in `Host`.
"""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from rnnzoo.errors import shown


def host_name(address: str) -> str:
    """The name in a URL or in `NAME:PORT`, in lower case. It is empty if there is none."""
    try:
        name = urlsplit(address if "://" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""
    return name.removesuffix(".")


def is_local(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


class HostCheck:
    """ASGI middleware that allows local names, the server's own address, and the given names.

    `X-Forwarded-Host` proves nothing, since a page can set it.
    """

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app, self._names = app, set(names)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reason = self._why_refused(scope) if scope["type"] == "http" else None
        app = JSONResponse({"detail": reason}, 403) if reason else self._app
        await app(scope, receive, send)

    def _why_refused(self, scope: Scope) -> str | None:
        headers, known = Headers(scope=scope), {*self._names, scope["server"][0]}
        for header in ("Host", "Origin"):
            for value in headers.getlist(header):
                if (name := host_name(value)) not in known and not is_local(name):
                    return (
                        f"This server does not answer to the {header} {shown(value)}. If that is "
                        "your proxy's name, start it with --allow-host NAME."
                    )
        return None
