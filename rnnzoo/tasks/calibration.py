"""The temperature that makes a model's probabilities mean what they say."""

from collections.abc import Callable

import numpy as np

_LIMIT = 4.0  # The temperature stays between this and its inverse.
_PRIOR = 2.0  # The weight of the belief that it is near 1, which decides where dev data is scarce.


def best_temperature(chances_at: Callable[[float], np.ndarray], right: list[bool]) -> float:
    """Find the temperature at which the answers' probabilities best predict which are `right`."""
    if not right:
        return 1.0
    from scipy.optimize import minimize_scalar  # Only training needs it.

    def loss(log_temperature: float) -> float:
        chances = np.clip(chances_at(float(np.exp(log_temperature))), 1e-4, 1 - 1e-4)
        surprise = -np.log(np.where(right, chances, 1 - chances)).sum()
        return float(surprise + _PRIOR * log_temperature**2)

    bounds = (-np.log(_LIMIT), np.log(_LIMIT))
    found = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": 0.02})
    return round(float(np.exp(found.x)), 3)
