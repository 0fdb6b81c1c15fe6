"""A pipeline from the JSON that a `.keras` or `.onnx` file holds, in any released format."""

from typing import Any

from pydantic import ValidationError

from rnnzoo.data.layout import Layout
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.errors import UserError
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks import TASKS


def pipeline_from_json(saved: dict[str, Any], runner: Any) -> Pipeline:
    """Undo `Pipeline.to_json`."""
    try:
        if saved["format_version"] == 1:
            saved = _from_format_1(saved)
        kind, layout = TASKS[saved["task"]], Layout.model_validate(saved["layout"])
        task = kind.model_validate(saved["own"])
        return Pipeline(kind.input_kind.from_json(saved), task, layout).with_runner(runner)
    except (LookupError, TypeError, AttributeError, ValidationError):
        raise UserError("Its vocabularies are damaged. Copy the file again.") from None


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 holds the settings for reading data, but not the layout that resulted."""
    settings = dict(saved["reading"])
    if saved["task"] == "tagging":
        settings["scheme"] = saved["own"]["scheme"]
    columns = {
        key: [int(value) if str(value).isdecimal() else value]
        for key, value in settings.items()
        if key.endswith("_column")
    }
    return saved | {"layout": {"settings": settings, "columns": columns}, "max_tokens": MAX_TOKENS}
