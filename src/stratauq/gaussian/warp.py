"""A one-parameter family of output scales, which holds the logarithm and the output itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MOST_BEND = 16.0  # the runs then span seven decades
FURTHEST = 3.0  # e-folds, on top of the runs' own, past which the inverse stops short of overflow
# The likelihood grows without bound as c nears the end of the runs, most of all if several tie
# there. So c stays away by this share of the gap between the last two values.
POLE_GAP = 0.5
TIE = 1e-6  # of the runs' range


@dataclass(frozen=True)
class Warp:
    """t = ln(1 + (e^bend - 1) u) / bend, where u runs from 0 to 1 over the training outputs.

    This is ln(y - c) for some c below the outputs or, with a negative ``bend``, -ln(c - y). Unlike
    a plain logarithm it does not depend on the output's unit or offset.

    Past the runs the exponential magnifies any error in t. So unless t is well predicted, the
    inverse goes on there ``straight``, as it would with no bend.
    """

    low: float
    span: float
    bend: float = 0.0
    straight: bool = False

    @classmethod
    def spanning(cls, y: NDArray, bend: float = 0.0) -> Warp:
        """The member with this ``bend`` that maps ``y`` onto [0, 1]. A constant maps to 0."""
        return cls(float(y.min()), float(np.ptp(y)) or 1.0, bend)

    def __call__(self, y: NDArray) -> NDArray:
        u = (y - self.low) / self.span
        return np.log1p(np.expm1(self.bend) * u) / self.bend if self.bend else u

    def slope(self, t: NDArray) -> NDArray:
        """dy/dt."""
        stretch = self.bend / np.expm1(self.bend) if self.bend else 1.0
        return self.span * stretch * np.exp(self._capped(self.bend * t))

    def inverse(self, t: NDArray, variance: NDArray | float = 0.0) -> NDArray:
        """The mean of y, where the warped output is ``t`` plus normal noise of this variance."""
        if not self.bend:
            return self.low + self.span * t
        exponent = self.bend * (t + self.bend * variance / 2)
        capped = self._capped(exponent)
        u = np.expm1(capped) / np.expm1(self.bend)
        if self.straight:
            u += (exponent - capped) / self.bend
        return self.low + self.span * u

    def _capped(self, exponent: NDArray) -> NDArray:
        of_runs = max(self.bend, 0)
        return np.minimum(
            exponent, of_runs if self.straight else of_runs + abs(self.bend) + FURTHEST
        )


def bend_range(u: NDArray) -> tuple[float, float]:
    """The lowest and the highest bend for outputs ``u`` that vary within [0, 1]."""

    def most(distances: NDArray) -> float:
        gap = distances[distances > TIE].min()
        return min(float(np.log1p(1 / (POLE_GAP * gap))), MOST_BEND)

    return -most(1 - u), most(u)


def warped_with_slopes(u: NDArray, bend: float) -> tuple[NDArray, NDArray, float, float]:
    """t and the logarithm of the warp's Jacobian, each followed by its derivative by the bend."""
    if abs(bend) < 1e-6:  # the limit, where the formulas below are 0 / 0
        return u, u * (1 - u) / 2, 0.0, u.size / 2 - u.sum()
    rise = np.expm1(bend)
    logarithms = np.log1p(rise * u)
    by_bend = u * (rise + 1) / (1 + rise * u)
    t = logarithms / bend
    jacobian = u.size * np.log(rise / bend) - logarithms.sum()
    jacobian_by_bend = u.size * (1 + 1 / rise - 1 / bend) - by_bend.sum()
    return t, (by_bend - t) / bend, jacobian, jacobian_by_bend
