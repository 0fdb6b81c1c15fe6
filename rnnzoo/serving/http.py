"""A pipeline as an ASGI application."""

import json
from importlib import resources
from typing import Any

import anyio
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect

import rnnzoo
from rnnzoo.errors import UserError, shown
from rnnzoo.serving.pipeline import Pipeline

MAX_BODY_BYTES = 5_000_000
MAX_TEXTS = 1_000
MAX_ANSWER_SIZE = 20_000_000
"""The most characters of input times `nbest`, and the most probabilities in an answer."""
MAX_RUNNING = 4
"""Requests that are answered side by side. The others wait, which bounds the memory."""

# The page needs nothing from elsewhere, so it may load and send nothing elsewhere.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data:; connect-src 'self'"
)
_EXAMPLE = '{"texts": ["Ada flew to Lisbon."]}'


def create_app(pipeline: Pipeline) -> FastAPI:
    """`POST /predict`, `GET /health`, the page at `/`, and the OpenAPI page at `/docs`."""
    pipeline.predict(["."])  # So that the first request waits for no compiling.
    task = pipeline.task
    app = FastAPI(title=f"rnnzoo: {task.name}", version=rnnzoo.__version__, redoc_url=None)
    page = resources.files("rnnzoo.serving").joinpath("page.html").read_text(encoding="utf-8")
    running = anyio.CapacityLimiter(MAX_RUNNING)

    @app.get("/", include_in_schema=False)
    async def index() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "task": task.name}

    errors: Any = {413: {"description": "Too large."}, 422: {"description": "`detail` says why."}}

    @app.post(
        "/predict",
        description=type(task).__doc__,
        responses=errors,
        openapi_extra=_request_schema(pipeline),
    )
    async def predict(request: Request) -> Response:
        texts, options = _parsed(await _body(request), pipeline)

        def answer() -> str:
            return json.dumps({"results": pipeline.predict(texts, **options)})

        try:
            return Response(
                await anyio.to_thread.run_sync(answer, limiter=running),
                media_type="application/json",
            )
        except UserError as error:
            raise _refusal(422, str(error)) from None

    return app


def _refusal(status: int, message: str) -> HTTPException:
    return HTTPException(status, message.encode(errors="backslashreplace").decode())


async def _body(request: Request) -> bytes:
    """Read no more than the limit, whatever the client says about the size."""
    too_large = _refusal(413, f"A request may have at most {MAX_BODY_BYTES:,} bytes.")
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY_BYTES:
                raise too_large
    except ClientDisconnect:
        raise _refusal(400, "The request was cut short.") from None
    return bytes(body)


def _parsed(body: bytes, pipeline: Pipeline) -> tuple[list[Any], dict[str, Any]]:
    try:
        options = json.loads(body)
    except (ValueError, RecursionError):
        raise _refusal(422, f"The body is not JSON. Send {_EXAMPLE}.") from None
    if not isinstance(options, dict) or not isinstance(options.get("texts"), list):
        raise _refusal(422, f"Expected a list of `texts`, got {shown(options)}. Send {_EXAMPLE}.")
    texts = options.pop("texts")
    if len(texts) > MAX_TEXTS:
        raise _refusal(413, f"A request may have at most {MAX_TEXTS:,} texts, got {len(texts):,}.")
    try:
        checked = pipeline.checked_options(options)
    except UserError as error:
        raise _refusal(422, str(error)) from None
    classes = getattr(checked, "top_k", 0)
    probabilities = len(texts) * min(
        len(pipeline.labels), MAX_ANSWER_SIZE if classes is None else classes
    )
    if max(len(body) * getattr(checked, "nbest", 0), 4 * probabilities) > MAX_ANSWER_SIZE:
        raise _refusal(
            413, "The answer would be too large. Send less, or lower `nbest` or `top_k`."
        )
    return texts, options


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
