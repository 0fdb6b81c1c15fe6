"""The inverse link: from a model's outputs back to its logits."""

from typing import Any

# These keep a logit finite where a probability has rounded to 0, or in float32 to 1.
_ABOVE_ZERO, _BELOW_ONE = 1e-30, 1e-7


def inverse_link(ops: Any, link: str, outputs: Any) -> Any:
    """Undo "softmax" (up to a constant for each row), "sigmoid" or "linear".

    `ops` is `numpy`, `keras.ops` or `rnnzoo.exporting.onnx.ops.OnnxOps`.
    """
    if link == "linear":
        return outputs
    logs = ops.log(outputs + _ABOVE_ZERO)
    return logs - ops.log(ops.maximum(1 - outputs, _BELOW_ONE)) if link == "sigmoid" else logs
