"""Rounding weights to int8."""

import numpy as np


def quantized(weights: np.ndarray, axis: int, limit: int = 127) -> tuple[np.ndarray, np.ndarray]:
    """Integers within ±`limit`, and the scales that restore them. `axis` shares one scale."""
    scales = np.abs(weights).max(axis=axis, keepdims=True) / limit
    return np.round(weights / np.where(scales, scales, 1)).astype("int8"), scales
