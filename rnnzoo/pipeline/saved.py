"""A pipeline from the JSON that a `.keras` or `.onnx` file holds, in any released format."""

from typing import Any

from pydantic import ValidationError

from rnnzoo.data.layout import Layout
from rnnzoo.data.limits import MAX_TOKENS
from rnnzoo.errors import UserError
from rnnzoo.features import FEATURES
from rnnzoo.pipeline.pipeline import Pipeline
from rnnzoo.tasks import TASKS
from rnnzoo.text.tokenizers import Tokenizer


def pipeline_from_json(saved: dict[str, Any], runner: Any) -> Pipeline:
    """Undo `Pipeline.to_json`."""
    try:
        if saved["format_version"] == 1:
            saved = _from_format_1(saved)
        features = [kind.from_json(saved["features"]) for kind in FEATURES]
        return Pipeline(
            Tokenizer.from_json(saved["tokenizer"]),
            [feature for feature in features if feature],
            TASKS[saved["task"]].model_validate(saved["own"]),
            Layout.model_validate(saved["layout"]),
            max_tokens=min(saved["max_tokens"], MAX_TOKENS),
        ).with_runner(runner)
    except (LookupError, TypeError, AttributeError, ValidationError):
        raise UserError("Its vocabularies are damaged. Copy the file again.") from None


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It holds the settings for reading, but not the layout that they came to."""
    settings = dict(saved["reading"])
    if saved["task"] == "tagging":
        settings["scheme"] = saved["own"]["scheme"]
    columns = {
        key: [int(value) if str(value).isdecimal() else value]
        for key, value in settings.items()
        if key.endswith("_column")
    }
    return saved | {"layout": {"settings": settings, "columns": columns}, "max_tokens": MAX_TOKENS}
