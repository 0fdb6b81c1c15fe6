"""Temperature scaling, which calibrates a model's probabilities."""

from collections.abc import Callable

import numpy as np

_LIMIT = 4.0  # The temperature stays between this and its inverse.
_PRIOR = 2.0  # The weight of a prior that it is near 1, which matters if dev data is scarce.


def best_temperature(probs_at: Callable[[float], np.ndarray], is_correct: list[bool]) -> float:
    """Find the temperature at which the predictions' probabilities best predict `is_correct`."""
    if not is_correct:
        return 1.0
    from scipy.optimize import minimize_scalar  # Only training needs it.

    def loss(log_temperature: float) -> float:
        probs = np.clip(probs_at(float(np.exp(log_temperature))), 1e-4, 1 - 1e-4)
        log_loss = -np.log(np.where(is_correct, probs, 1 - probs)).sum()
        return float(log_loss + _PRIOR * log_temperature**2)

    bounds = (-np.log(_LIMIT), np.log(_LIMIT))
    found = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 0.02})
    return round(float(np.exp(found.x)), 3)
