"""A pipeline as an ASGI application."""

import json
from functools import partial
from importlib import resources
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp

import rnnzoo
from rnnzoo.errors import UserError, shown
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.serving.request_limits import MAX_TEXTS, TooLargeError, check_request
from rnnzoo.serving.request_queue import RequestQueue
from rnnzoo.serving.stopping import StoppableRunner

# The page is self-contained, so its Content-Security-Policy allows no other origin.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'"
)
_EXAMPLE = '{"texts": ["Ada flew to Lisbon."]}'
_ERRORS: Any = {
    408: {"description": "The upload stalled."},
    413: {"description": "Too large, or too much work. `detail` names the limit."},
    422: {"description": "`detail` says why."},
    503: {"description": "The server is overloaded, or shutting down."},
    504: {"description": "The time limit has passed."},
}


def create_app(
    pipeline: Pipeline, queue: RequestQueue | None = None, root_path: str = ""
) -> FastAPI:
    """`POST /predict`, `GET /health`, the page at `/`, and the OpenAPI page at `/docs`.

    All links are relative, so a proxy may put any prefix before the paths and strip it again.
    `root_path` is a prefix that it does not strip.
    """
    pipeline.predict(["."])  # Warm up, so that the first request waits for no compilation.
    task, requests = pipeline.task, queue or RequestQueue()
    app = FastAPI(
        title=f"rnnzoo: {task.name}",
        version=rnnzoo.__version__,
        docs_url=None,
        redoc_url=None,
        servers=[{"url": root_path or "."}],
    )
    if root_path:
        app.add_middleware(_under_prefix, root_path)
    page = resources.files("rnnzoo.serving").joinpath("page.html").read_text(encoding="utf-8")

    @app.get("", include_in_schema=False)  # `root_path` without a final slash.
    @app.get("/", include_in_schema=False)
    async def index() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return get_swagger_ui_html(openapi_url="openapi.json", title=app.title)

    @app.get("/health", responses={503: _ERRORS[503]})
    async def health() -> Response:
        """`status` is `ok`, `busy` if a new request would wait, `overloaded` or `stopping`."""
        state = requests.state() | {"task": task.name}
        return JSONResponse(state, 200 if state["status"] in ("ok", "busy") else 503)

    @app.post(
        "/predict",
        description=type(task).__doc__,
        responses=_ERRORS,
        openapi_extra=_request_schema(pipeline),
    )
    async def predict(request: Request) -> Response:
        runner = StoppableRunner(pipeline.runner)
        try:
            answer = await requests.answer(request, partial(_answer, pipeline, runner))
        except UserError as error:
            message = str(error).encode(errors="backslashreplace").decode()
            raise HTTPException(413 if isinstance(error, TooLargeError) else 422, message) from None
        finally:
            runner.stop()
        return Response(answer, media_type="application/json")

    return app


def _under_prefix(app: ASGIApp, prefix: str) -> ASGIApp:
    """Routes then match a path with the prefix or without. uvicorn's `root_path` would add it."""
    return lambda scope, receive, send: app({**scope, "root_path": prefix}, receive, send)


def _answer(pipeline: Pipeline, runner: StoppableRunner, body: bytearray) -> str:
    texts, options = _parsed(body)
    checked = pipeline.checked_options(options)
    check_request(pipeline, texts, checked, len(body), runner.raise_if_stopped)
    return json.dumps({"results": runner.within(pipeline).predict(texts, **options)})


def _parsed(body: bytearray) -> tuple[list[Any], dict[str, Any]]:
    try:
        options = json.loads(body)
    except (ValueError, RecursionError):
        raise UserError(f"The body is not JSON. Send {_EXAMPLE}.") from None
    if not isinstance(options, dict) or not isinstance(options.get("texts"), list):
        raise UserError(f"Expected a list of `texts`, got {shown(options)}. Send {_EXAMPLE}.")
    return options.pop("texts"), options


def _request_schema(pipeline: Pipeline) -> dict[str, Any]:
    schema = pipeline.task.predict_options.model_json_schema()
    text = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
    texts = {
        "type": "array",
        "items": text,
        "maxItems": MAX_TEXTS,
        "description": "Raw texts, or lists of tokens.",
    }
    schema |= {
        "title": "Request",
        "required": ["texts"],
        "properties": {"texts": texts, **schema["properties"]},
    }
    content = {"application/json": {"schema": schema, "example": json.loads(_EXAMPLE)}}
    return {"requestBody": {"required": True, "content": content}}
