"""One input's additive effect on the output, in each of the forms that a base-learner gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

KNOT_INTERVALS = 21  # 20 interior knots, as in mboost
SPLINE_WIDTH = KNOT_INTERVALS + 3

# The four uniform cubic B-splines over one interval, as coefficients of 1, t, t^2, t^3.
_CUBICS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def spline_basis(x: NDArray, low: float, high: float) -> NDArray:
    """Cubic B-splines on equal intervals, continued along their tangents: (points, splines)."""
    position = (x - low) / (high - low) * KNOT_INTERVALS
    inside = np.clip(position, 0, KNOT_INTERVALS)
    interval = np.minimum(inside.astype(int), KNOT_INTERVALS - 1)
    t = inside - interval
    beyond = position - inside
    # 1, t, t^2 and t^3, each plus its slope times the distance beyond the range.
    powers = np.array([np.ones_like(t), t + beyond, t * (t + 2 * beyond), t * t * (t + 3 * beyond)])
    basis = np.zeros((len(x), SPLINE_WIDTH))
    np.put_along_axis(basis, interval[:, None] + np.arange(4), powers.T @ _CUBICS, axis=1)
    return basis


@dataclass(frozen=True)
class Line:
    """slope (x - center)."""

    center: float
    slope: float

    def __call__(self, x: NDArray) -> NDArray:
        return self.slope * (x - self.center)


@dataclass(frozen=True)
class Spline:
    """A cubic spline between ``low`` and ``high``, and straight outside."""

    low: float
    high: float
    coefficients: NDArray

    def __call__(self, x: NDArray) -> NDArray:
        return spline_basis(x, self.low, self.high) @ self.coefficients


@dataclass(frozen=True)
class Steps:
    """``values[k]`` where x is above k of the ``thresholds``. A category steps at each code."""

    thresholds: NDArray
    values: NDArray

    def __call__(self, x: NDArray) -> NDArray:
        return self.values[np.searchsorted(self.thresholds, x)]


type Effect = Line | Spline | Steps
