"""The limit on a seq2seq output's length: `growth` tokens for each source token, and a few more."""

from typing import Any

USUAL_GROWTH = 2.0
SPARE_TOKENS = 10
MAX_TARGET_TOKENS = 5_000


def length_limits(ops: Any, lengths: Any, growth: float | None = None) -> Any:
    """The most tokens to generate for sources of these lengths, as floats.

    Args:
        ops: `numpy`, `keras.ops` or `rnnzoo.exporting.onnx.ops.OnnxOps`.
        growth: A text pipeline's own, learned from its data. A pipeline generates nothing for an
            empty source, and never more than `MAX_TARGET_TOKENS`.
    """
    limits = ops.ceil(lengths * (growth or USUAL_GROWTH)) + SPARE_TOKENS
    return ops.where(lengths > 0, ops.minimum(limits, MAX_TARGET_TOKENS), 0) if growth else limits
